import { Button, Group, Stack, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { http, type Schemas } from "../api/client";
import { DeleteButton } from "../components/DeleteButton";
import { Problem } from "../components/Findings";
import { counted } from "../components/format";
import { Section } from "../components/Section";
import { useProject } from "../projects/context";
import { type EditEntry, listEditEntries } from "./editEntries";
import { FindingsSummary } from "./FindingsSummary";

interface Props {
  dataset: Schemas["DatasetDetail"];
  subject: Schemas["SubjectDetail"];
  onEdit: (change: EditEntry["undo"]) => Promise<unknown>;
}

/** The dataset's renames and joins, and the subject's manual edits. Each can be undone separately. */
export function ChangeList({ dataset, subject, onEdit }: Props) {
  const canEdit = useProject().canEdit && !dataset.trashed_at;
  const undo = useMutation({ mutationFn: (request: () => Promise<unknown>) => request() });
  const path = { dataset_id: dataset.id };
  const renames = Object.entries(dataset.condition_names);
  const entries = listEditEntries(subject.edits);
  const hasDatasetChanges = renames.length + dataset.joined_tables.length > 0;
  if (!hasDatasetChanges && entries.length === 0) return null;

  const renderUndo = (description: string, request: () => Promise<unknown>) =>
    canEdit && (
      <Button variant="default" size="xs" aria-label={`Undo: ${description}`} onClick={() => undo.mutate(request)}>
        Undo
      </Button>
    );
  return (
    <Section title="Changes since the import">
      <Problem error={undo.error} />
      {hasDatasetChanges && <ScopeLabel>All subjects</ScopeLabel>}
      {renames.map(([imported_name, name]) => {
        const description = `“${imported_name}” renamed to “${name}”`;
        const params = { path, query: { imported_name } };
        return (
          <Change key={imported_name} description={description}>
            {renderUndo(description, () => http.DELETE("/api/datasets/{dataset_id}/condition-names", { params }))}
          </Change>
        );
      })}
      {dataset.joined_tables.map(({ id, name, columns, n_matched, n_samples, findings }) => (
        <Stack key={id} gap={4}>
          <Change
            description={`${name} joined to ${n_matched.toLocaleString("en")} of ${counted(n_samples, "sample")}`}
            detail={columns.join(", ")}
          >
            {canEdit && (
              <DeleteButton
                what={`the join of ${name}`}
                label="Undo the join"
                consequence="Its values are removed from all subjects. Other joins, edits and past jobs remain."
                onDelete={() =>
                  http.DELETE("/api/datasets/{dataset_id}/joined-tables/{table_id}", {
                    params: { path: { ...path, table_id: id } },
                  })
                }
              />
            )}
          </Change>
          <FindingsSummary findings={findings} limit={0} />
        </Stack>
      ))}
      {entries.length > 0 && <ScopeLabel>Only {subject.name}</ScopeLabel>}
      {entries.map(({ description, undo }) => (
        <Change key={description} description={description}>
          {renderUndo(description, () => onEdit(undo))}
        </Change>
      ))}
    </Section>
  );
}

function ScopeLabel({ children }: { children: ReactNode }) {
  return (
    <Text size="xs" fw={600} c="dimmed">
      {children}
    </Text>
  );
}

function Change({ description, detail, children }: { description: string; detail?: string; children: ReactNode }) {
  return (
    <Group justify="space-between" wrap="nowrap">
      <Text size="sm" flex={1} style={{ overflowWrap: "anywhere" }}>
        {description}
        {detail && (
          <Text span inherit c="dimmed">
            : {detail}
          </Text>
        )}
      </Text>
      {children}
    </Group>
  );
}
