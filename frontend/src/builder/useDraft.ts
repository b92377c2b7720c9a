import { useLocalStorage } from "@mantine/hooks";
import { useMemo } from "react";
import type { Schemas } from "../api/client";
import { type Field, fieldsOf, type Settings, withValue } from "../form/fields";
import { analysisOf, type Draft, draftKeyOf, draftOf } from "./draft";
import type { BuilderStart } from "./useBuilderStart";

// Enough for a group test, which a study usually leads to.
const STUDY_TEST = { kind: "permutation", count: 128 };

function usualFor({ has_geometry, holds, conditions }: Schemas["SubjectDetail"], isStudy: boolean): Settings {
  const start = has_geometry ? {} : { regions: { kind: "wholebrain" } };
  if (holds !== "distances") return isStudy ? { ...start, test: STUDY_TEST } : start;
  const classes = conditions.map((name) => ({ name, conditions: [name] }));
  return { ...start, classes, similarity: { distance: "given" }, design: { folds: "none" } };
}

/** The draft, which the browser keeps, with its form and the analysis that it amounts to. */
export function useDraft({ dataset, subject, schema, original }: BuilderStart) {
  // The purpose is asked once: it holds for a project's later analyses too.
  const [purpose, setPurpose] = useLocalStorage<unknown>({
    key: `purpose:${dataset.project_id}`,
    getInitialValueInEffect: false,
  });
  const isStudy = original ? original.kind === "study" : dataset.n_subjects > 1;
  const fresh = useMemo(
    () => draftOf({ purpose, ...(original?.analysis ?? usualFor(subject, isStudy)) }, isStudy),
    [purpose, original, subject, isStudy],
  );
  const key = draftKeyOf(original?.id ?? dataset.id);
  const [draft, setDraft] = useLocalStorage({ key, defaultValue: fresh, getInitialValueInEffect: false });
  const fields = useMemo(() => fieldsOf(schema, draft.settings, draft.question), [schema, draft]);

  return {
    draft,
    fields,
    analysis: useMemo(() => analysisOf(draft, fields), [draft, fields]),
    setDraft,
    change: (changes: Partial<Draft>) => setDraft((current) => ({ ...current, ...changes })),
    setField(field: Field, value: unknown) {
      if (field.path[0] === "purpose") setPurpose(value);
      setDraft((current) => ({ ...current, settings: withValue(current.settings, field, value, fields) }));
    },
    startOver: () => setDraft(fresh),
    forget: () => localStorage.removeItem(key),
  };
}
