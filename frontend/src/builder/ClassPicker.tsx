import { Anchor, Button, Chip, CloseButton, Group, Input, Stack, TagsInput, Text, TextInput } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { useState } from "react";
import type { Question } from "../form/fields";
import { type NamedClass, trainsModel } from "./draft";

interface Props {
  conditions: string[];
  classes: NamedClass[];
  question: Question;
  onChange: (classes: NamedClass[]) => void;
}

const MOST_CHIPS = 40;
const MOST_CHIPS_OF_RDM = 200;
const PURPOSES: Partial<Record<Question, string>> = {
  distances: "The rows and columns of the RDM, the matrix of their distances.",
  effects: "The cells of the design.",
};

const classOf = (condition: string): NamedClass => ({ name: condition, conditions: [condition] });

export function ClassPicker({ conditions, classes, question, onChange }: Props) {
  const [wantsGroups, setWantsGroups] = useState(false);
  const needsGroups =
    conditions.length > (question === "distances" ? MOST_CHIPS_OF_RDM : MOST_CHIPS) ||
    classes.some((entry) => !conditions.includes(entry.name) || String(entry.conditions) !== entry.name);
  const showsGroups = wantsGroups || needsGroups;

  return (
    <Input.Wrapper
      label={trainsModel(question) ? "Classes" : "Conditions"}
      labelElement="div"
      description={
        (showsGroups
          ? "A class is a group of conditions. * stands for any text, as in face*."
          : (PURPOSES[question] ?? "The conditions that the model should tell apart.")) +
        (question === "contexts" ? " Each class needs samples of both contexts." : "")
      }
    >
      <Stack gap="xs" mt="xs">
        {showsGroups ? (
          <ClassRows
            conditions={conditions}
            classes={classes}
            onChange={(changed) => {
              setWantsGroups(true);
              onChange(changed);
            }}
          />
        ) : (
          <Chip.Group
            multiple
            value={classes.map(({ name }) => name)}
            onChange={(names) => onChange(names.map(classOf))}
          >
            <Group gap={6} mah={220} style={{ overflowY: "auto" }}>
              {conditions.map((condition) => (
                <Chip key={condition} value={condition}>
                  <Text span inherit truncate display="block" maw={270} title={condition}>
                    {condition}
                  </Text>
                </Chip>
              ))}
            </Group>
          </Chip.Group>
        )}
        <Group gap="md">
          {!showsGroups && (
            <Anchor component="button" size="xs" onClick={() => onChange(conditions.map(classOf))}>
              Choose all
            </Anchor>
          )}
          {!needsGroups && (
            <Anchor component="button" size="xs" onClick={() => setWantsGroups(!wantsGroups)}>
              {wantsGroups ? "One condition for each class" : "Group conditions into classes"}
            </Anchor>
          )}
        </Group>
        {classes.length === 2 && trainsModel(question) && (
          <Text size="xs" c="dimmed" truncate>
            The first class, “{classes[0]?.name}”, counts as the positive one.
          </Text>
        )}
      </Stack>
    </Input.Wrapper>
  );
}

function ClassRows({ conditions, classes, onChange }: Omit<Props, "question">) {
  const used = new Set(classes.flatMap((entry) => entry.conditions));
  const unused = conditions.filter((condition) => !used.has(condition));
  return (
    <>
      {classes.map((entry, position) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a class's name changes with every key press
        <Group key={position} gap={6} wrap="nowrap" align="flex-start">
          <TextInput
            aria-label={`Name of class ${position + 1}`}
            value={entry.name}
            onChange={(event) => onChange(classes.with(position, { ...entry, name: event.target.value }))}
            w="32%"
          />
          <TagsInput
            aria-label={`Conditions of class ${position + 1}`}
            data={unused}
            value={entry.conditions}
            onChange={(conditions) => onChange(classes.with(position, { ...entry, conditions }))}
            isDuplicate={(value, values) => values.includes(value)}
            splitChars={[]}
            limit={100}
            flex={1}
            miw={0}
          />
          <CloseButton
            mt={4}
            aria-label={`Remove class ${position + 1}`}
            onClick={() => onChange(classes.toSpliced(position, 1))}
          />
        </Group>
      ))}
      <Button
        variant="light"
        size="xs"
        leftSection={<IconPlus size={14} />}
        onClick={() => onChange([...classes, { name: `class ${classes.length + 1}`, conditions: [] }])}
        mr="auto"
      >
        Add a class
      </Button>
    </>
  );
}
