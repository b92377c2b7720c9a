import { CloseButton, Group, Stack, Text } from "@mantine/core";
import { useState } from "react";
import { CorrectionModal } from "./CorrectionModal";
import { type Corrections, describeCorrection, type Entry } from "./entries";
import { ManifestSection } from "./ManifestSection";

interface Props {
  title: string;
  entries: Entry[];
  /** Whether the files could not be matched to runs, so that their roles are only apparent. */
  isProvisional: boolean;
  corrections: Corrections;
  onChange: (corrections: Corrections) => void;
}

export function ManifestEditor({ title, entries, isProvisional, corrections, onChange }: Props) {
  const [editedEntry, setEditedEntry] = useState<Entry>();
  const patterns = Object.entries(corrections);
  return (
    <>
      <ManifestSection title={title} entries={entries} onCorrect={setEditedEntry}>
        {isProvisional && (
          <Text size="sm" c="dimmed">
            These roles and runs come from names and headers alone. Correct a file with its pencil.
          </Text>
        )}
        {patterns.length > 0 && (
          <Stack component="ul" aria-label="Corrections" gap={2} m={0} p={0}>
            {patterns.map(([pattern, correction]) => (
              <Group component="li" key={pattern} gap={6} wrap="nowrap">
                <Text size="sm" style={{ overflowWrap: "anywhere" }}>
                  Corrected {pattern}: {describeCorrection(correction)}
                </Text>
                <CloseButton
                  size="sm"
                  aria-label={`Remove the correction of ${pattern}`}
                  onClick={() => onChange(Object.fromEntries(patterns.filter(([other]) => other !== pattern)))}
                />
              </Group>
            ))}
          </Stack>
        )}
      </ManifestSection>
      {editedEntry && (
        <CorrectionModal
          entry={editedEntry}
          correction={new Map(patterns).get(editedEntry.file)}
          onSave={(pattern, correction) => onChange({ ...corrections, [pattern]: correction })}
          onClose={() => setEditedEntry(undefined)}
        />
      )}
    </>
  );
}
