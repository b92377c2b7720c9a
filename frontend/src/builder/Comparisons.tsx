import { Anchor, Checkbox, CloseButton, Group, Paper, Stack, TextInput } from "@mantine/core";
import { ClassPicker } from "./ClassPicker";
import { type Comparison, type Draft, nameOf, trainsModel } from "./draft";

interface Props {
  draft: Draft;
  conditions: string[];
  onChange: (changes: Partial<Draft>) => void;
}

export function Comparisons({ draft: { comparisons, allPairs, question }, conditions, onChange }: Props) {
  const change = (position: number, changed: Comparison) =>
    onChange({ comparisons: comparisons.with(position, changed) });
  const picker = (comparison: Comparison, position: number) => (
    <ClassPicker
      conditions={conditions}
      classes={comparison.classes}
      question={question}
      onChange={(classes) => change(position, { ...comparison, classes })}
    />
  );
  const [first] = comparisons;
  const isSingle = first && comparisons.length === 1;

  return (
    <Stack gap="xs">
      {isSingle
        ? picker(first, 0)
        : comparisons.map((comparison, position) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: a comparison's name changes with every key press
            <Paper key={position} p="xs" role="group" aria-label={`Comparison ${position + 1}`}>
              <Group gap={6} mb="xs" wrap="nowrap">
                <TextInput
                  aria-label="Name of the comparison"
                  placeholder={nameOf(comparison) || "Name"}
                  value={comparison.name}
                  onChange={(event) => change(position, { ...comparison, name: event.target.value })}
                  flex={1}
                />
                <CloseButton
                  aria-label="Remove the comparison"
                  onClick={() => onChange({ comparisons: comparisons.toSpliced(position, 1) })}
                />
              </Group>
              {picker(comparison, position)}
            </Paper>
          ))}
      {isSingle && first.classes.length > 2 && trainsModel(question) && (
        <Checkbox
          label="Compare each pair by itself"
          checked={allPairs}
          onChange={(event) => onChange({ allPairs: event.target.checked })}
        />
      )}
      {(comparisons.at(-1)?.classes.length ?? 0) >= 2 && (
        <Anchor
          component="button"
          size="xs"
          mr="auto"
          onClick={() => onChange({ comparisons: [...comparisons, { name: "", classes: [] }] })}
        >
          Add another comparison
        </Anchor>
      )}
    </Stack>
  );
}
