/** A job's settings in the builder's words. */

import type { Schemas } from "../api/client";
import { draftOf } from "../builder/draft";
import { counted } from "../components/format";
import { type Field, fieldsOf, imageOf, type Schema, type Selector } from "../form/fields";

export interface SettingRow {
  key: string;
  label: string;
  text: string;
  help?: string;
  /** What is compared, since two different values may read the same. */
  value: unknown;
}

type Job = Pick<Schemas["JobDetail"], "analysis" | "subject">;

const pairs = (entries: Record<string, unknown>, separator: string) =>
  Object.entries(entries)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}: ${[value].flat().join(", ")}`)
    .join(separator);

const plain = (label: string, text: string): SettingRow => ({ key: label, label, text, value: text });

const sourceInWords = (source: unknown) =>
  pairs({ ...(source as object), path: undefined }, "; ") || "Its main measure";

export function dataRows(dataset: string, inputs: Schemas["Input"][]): SettingRow[] {
  const total = (count: (input: Schemas["Input"]) => number) => inputs.reduce((sum, input) => sum + count(input), 0);
  const nCells = total(({ edits }) => Object.values(edits.cells).flatMap(Object.keys).length);
  const nExcluded = total(({ edits }) => Object.keys(edits.excluded).length);
  const ids = [...new Set(inputs.map(({ subject_id }) => subject_id))].sort();
  const inSpace = inputs.filter(({ template }) => template);
  const row = (label: string, text: string, value: unknown) => ({ key: label, label, text, value });
  return [
    row("Data", `${dataset}, ${ids.length === 1 ? inputs[0]?.name : counted(ids.length, "subject")}`, ids),
    row(
      "Sample table",
      `${counted(nCells, "edited cell")}, ${counted(nExcluded, "excluded sample")}`,
      nCells + nExcluded > 0 && inputs.map(({ edits }) => edits),
    ),
    row(
      "Space",
      inSpace[0]?.template ?? "Not declared",
      [...new Set(inSpace.map(({ template, warp_id }) => `${template} ${warp_id}`))].sort(),
    ),
  ];
}

export function settingRows(job: Job, schema: Schema, images: { id: string; name: string }[]): SettingRow[] {
  const draft = draftOf(job.analysis);
  const ownValue = ({ control, value }: Field) =>
    control === "image" || control === "map"
      ? job.subject
        ? imageOf(value, job.subject.name)
        : typeof value === "object"
          ? "Each subject’s own"
          : value
      : value;

  function inWords({ control, options }: Field, value: unknown): string {
    if (control === "switch" || control === "group") return value ? "Yes" : "No";
    if (control === "none") return value ? counted((value as unknown[]).length, "fold") : "";
    if (control === "stages") return (value as unknown[]).length > 0 ? "" : "None";
    if (control === "selector") return pairs(value as Selector, "; ");
    if (control === "source") return sourceInWords(value);
    if (control === "rdm") return `Between ${counted((value as Schemas["Matrix"]).conditions.length, "condition")}`;
    if (control === "names") return value ? counted(Object.keys(value).length, "name") : "";
    const names = [...options, ...images.map(({ id, name }) => ({ value: id, label: name }))];
    return [value ?? []]
      .flat()
      .map((one) => names.find((option) => option.value === one)?.label ?? String(one))
      .join(", ");
  }

  const { scores, subjects } = job.analysis;
  return [
    { key: "scores", label: "Scores", text: scores ? sourceInWords(scores) : "", value: scores },
    plain("Test only", Array.isArray(subjects) ? subjects.join(", ") : ""),
    plain("Subjects", draft.scope === "together" ? "Pooled" : ""),
    plain("Classes are", draft.classColumn ?? ""),
    plain("Value to predict", draft.targets.join(", ")),
    ...draft.comparisons.flatMap(({ name: comparison, classes }) =>
      classes.map(({ name, conditions }, position) =>
        plain(
          `Class ${position + 1}${comparison && ` of ${comparison}`}`,
          String(conditions) === name ? name : `${name}: ${conditions.join(", ")}`,
        ),
      ),
    ),
    plain("Sets", draft.allPairs ? "Each pair of classes" : ""),
    plain("Acknowledged", draft.acknowledged.join(", ").replaceAll("_", " ")),
    ...Object.entries(draft.columns).map(([name, values]) => plain(`Added column “${name}”`, pairs(values, ", "))),
    ...fieldsOf(schema, draft.settings, draft.question).map((field) => ({
      key: field.path.join("."),
      label: field.label,
      text: inWords(field, ownValue(field)),
      help: field.options.find(({ value }) => value === field.value)?.help ?? field.help,
      value: field.control === "group" ? !!field.value : ownValue(field),
    })),
  ].filter(({ text }) => text);
}

/** The label and both texts of each setting that only one has, or that differs. */
export function differences(first: SettingRow[], second: SettingRow[]): string[][] {
  const labels = new Map([...first, ...second].map(({ key, label }) => [key, label]));
  return [...labels].flatMap(([key, label]) => {
    const [a, b] = [first, second].map((rows) => rows.find((row) => row.key === key));
    if (JSON.stringify(a?.value) === JSON.stringify(b?.value)) return [];
    return [[label, a?.text ?? "–", a?.text === b?.text ? `${b?.text} (not the same)` : (b?.text ?? "–")]];
  });
}
