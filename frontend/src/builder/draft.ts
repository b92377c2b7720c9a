/** What the builder remembers, and the analysis that it amounts to. */

import type { Schemas } from "../api/client";
import {
  type Field,
  imageOf,
  isUnfilled,
  predictsOf,
  type Question,
  type Schema,
  type Settings,
  settingsOf,
} from "../form/fields";

export type NamedClass = Schemas["NamedClass"];
export type Comparison = { name: string; classes: NamedClass[] };
/** For each new column, the value of each condition. */
export type AddedColumns = Record<string, Record<string, string>>;

export type Scope = "one" | "each" | "together";

export interface Draft {
  question: Question;
  /** Of a dataset's subjects: one, each by itself, or all pooled. */
  scope: Scope;
  /** Makes the classes those of participants. */
  classColumn?: string;
  comparisons: Comparison[];
  allPairs: boolean;
  targets: string[];
  columns: AddedColumns;
  /** The codes of warnings. */
  acknowledged: string[];
  settings: Settings;
}

export const QUESTIONS: Record<Question, { title: string; short: string }> = {
  classes: { title: "Where can these conditions be told apart?", short: "Tell apart" },
  contexts: { title: "Does the pattern carry over to another context?", short: "Carry over" },
  values: { title: "Can a value be predicted?", short: "Predict a value" },
  distances: { title: "How alike are the patterns of these conditions?", short: "Similarity (RSA)" },
  effects: { title: "Which factors make the patterns distinct?", short: "MANOVA" },
};

const crosses = (settings: Settings) => {
  const { train = {}, test = {} } = (settings.design ?? {}) as Record<string, object>;
  return Object.keys({ ...train, ...test }).length > 0;
};

function questionOf(settings: Settings, targets: string[]): Question {
  if (settings.similarity) return "distances";
  if (settings.manova) return "effects";
  return targets.length > 0 ? "values" : crosses(settings) ? "contexts" : "classes";
}

export const trainsModel = (question: Question) => question !== "distances" && question !== "effects";

/** A model wants scaling, and relabellings for a group test. Distances want neither, so neither is carried over. */
export function withQuestion({ question: former, settings }: Draft, question: Question): Partial<Draft> {
  const keepsScaling = trainsModel(former) === trainsModel(question);
  return {
    question,
    settings: keepsScaling ? settings : { ...settings, scaling: undefined, test: undefined, controls: undefined },
  };
}

/** Pooled subjects are held out whole. Groups of them get stratified folds, as leaving out one would bias the model. */
export function withScope(draft: Draft, scope: Scope, classColumn?: string): Partial<Draft> {
  const comparisons = classColumn === draft.classColumn ? draft.comparisons : [{ name: "", classes: [] }];
  if (scope !== "together" && draft.scope !== "together") return { scope };
  const folds =
    scope === "together"
      ? { group: "subject", folds: classColumn && "stratified" }
      : { group: undefined, folds: undefined };
  const design = { ...(draft.settings.design as Settings), ...folds, table: undefined };
  return { scope, classColumn, comparisons, settings: { ...draft.settings, design } };
}

export function draftOf(analysis: Settings, isStudy = false): Draft {
  const {
    classes = [],
    target = [],
    sets,
    columns = {},
    subjects,
    class_column,
    acknowledged = [],
    ...settings
  } = analysis;
  const targets = target as string[];
  return {
    question: questionOf(settings, targets),
    scope: subjects === "together" ? "together" : isStudy ? "each" : "one",
    classColumn: class_column as string | undefined,
    comparisons: Array.isArray(sets) ? sets : [{ name: "", classes: classes as NamedClass[] }],
    allPairs: sets === "all_pairs",
    targets,
    columns: columns as AddedColumns,
    acknowledged: acknowledged as string[],
    settings,
  };
}

/** `source` is the dataset of a new analysis, or the job that is cloned. */
export const draftKeyOf = (source: string) => `builder:${source}`;

export const saveDraft = (source: string, draft: Draft) =>
  localStorage.setItem(draftKeyOf(source), JSON.stringify(draft));

export const nameOf = ({ name, classes }: Comparison) => name.trim() || classes.map((entry) => entry.name).join(" vs ");

export function analysisOf(draft: Draft, fields: Field[]): Settings {
  const class_column = draft.question === "values" ? undefined : draft.classColumn;
  const pooling = draft.scope === "together" && { subjects: "together", class_column };
  const settings = { ...settingsOf(fields), ...pooling, columns: draft.columns, acknowledged: draft.acknowledged };
  const [first, ...others] = draft.comparisons;
  if (draft.question === "values") return { ...settings, target: draft.targets };
  if (others.length > 0)
    return { ...settings, sets: draft.comparisons.map((each) => ({ ...each, name: nameOf(each) })) };
  const isPaired = draft.allPairs && trainsModel(draft.question) && (first?.classes.length ?? 0) > 2;
  return { ...settings, classes: first?.classes, sets: isPaired ? "all_pairs" : undefined };
}

export function whatIsMissing(draft: Draft, fields: Field[], subject: string): string | undefined {
  if (draft.question === "values" && draft.targets.length === 0) return "Choose the value to predict.";
  for (const { classes } of draft.question === "values" ? [] : draft.comparisons) {
    if (classes.length < 2) return `Choose ${classes.length === 0 ? "two conditions or more" : "a second condition"}.`;
    if (classes.some(({ name }) => !name.trim())) return "Give each class a name.";
    if (classes.some(({ conditions }) => conditions.length === 0)) return "Give each class a condition.";
  }
  const settings = settingsOf(fields);
  if (draft.question === "contexts" && !crosses(settings) && !(settings.design as Settings).table)
    return "Choose the samples to train on.";
  const { kind, labels, rois } = settings.regions as Settings;
  if (kind === "roi" && !labels && !rois) return "Choose an ROI image, or add an ROI.";
  const unbound = fields.find(
    ({ control, value }) => (control === "image" || control === "map") && value && !imageOf(value, subject),
  );
  if (unbound) return `Choose the “${unbound.label}” of ${subject}.`;
  const unfilled = fields.find(isUnfilled);
  if (unfilled?.control === "rdm") return "Paint the model’s distances.";
  return unfilled && `Fill in “${unfilled.label}”.`;
}

/** A preset replaces the model, scaling and measures, and keeps the rest of the design. */
export function withPreset(draft: Draft, schema: Schema, name: string): Draft {
  const preset = schema.properties?.preset?.["x-presets"]?.[name]?.[predictsOf(draft.question)] ?? {};
  const design = { ...(draft.settings.design as Settings), ...(preset.design as Settings) };
  return { ...draft, settings: { ...draft.settings, ...preset, design } };
}

/** The values that each column of the sample table has, the added ones included. */
export function columnsOf(samples: Record<string, string | number>[], added: AddedColumns): Record<string, string[]> {
  const own = [...new Set([samples[0], samples.at(-1)].flatMap((sample) => Object.keys(sample ?? {})))].filter(
    (name) => name !== "file" && name !== "volume",
  );
  const values = [
    ...own.map((name) => [name, samples.map((sample) => String(sample[name] ?? ""))] as const),
    ...Object.entries(added).map(([name, column]) => [name, Object.values(column)] as const),
  ];
  return Object.fromEntries(values.map(([name, all]) => [name, [...new Set(all)].filter(Boolean)]));
}
