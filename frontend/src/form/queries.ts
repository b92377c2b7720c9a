import { api } from "../api/client";
import { useProject } from "../projects/context";
import type { Schema } from "./fields";

const SCHEMAS = { analysis: "/api/analysis-schema", group: "/api/group-schema", import: "/api/import-schema" } as const;

export function useSchema(of: keyof typeof SCHEMAS) {
  return api.useQuery("get", SCHEMAS[of], {}, { select: (schema) => schema as Schema });
}

export function useInputImages() {
  return api.useQuery("get", "/api/projects/{project_id}/input-images", { params: { path: useProject().path } });
}
