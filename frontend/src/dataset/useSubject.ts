import { api } from "../api/client";

/** A dataset with one of its subjects: the requested one, or else the first. */
export function useSubject(datasetId: string, requestedId: string | undefined) {
  const dataset = api.useQuery("get", "/api/datasets/{dataset_id}", { params: { path: { dataset_id: datasetId } } });
  const subjects = dataset.data?.subjects ?? [];
  const id = (subjects.find(({ id }) => id === requestedId) ?? subjects[0])?.id ?? "";
  const subject = api.useQuery(
    "get",
    "/api/subjects/{subject_id}",
    { params: { path: { subject_id: id } } },
    // The last subject stays in view until the next has come, but never under another dataset.
    { enabled: !!id, placeholderData: (last) => (subjects.some(({ id }) => id === last?.id) ? last : undefined) },
  );
  return {
    data: dataset.data && subject.data && { dataset: dataset.data, subject: subject.data },
    error: dataset.error ?? subject.error,
  };
}
