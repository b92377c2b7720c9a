import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { answer, api, http, type Schemas } from "../api/client";
import type { Settings } from "../form/fields";

export function useStudyPreview(datasetId: string, analysis: Settings | undefined) {
  return api.useQuery(
    "post",
    "/api/datasets/{dataset_id}/preview",
    { params: { path: { dataset_id: datasetId } }, body: analysis as Schemas["Analysis"] },
    { enabled: analysis !== undefined, placeholderData: keepPreviousData, staleTime: Number.POSITIVE_INFINITY },
  );
}

/** By how much the expected time is off on this server. It is tried only for a job that is worth waiting for. */
export function useSlowness(subjectId: string, analysis: Settings | undefined, expectedSeconds?: number | null) {
  const [lasting] = useDebouncedValue(analysis, 800);
  const { data } = api.useQuery(
    "post",
    "/api/subjects/{subject_id}/slowness",
    { params: { path: { subject_id: subjectId } }, body: analysis as Schemas["Analysis"] },
    { enabled: !!analysis && lasting === analysis && (expectedSeconds ?? 0) > 2, staleTime: "static" },
  );
  return data ?? 1;
}

/** Of one subject, or else of all. */
export function submitAnalysis(analysis: Settings, dataset_id: string, subject_id?: string, name?: string) {
  const body = { analysis: analysis as Schemas["Analysis"], name };
  return subject_id
    ? answer(http.POST("/api/subjects/{subject_id}/jobs", { params: { path: { subject_id } }, body }))
    : answer(http.POST("/api/datasets/{dataset_id}/jobs", { params: { path: { dataset_id } }, body }));
}

export function usePreview(subjectId: string, analysis: Settings | undefined) {
  return api.useQuery(
    "post",
    "/api/subjects/{subject_id}/preview",
    { params: { path: { subject_id: subjectId } }, body: analysis as Schemas["Analysis"] },
    { enabled: analysis !== undefined, placeholderData: keepPreviousData, staleTime: Number.POSITIVE_INFINITY },
  );
}
