import { Anchor, Group, Input, Select, Stack, TagsInput } from "@mantine/core";
import type { Selector } from "./fields";

interface Props {
  label: string;
  description: string;
  columns: Record<string, string[]>;
  value: Selector;
  onChange: (value: Selector) => void;
}

const STANDARD = ["condition", "run"];

export function SelectorInput({ columns, value, onChange, ...wording }: Props) {
  // A table's own columns are the likeliest to name a context.
  const likeliestFirst = [...Object.keys(columns).filter((name) => !STANDARD.includes(name)), ...STANDARD];
  const given = Object.entries(value);
  const rows: [string, string[]][] = given.length > 0 ? given : [[likeliestFirst[0] ?? "", []]];
  const free = likeliestFirst.filter((name) => !rows.some(([column]) => column === name));
  const change = (row: number, column: string, values: string[]) =>
    onChange(Object.fromEntries(rows.with(row, [column, values])));

  return (
    <Input.Wrapper {...wording} labelElement="div">
      <Stack gap={6} mt={5}>
        {rows.map(([column, values], row) => (
          <Group key={column} gap={6} wrap="nowrap" align="flex-start">
            <Select
              aria-label={`${wording.label}: column`}
              data={[column, ...free]}
              value={column}
              onChange={(name) => name && change(row, name, [])}
              w="36%"
            />
            <TagsInput
              aria-label={`${wording.label}: values`}
              placeholder={values.length > 0 ? undefined : "is one of…"}
              data={columns[column]}
              value={values}
              onChange={(changed) => change(row, column, changed)}
              isDuplicate={(typed, all) => all.includes(typed)}
              splitChars={[]}
              limit={100}
              flex={1}
              miw={0}
            />
          </Group>
        ))}
        {free[0] && rows.every(([, values]) => values.length > 0) && (
          <Anchor component="button" size="xs" mr="auto" onClick={() => onChange({ ...value, [free[0] ?? ""]: [] })}>
            And in another column
          </Anchor>
        )}
      </Stack>
    </Input.Wrapper>
  );
}
