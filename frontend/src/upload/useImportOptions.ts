import { useDebouncedValue, useLocalStorage } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import { api, type Schemas } from "../api/client";
import { type Field, fieldsOf, isUnfilled, type Schema, type Settings, settingsOf, withValue } from "../form/fields";
import type { EntitySelection } from "../manifest/EntityPicker";
import type { Corrections } from "../manifest/entries";

/** What a preview has offered stays in the form, so that it does not jump while a value is half typed. */
interface Draft {
  settings: Settings;
  offered: string[];
  /** The options that an error has asked for, which are shown first. */
  asked?: string[];
  columns: string[];
  confounds: string[];
}

export function useImportOptions(upload: Schemas["UploadPublic"], schema: Schema) {
  const [draft, setDraft] = useLocalStorage<Draft>({
    key: `import:${upload.id}`,
    defaultValue: { settings: upload.options, offered: Object.keys(upload.options), columns: [], confounds: [] },
    getInitialValueInEffect: false,
  });
  const [subject, selectSubject] = useState<string>();
  const fields = useMemo(
    () => fieldsOf(schema, draft.settings, "classes").filter(({ path }) => draft.offered.includes(String(path[0]))),
    [schema, draft],
  );
  const { entities, files } = draft.settings as { entities?: EntitySelection; files?: Corrections };
  const options = useMemo(
    () => ({ ...settingsOf(fields), entities, files }) as Schemas["ImportOptions"],
    [fields, entities, files],
  );
  const unfilled = fields.find(isUnfilled);

  const [body] = useDebouncedValue(options, 250, { leading: true });
  const path = { upload_id: upload.id };
  const enabled = upload.state === "choosing" && !unfilled;
  const preview = api.useQuery(
    "post",
    "/api/uploads/{upload_id}/preview",
    { params: { path, query: { subject } }, body },
    { enabled, placeholderData: keepPreviousData, staleTime: "static" },
  );
  // Listing all subjects takes longer, so it follows the preview of one.
  const hasSeveralSubjects = (preview.data?.subjects.length ?? 0) > 1;
  const summaries = api.useQuery(
    "post",
    "/api/uploads/{upload_id}/preview/subjects",
    { params: { path }, body },
    { enabled: enabled && hasSeveralSubjects && !preview.isPlaceholderData, staleTime: "static" },
  ).data;

  const firstUnclear = summaries?.find(({ needs_choice }) => needs_choice)?.name;
  useEffect(() => {
    if (firstUnclear !== undefined) selectSubject(firstUnclear);
  }, [firstUnclear]);

  const { data } = preview;
  useEffect(() => {
    if (!data) return;
    setDraft(({ settings, offered, asked = [], columns, confounds }) => {
      const added = Object.entries(data.options).filter(([name]) => !offered.includes(name));
      return {
        settings: { ...Object.fromEntries(added.filter(([, suggestion]) => suggestion)), ...settings },
        offered: [...offered, ...added.map(([name]) => name)],
        asked: [...new Set([...asked, ...data.questions])],
        columns: data.columns.length > 0 ? data.columns : columns,
        confounds: data.confounds.length > 0 ? data.confounds : confounds,
      };
    });
  }, [data, setDraft]);

  const hasError = ({ findings }: { findings: Schemas["Finding"][] }) =>
    findings.some(({ severity }) => severity === "error");
  const canImport =
    summaries && hasSeveralSubjects
      ? firstUnclear === undefined && !summaries.every(hasError)
      : data && !hasError(data);

  return {
    fields,
    options,
    unfilled,
    preview,
    summaries,
    selectSubject,
    isReady: Boolean(canImport && !preview.error && !unfilled),
    labels: new Map(fields.map(({ path, label }) => [path.join("."), label])),
    asked: draft.asked ?? [],
    columns: draft.columns,
    confounds: draft.confounds,
    entities: entities ?? {},
    corrections: files ?? {},
    changeField: (field: Field, value: unknown) =>
      setDraft((current) => ({ ...current, settings: withValue(current.settings, field, value, fields) })),
    changeSettings: (changes: Settings) =>
      setDraft((current) => ({ ...current, settings: { ...current.settings, ...changes } })),
  };
}
