import { api } from "../api/client";
import { useSubject } from "../dataset/useSubject";
import { useSchema } from "../form/queries";

/** What a builder needs before it can be shown. `original` is the job that is cloned, if any. */
export function useBuilderStart(of: "analysis" | "group", datasetId: string, subjectId?: string, from = "") {
  const source = useSubject(datasetId, subjectId);
  const schema = useSchema(of);
  const request = { params: { path: { job_id: from } } };
  const original = api.useQuery("get", "/api/jobs/{job_id}", request, { enabled: !!from });
  const data =
    source.data && schema.data && (!from || original.data)
      ? { ...source.data, schema: schema.data, original: original.data }
      : undefined;
  return { data, error: source.error ?? schema.error ?? original.error };
}

export type BuilderStart = NonNullable<ReturnType<typeof useBuilderStart>["data"]>;
