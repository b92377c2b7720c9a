import { MultiSelect, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Field, Settings } from "../form/fields";
import { Folded, FormPanel } from "../form/layout";
import { TOPIC_OF_SETTING } from "../manual/topics";
import { AddedColumnsControl } from "./AddedColumns";
import { Comparisons } from "./Comparisons";
import { type Draft, trainsModel, withQuestion } from "./draft";
import { QuestionPicker } from "./QuestionPicker";

interface Props {
  draft: Draft;
  onChange: (changes: Partial<Draft>) => void;
  fields: Field[];
  control: (field: Field) => ReactNode;
  scopePicker: ReactNode;
  conditions: string[];
  columns: Record<string, string[]>;
}

const isNumeric = (values: string[]) =>
  2 * values.filter((value) => /^[-+−]?[\d.,]/.test(value)).length > values.length;

const topicsOf = (fields: Field[]) => [
  ...new Set(fields.flatMap(({ path }) => TOPIC_OF_SETTING[String(path[0])] ?? [])),
];

export function SettingsPanel({ draft, onChange, fields, control, scopePicker, conditions, columns }: Props) {
  const at = (depth: string) => fields.filter((field) => field.depth === depth);
  const advanced = Map.groupBy(at("advanced"), ({ section }) => section);
  const designSection = fields.find(({ path }) => path[0] === "design")?.section;
  const addedColumns = (
    <AddedColumnsControl
      added={draft.columns}
      conditions={conditions}
      onChange={(columns, created) => {
        const targets = draft.targets.filter((name) => name in columns || !(name in draft.columns));
        onChange({ columns, targets: created && draft.question === "values" ? [...targets, created] : targets });
      }}
    />
  );
  const [what, where] = [false, true].map((isWhere) =>
    at("basic").filter(({ path }) => (path[0] === "regions" || path[0] === "purpose") === isWhere),
  );

  const basics = (
    <>
      <QuestionPicker value={draft.question} onChange={(question) => onChange(withQuestion(draft, question))} />
      {scopePicker}
      {draft.question === "values" ? (
        <MultiSelect
          label="Value to predict"
          description="A column of numbers in the sample table. Each of several gets a model of its own."
          placeholder={draft.targets.length > 0 ? undefined : "Choose a column"}
          nothingFoundMessage="No column holds numbers. Add one below."
          data={Object.keys(columns).filter((name) => name !== "run" && isNumeric(columns[name] ?? []))}
          value={draft.targets}
          onChange={(targets) => onChange({ targets })}
        />
      ) : (
        <Comparisons
          draft={draft}
          conditions={(draft.scope === "together" && columns[draft.classColumn ?? ""]) || conditions}
          onChange={onChange}
        />
      )}
      {what?.map(control)}
      {draft.question !== "classes" && addedColumns}
      {where?.map(control)}
    </>
  );

  return (
    <FormPanel basics={basics}>
      <Folded
        title={`Design${trainsModel(draft.question) ? ", model" : draft.question === "distances" ? ", distance" : ""}, measures and test`}
        topics={topicsOf(at("usual"))}
      >
        {!!(draft.settings.design as Settings | undefined)?.table && (
          <Text size="sm" c="dimmed">
            The folds are edited. Discard the edits to choose a cross-validation again.
          </Text>
        )}
        {at("usual").map(control)}
      </Folded>
      {[...advanced].map(([section, own]) => (
        <Folded key={section} title={section} topics={topicsOf(own)} isAdvanced>
          {own.map(control)}
          {section === designSection && draft.question === "classes" && addedColumns}
        </Folded>
      ))}
    </FormPanel>
  );
}
