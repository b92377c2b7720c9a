import { MultiSelect, Select } from "@mantine/core";

export type EntitySelection = Record<string, string[]>;

interface Props {
  available: EntitySelection;
  selected: EntitySelection;
  onChange: (selected: EntitySelection) => void;
}

/** Runs of several of these can be imported together. Of any other entity, a run has several versions. */
const SCAN_LABELS: Record<string, string> = {
  session: "Sessions",
  task: "Tasks",
  acq: "Acquisitions",
  ce: "Contrast agents",
  dir: "Phase-encoding directions",
};
const VARIANT_LABELS: Record<string, string> = {
  space: "Space",
  res: "Resolution",
  den: "Density",
  echo: "Echo",
  part: "Part",
  rec: "Reconstruction",
  desc: "Description",
};
// A select treats the empty string as no selection, and a BIDS label has no brackets.
const ABSENT = "(none)";

export function EntityPicker({ available, selected, onChange }: Props) {
  return Object.keys({ ...available, ...selected }).map((name) => {
    const values = (selected[name] ?? []).map((value) => value || ABSENT);
    const data = [...new Set([...(available[name] ?? []).map((value) => value || ABSENT), ...values])];
    function select(chosen: string[]) {
      const { [name]: _previous, ...others } = selected;
      onChange(
        chosen.length > 0 ? { ...others, [name]: chosen.map((value) => (value === ABSENT ? "" : value)) } : others,
      );
    }
    return name in SCAN_LABELS ? (
      <MultiSelect
        key={name}
        label={SCAN_LABELS[name]}
        data={data}
        value={values}
        onChange={select}
        placeholder={values.length > 0 ? "" : "All"}
      />
    ) : (
      <Select
        key={name}
        label={VARIANT_LABELS[name] ?? name}
        data={data}
        value={values[0] ?? null}
        onChange={(value) => select(value ? [value] : [])}
        placeholder="Choose one"
        clearable
      />
    );
  });
}
