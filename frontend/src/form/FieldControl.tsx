import {
  Button,
  Checkbox,
  CloseButton,
  Group,
  Input,
  MultiSelect,
  NumberInput,
  SegmentedControl,
  Select,
  TagsInput,
  Text,
  TextInput,
} from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import type { ReactNode } from "react";
import type { Field, Option, Selector } from "./fields";
import { NumbersInput } from "./NumbersInput";
import { SelectorInput } from "./SelectorInput";

interface Props {
  field: Field;
  columns: Record<string, string[]>;
  /** What a list of names or patterns can choose among. */
  suggestions?: string[];
  onChange: (value: unknown) => void;
  /** Other ways to add to `stages`. */
  children?: ReactNode;
}

// What fits side by side.
const MOST_SEGMENTS = 3;
const MOST_LETTERS = 38;
const NUMBER = { allowedDecimalSeparators: [".", ","], hideControls: true };

/** Of any form. Fields that take files are left to `AnalysisControl`. */
export function FieldControl({ field, columns, suggestions, onChange, children }: Props) {
  const { options, value } = field;
  const wording = { label: field.label, description: options.find((each) => each.value === value)?.help ?? field.help };

  switch (field.control) {
    case "kind":
    case "choice":
      return <Choice field={field} wording={wording} onChange={onChange} />;
    case "choices":
      return (
        <MultiSelect
          {...wording}
          data={options}
          value={value as string[]}
          onChange={onChange}
          renderOption={({ option }) => <ExplainedOption {...(option as Option)} />}
          placeholder="Add one"
          maxDropdownHeight={340}
          hidePickedOptions
          searchable
        />
      );
    case "switch":
      return <Checkbox {...wording} checked={!!value} onChange={(event) => onChange(event.target.checked)} />;
    case "group":
      return (
        <Checkbox
          {...wording}
          checked={!!value}
          onChange={(event) => onChange(event.target.checked ? {} : undefined)}
        />
      );
    case "stages":
      return (
        <Input.Wrapper {...((value as unknown[]).length === 0 && wording)} labelElement="div">
          <Group gap="xs" mt={5}>
            <Button
              variant="light"
              size="xs"
              leftSection={<IconPlus size={14} />}
              onClick={() => onChange([...(value as unknown[]), {}])}
            >
              {`Add ${field.item === "ROI" ? "an" : "a"} ${field.item ?? "stage"}`}
            </Button>
            {children}
          </Group>
        </Input.Wrapper>
      );
    case "text":
      return <TextInput {...wording} value={String(value ?? "")} onChange={(event) => onChange(event.target.value)} />;
    case "number":
      return <NumberInput {...wording} {...NUMBER} value={(value as number) ?? ""} onChange={onChange} />;
    case "numbers":
      return <NumbersInput {...wording} value={(value ?? []) as (number | string)[]} onChange={onChange} />;
    case "range": {
      const limits = (value ?? ["", ""]) as (number | string)[];
      return (
        <Input.Wrapper {...wording} labelElement="div">
          <Group grow gap="xs" mt={5}>
            {["Lowest", "Highest"].map((name, side) => (
              <NumberInput
                key={name}
                {...NUMBER}
                aria-label={`${field.label}: ${name}`}
                placeholder={name}
                value={limits[side]}
                onChange={(typed) => onChange(limits.with(side, typed))}
              />
            ))}
          </Group>
        </Input.Wrapper>
      );
    }
    case "column":
      return (
        <Select
          {...wording}
          data={[...new Set([...Object.keys(columns), ...(field.isOptional || !("run" in columns) ? [] : ["sample"])])]}
          value={(value as string) ?? null}
          onChange={(name) => onChange(name ?? undefined)}
          placeholder="None"
          allowDeselect={field.isOptional}
          clearable={field.isOptional}
        />
      );
    case "columns":
      return (
        <MultiSelect
          {...wording}
          data={Object.keys(columns)}
          value={(value ?? []) as string[]}
          onChange={onChange}
          placeholder="Add one"
        />
      );
    case "selector":
      return <SelectorInput {...wording} columns={columns} value={value as Selector} onChange={onChange} />;
    case "rois":
    case "patterns":
      return (
        <TagsInput
          {...wording}
          data={suggestions}
          value={(value ?? []) as string[]}
          onChange={onChange}
          placeholder="Add one"
          isDuplicate={(typed, all) => all.includes(typed)}
          splitChars={[]}
          limit={200}
        />
      );
  }
}

interface ChoiceProps extends Pick<Props, "field" | "onChange"> {
  wording: { label: string; description: string };
}

function Choice({ field: { control, isOptional, options, value, path }, wording, onChange }: ChoiceProps) {
  if (control === "choice" && isOptional) {
    return (
      <Select
        {...wording}
        data={options}
        value={value === undefined ? null : String(value)}
        onChange={(chosen) => onChange(chosen ?? undefined)}
        placeholder="Not set"
        clearable
      />
    );
  }
  const isStage = typeof path.at(-1) === "number";
  if (isStage || options.length > MOST_SEGMENTS || options.map(({ label }) => label).join("").length > MOST_LETTERS) {
    return (
      <Group gap={6} align="flex-end" wrap="nowrap">
        <Select
          {...wording}
          data={options}
          value={value as string}
          onChange={onChange}
          allowDeselect={false}
          maxDropdownHeight={340}
          flex={1}
        />
        {isStage && <CloseButton mb={4} aria-label={`Remove ${wording.label}`} onClick={() => onChange(undefined)} />}
      </Group>
    );
  }
  return (
    <Input.Wrapper {...wording} labelElement="div">
      <SegmentedControl
        aria-label={wording.label}
        data={options}
        value={value as string}
        onChange={onChange}
        fullWidth
        mt={5}
      />
    </Input.Wrapper>
  );
}

function ExplainedOption({ label, help }: Option) {
  return (
    <div>
      <Text size="sm">{label}</Text>
      <Text size="xs" c="dimmed">
        {help}
      </Text>
    </div>
  );
}
