import { Anchor, Button, Group, Modal, Stack, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import type { AddedColumns } from "./draft";

interface Props {
  added: AddedColumns;
  conditions: string[];
  onChange: (added: AddedColumns, created?: string) => void;
}

/** For data whose table has only conditions and runs, as an SPM model's does. */
export function AddedColumnsControl({ added, conditions, onChange }: Props) {
  // The empty name stands for a new column.
  const [editing, setEditing] = useState<string>();
  const { [editing ?? ""]: values = {}, ...others } = added;
  const finish = (columns: AddedColumns, created?: string) => {
    onChange(columns, created);
    setEditing(undefined);
  };

  function save(form: FormData) {
    const name = editing || String(form.get("name")).trim();
    const cells = conditions.map((condition, row) => [condition, String(form.get(`value-${row}`)).trim()]);
    finish({ ...others, [name]: Object.fromEntries(cells.filter(([, value]) => value)) }, editing ? undefined : name);
  }

  return (
    <>
      <Group gap="md">
        {[...Object.keys(added), ""].map((name) => (
          <Anchor key={name} component="button" size="xs" onClick={() => setEditing(name)}>
            {name ? `Change “${name}”` : "Add a column with a value for each condition"}
          </Anchor>
        ))}
      </Group>
      <Modal opened={editing !== undefined} onClose={() => setEditing(undefined)} title={editing || "A new column"}>
        <form action={save}>
          <Stack gap="xs">
            <Text size="sm" c="dimmed">
              Give each condition a number, such as its contrast level, or a word, such as its context. Leave out those
              that it does not apply to.
            </Text>
            {!editing && <TextInput name="name" label="Name of the column" required pattern=".*\S.*" data-autofocus />}
            {conditions.map((condition, row) => (
              <Group key={condition} component="label" wrap="nowrap">
                <Text size="sm" flex={1} truncate>
                  {condition}
                </Text>
                <TextInput name={`value-${row}`} defaultValue={values[condition]} size="xs" w={160} />
              </Group>
            ))}
            <Group justify="flex-end" mt="xs">
              {editing && (
                <Button variant="default" onClick={() => finish(others)}>
                  Remove
                </Button>
              )}
              <Button type="submit">Save</Button>
            </Group>
          </Stack>
        </form>
      </Modal>
    </>
  );
}
