import { Select, type SelectProps, Text } from "@mantine/core";

/** With its label inside, to stand in a row of buttons or tabs. */
export function InlineSelect({ label, ...select }: SelectProps & { label: string }) {
  return (
    <Select
      aria-label={label}
      leftSection={
        <Text size="sm" c="dimmed">
          {label}
        </Text>
      }
      leftSectionWidth={22 + 7.5 * label.length}
      leftSectionPointerEvents="none"
      allowDeselect={false}
      {...select}
    />
  );
}
