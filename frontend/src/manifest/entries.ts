import type { Schemas } from "../api/client";

export type Entry = Schemas["ManifestEntry"];
export type Correction = Schemas["FileCorrection"];
export type Corrections = Record<string, Correction>;

export const ROLE_LABELS: Record<Entry["role"], string> = {
  series: "Time series",
  betas: "Betas",
  maps: "Maps",
  rdms: "RDMs",
  model: "Model",
  samples: "Table",
  events: "Events",
  sidecar: "Sidecar",
  confounds: "Confounds",
  mask: "Mask",
  residuals: "Residuals",
  transform: "Transform",
  unused: "Unused",
};

const ROLE_ORDER = Object.keys(ROLE_LABELS);
const SCAN_ENTITIES = ["session", "task", "acq", "dir"];
const compareNaturally = new Intl.Collator("en", { numeric: true }).compare;

export interface RunGroup {
  label: string;
  /** The entities that tell this run from the others. */
  detail: string;
  roles: [Entry["role"], Entry[]][];
}

/** Group the used files by run and role. Files of several or all runs come first. */
export function groupByRun(entries: Entry[]): RunGroup[] {
  const used = entries.filter(({ role }) => role !== "unused");
  const allRuns = new Set(used.flatMap(({ runs }) => runs));
  const hasRuns = allRuns.size > 0;
  const getValues = (name: string) => new Set(used.map(({ entities }) => entities[name]).filter(Boolean));
  const varying = SCAN_ENTITIES.filter((name) => getValues(name).size > 1);
  const describeScan = ({ entities }: Entry) =>
    varying.filter((name) => entities[name]).map((name) => `${name} ${entities[name]}`);

  function getLabel(entry: Entry) {
    const { runs, entities } = entry;
    if (!hasRuns) return [...describeScan(entry), entities.run ? `run ${entities.run}` : "no run"].join(", ");
    if (runs.length === 0 || (runs.length === allRuns.size && runs.length > 1)) return "All runs";
    return `${runs.length > 1 ? "Runs" : "Run"} ${runs.join(", ")}`;
  }

  return [...Map.groupBy(used, getLabel)]
    .sort(([a], [b]) => compareNaturally(a, b))
    .map(([label, group]) => {
      const roles = [...Map.groupBy(group, ({ role }) => role)].sort(
        ([a], [b]) => ROLE_ORDER.indexOf(a) - ROLE_ORDER.indexOf(b),
      );
      const data = roles[0]?.[1][0];
      const isOneRun = data?.runs.length === 1;
      const sourceRun = isOneRun && data.entities.run !== String(data.runs[0]) && data.entities.run;
      const detail = isOneRun ? [...describeScan(data), ...(sourceRun ? [`run ${sourceRun}`] : [])].join(", ") : "";
      return { label: label.charAt(0).toUpperCase() + label.slice(1), detail, roles };
    });
}

export function describeCorrection({ role, ...entities }: Correction): string {
  const parts = Object.entries(entities).flatMap(([name, value]) =>
    value == null ? [] : `${name} ${value || (value === 0 ? 0 : "none")}`,
  );
  return [...(role ? [ROLE_LABELS[role].toLowerCase()] : []), ...parts].join(", ");
}
