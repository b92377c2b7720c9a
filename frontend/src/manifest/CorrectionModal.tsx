import { Group, NumberInput, Select, Text, TextInput } from "@mantine/core";
import { FormModal } from "../components/FormModal";
import { type Correction, type Entry, ROLE_LABELS } from "./entries";

interface Props {
  entry: Entry;
  /** The file's present correction, if it has one. */
  correction?: Correction;
  onSave: (pattern: string, correction: Correction) => void;
  onClose: () => void;
}

const ROLES = ["series", "betas", "events", "confounds", "mask", "unused"] as const;
const TEXT_ENTITIES = { subject: "Subject", session: "Session", task: "Task" } as const;

export function CorrectionModal({ entry, correction = {}, onSave, onClose }: Props) {
  function save(getField: (name: string) => string) {
    // An unchanged entity stays that of the path, which matters if a pattern covers several files.
    const isCorrected = (name: keyof Correction) =>
      correction[name] != null || getField(name).trim() !== (entry.entities[name] ?? "");
    const corrected: Correction = { role: (getField("role") || undefined) as Correction["role"] };
    if (isCorrected("subject") && getField("subject").trim()) corrected.subject = getField("subject").trim();
    for (const name of ["session", "task"] as const) if (isCorrected(name)) corrected[name] = getField(name).trim();
    if (isCorrected("run") && getField("run")) corrected.run = Number(getField("run"));
    if (Object.values(corrected).every((value) => value === undefined)) {
      throw new Error("Choose a role, or change the subject, session, task or run.");
    }
    onSave(getField("pattern").trim(), corrected);
  }

  return (
    <FormModal title="Correct the manifest" action="Apply" opened onSubmit={save} onDone={onClose}>
      <TextInput
        name="pattern"
        label="File"
        description="Replace part of the path with * to correct several files at once."
        defaultValue={entry.file}
        required
      />
      <Select
        name="role"
        label="Role"
        data={ROLES.map((role) => ({ value: role, label: ROLE_LABELS[role] }))}
        defaultValue={correction.role}
        placeholder="As recognised"
        clearable
        data-autofocus
      />
      <Group grow gap="xs">
        {Object.entries(TEXT_ENTITIES).map(([name, label]) => (
          <TextInput key={name} name={name} label={label} defaultValue={entry.entities[name]} maxLength={200} />
        ))}
        <NumberInput
          name="run"
          label="Run"
          defaultValue={entry.entities.run}
          allowDecimal={false}
          allowNegative={false}
          hideControls
        />
      </Group>
      <Text size="xs" c="dimmed">
        Number the run as the names of the images do. The files themselves are not changed.
      </Text>
    </FormModal>
  );
}
