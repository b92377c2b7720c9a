/** The maps of a result that the viewer can show. */

import type { Schemas } from "../api/client";
import { apiUrl } from "../api/login";

export interface Layer
  extends Pick<Schemas["MeasureSummary"], "name" | "label" | "help" | "unit" | "chance" | "peaks"> {
  url: string;
  minimum: number;
  maximum: number;
  /** Its threshold then applies to the size of values, whatever their sign. */
  isSigned?: boolean;
  isPerVoxel?: boolean;
  /** The measure that it shows, if it has another name. */
  of?: string;
  volume?: number;
  /** Of the layer that holds only what is significant. */
  clusters?: Schemas["Cluster"][];
  clustersUrl?: string;
}

export const fileUrl = (jobId: string, name: string) =>
  apiUrl(`/api/jobs/${jobId}/files/${name.split("/").map(encodeURIComponent).join("/")}`);

export const backgroundUrl = (jobId: string) => apiUrl(`/api/jobs/${jobId}/background.nii.gz`);

export function layersOf(jobId: string, summary: Schemas["Summary"], setNumber: number): Layer[] {
  const set = summary.sets[setNumber];
  if (!set) return [];
  const scores = set.measures.flatMap((measure): Layer[] => {
    const url = (ending: string) => fileUrl(jobId, `${set.folder}${measure.name}${ending}.nii.gz`);
    const [low, high] = [measure.minimum ?? 0, measure.maximum ?? 0];
    const range = measure.is_signed ? { minimum: 0, maximum: Math.max(-low, high) } : { minimum: low, maximum: high };
    const whole = { ...measure, ...range, isSigned: measure.is_signed, url: url("") };
    const clusters = measure.test?.clusters ?? [];
    if (clusters.length === 0) return [whole];
    const significant = {
      name: `${measure.name}.significant`,
      label: `${measure.label}, where significant`,
      of: measure.name,
      clustersUrl: fileUrl(jobId, `${set.folder}${measure.name}_clusters.tsv`),
    };
    return [{ ...whole, ...significant, url: url("_significant"), peaks: clusters, clusters }, whole];
  });
  const voxelMaps = set.voxel_maps.flatMap((map) =>
    map.extremes.map((extreme, volume) => ({
      ...map,
      name: `${map.name}.${volume}`,
      of: map.name,
      volume,
      label: map.volumes.length > 1 ? `${map.label}: ${map.volumes[volume]}` : map.label,
      help: map.is_signed ? `${map.help} Positive speaks for the first class, or a higher value.` : map.help,
      url: apiUrl(
        `/api/jobs/${jobId}/voxel-map.nii?measure=${encodeURIComponent(map.name)}&set_number=${setNumber}&volume=${volume}`,
      ),
      minimum: 0,
      maximum: Math.abs(extreme.value),
      peaks: [extreme],
      isSigned: map.is_signed,
      isPerVoxel: true,
    })),
  );
  return summary.regions.length > 0 ? voxelMaps : [...scores, ...voxelMaps];
}
