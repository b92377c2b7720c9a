import { Button, Checkbox, Select, TextInput } from "@mantine/core";
import { useState } from "react";
import { http, type Schemas } from "../api/client";
import { FIRST_TEXT, FormModal } from "../components/FormModal";

export function RenameCondition({ dataset }: { dataset: Schemas["DatasetDetail"] }) {
  const [names, setNames] = useState<{ oldName: string; newName: string }>();
  const { oldName = "", newName = "" } = names ?? {};
  const mayMerge = newName.trim() !== oldName && dataset.conditions.includes(newName.trim());
  return (
    <>
      <Button
        variant="default"
        size="xs"
        onClick={() => setNames({ oldName: dataset.conditions[0] ?? "", newName: "" })}
      >
        Rename a condition
      </Button>
      <FormModal
        title="Rename a condition"
        action="Rename"
        opened={!!names}
        onDone={() => setNames(undefined)}
        onSubmit={(field) =>
          http.POST("/api/datasets/{dataset_id}/condition-names", {
            params: { path: { dataset_id: dataset.id } },
            body: { old_name: oldName, new_name: newName, merge: !!field("merge") },
          })
        }
      >
        <Select
          label="Condition"
          data={dataset.conditions}
          value={oldName}
          onChange={(name) => name && setNames({ oldName: name, newName })}
          searchable
        />
        <TextInput
          label="New name"
          description="In every subject, including those added later. Past jobs keep the old name."
          value={newName}
          onChange={({ target }) => setNames({ oldName, newName: target.value })}
          {...FIRST_TEXT}
        />
        {mayMerge && (
          <Checkbox
            name="merge"
            label={`Merge “${oldName}” into “${newName.trim()}”`}
            description="Required if a subject has both conditions."
          />
        )}
      </FormModal>
    </>
  );
}
