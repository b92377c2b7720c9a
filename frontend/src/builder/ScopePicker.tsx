import { Input, SegmentedControl, Select } from "@mantine/core";
import { type Draft, type Scope, withScope } from "./draft";

const SCOPES: Record<Scope, { label: string; help: string }> = {
  each: { label: "Each of them", help: "A study: the same analysis in every subject, ready for a group test." },
  one: { label: "Only this one", help: "The subject that is chosen at the top." },
  together: {
    label: "Pooled",
    help: "One model for all, tested on subjects that it has not seen. Needs normalised data.",
  },
};

interface Props {
  draft: Draft;
  participantColumns: string[];
  onChange: (changes: Partial<Draft>) => void;
}

export function ScopePicker({ draft, participantColumns, onChange }: Props) {
  return (
    <>
      <Input.Wrapper label="Subjects" description={SCOPES[draft.scope].help} labelElement="div">
        <SegmentedControl
          aria-label="Subjects"
          data={Object.entries(SCOPES).map(([value, { label }]) => ({ value, label }))}
          value={draft.scope}
          onChange={(scope) => onChange(withScope(draft, scope as Scope))}
          fullWidth
          mt={5}
        />
      </Input.Wrapper>
      {draft.scope === "together" && draft.question !== "values" && participantColumns.length > 0 && (
        <Select
          label="Classes are"
          description="For groups of subjects, “Use only” under the advanced settings chooses their conditions."
          data={[{ value: "condition", label: "Conditions" }, ...participantColumns]}
          value={draft.classColumn ?? "condition"}
          onChange={(name) => onChange(withScope(draft, "together", name && name !== "condition" ? name : undefined))}
          allowDeselect={false}
        />
      )}
    </>
  );
}
