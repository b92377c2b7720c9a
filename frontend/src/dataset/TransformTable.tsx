import { Button, Group, Table, Text, VisuallyHidden } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { answer, type Finding, http, queryClient, Refusal, type Schemas } from "../api/client";
import { FileAction } from "../components/FileAction";
import { Findings, Problem } from "../components/Findings";

type SubjectTransforms = Schemas["SubjectTransforms"];
type Action =
  | { kind: "match"; files: File[] }
  | { kind: "attach"; subject: SubjectTransforms; files: File[] }
  | { kind: "remove"; subject: SubjectTransforms };

const MAX_LISTED_SUBJECTS = 12;

/** A file dialog has no order, so the server determines it. Returns the findings of a refusal. */
async function attachFiles(subjectId: string, subjectName: string, files: File[]): Promise<Finding[]> {
  const form = new FormData();
  for (const file of files) form.append("files", file);
  try {
    await http.PUT("/api/subjects/{subject_id}/transforms", {
      params: { path: { subject_id: subjectId }, query: { ordered: false } },
      body: { files: [] },
      bodySerializer: () => form,
    });
    return [];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return error.findings.map((finding) => ({ ...finding, message: `${subjectName}: ${finding.message}` }));
  }
}

async function runAction(datasetId: string, action: Action): Promise<Finding[]> {
  if (action.kind === "attach")
    return attachFiles(action.subject.subject_id, action.subject.subject_name, action.files);
  if (action.kind === "remove") {
    const params = { path: { subject_id: action.subject.subject_id } };
    await http.DELETE("/api/subjects/{subject_id}/transforms", { params });
    return [];
  }
  const { matches, findings } = await answer(
    http.POST("/api/datasets/{dataset_id}/transforms/matches", {
      params: { path: { dataset_id: datasetId } },
      body: { names: action.files.map(({ name }) => name) },
    }),
  );
  for (const { subject_id, subject_name, file_indices } of matches) {
    const files = action.files.filter((_, index) => file_indices.includes(index));
    findings.push(...(await attachFiles(subject_id, subject_name, files)));
  }
  return findings;
}

interface Props {
  datasetId: string;
  subjects: SubjectTransforms[];
  canEdit: boolean;
}

export function TransformTable({ datasetId, subjects, canEdit }: Props) {
  const { mutate, data, error, isPending, variables } = useMutation({
    mutationFn: (action: Action) => runAction(datasetId, action),
    onError: () => queryClient.invalidateQueries(),
  });
  const pending = isPending ? variables : undefined;
  const missing = subjects.filter(({ files }) => files.length === 0).map(({ subject_name }) => subject_name);

  return (
    <>
      <Group wrap="nowrap" align="flex-start" justify="space-between">
        <Text size="sm">
          {missing.length === 0
            ? "Every subject has its transforms."
            : `Without transforms: ${missing.slice(0, MAX_LISTED_SUBJECTS).join(", ")}${missing.length > MAX_LISTED_SUBJECTS ? ", …" : "."}`}{" "}
          {canEdit && (
            <Text span inherit c="dimmed">
              Choose y_*.nii (SPM), from-T1w_to-MNI…_xfm.h5 (fMRIPrep), 1Warp with 0GenericAffine (ANTs), or
              example_func2standard_warp (FSL). “Attach transforms” gives each file to the subject in its name. For
              files without one, use the subject’s row.
            </Text>
          )}
        </Text>
        {canEdit && (
          <FileAction
            label="Transforms: file"
            multiple
            flex="none"
            onFiles={(files) => mutate({ kind: "match", files })}
            loading={pending?.kind === "match"}
            disabled={isPending}
          >
            Attach transforms
          </FileAction>
        )}
      </Group>
      <Problem error={error} />
      <Findings findings={data ?? []} />
      <Table.ScrollContainer minWidth={300} maxHeight={320} type="native" tabIndex={0}>
        <Table aria-label="Transforms" stickyHeader>
          <Table.Thead>
            <Table.Tr>
              <Table.Th w={140}>Subject</Table.Th>
              <Table.Th>Files, from the template to the data</Table.Th>
              {canEdit && (
                <Table.Th w={190}>
                  <VisuallyHidden>Actions</VisuallyHidden>
                </Table.Th>
              )}
            </Table.Tr>
          </Table.Thead>
          <Table.Tbody>
            {subjects.map((subject) => (
              <Table.Tr key={subject.subject_id}>
                <Table.Td style={{ overflowWrap: "anywhere" }}>{subject.subject_name}</Table.Td>
                <Table.Td>
                  <FileList subject={subject} />
                </Table.Td>
                {canEdit && (
                  <Table.Td>
                    <Group gap={4} wrap="nowrap">
                      <FileAction
                        label={`Transform files of ${subject.subject_name}`}
                        multiple
                        size="compact-sm"
                        variant="subtle"
                        onFiles={(files) => mutate({ kind: "attach", subject, files })}
                        loading={pending?.kind === "attach" && pending.subject.subject_id === subject.subject_id}
                        disabled={isPending}
                      >
                        Choose files
                      </FileAction>
                      {subject.files.length > 0 && (
                        <Button
                          size="compact-sm"
                          variant="subtle"
                          aria-label={`Remove the transforms of ${subject.subject_name}`}
                          onClick={() => mutate({ kind: "remove", subject })}
                          disabled={isPending}
                        >
                          Remove
                        </Button>
                      )}
                    </Group>
                  </Table.Td>
                )}
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      </Table.ScrollContainer>
    </>
  );
}

function FileList({ subject: { files, is_discovered } }: { subject: SubjectTransforms }) {
  if (files.length === 0) {
    return (
      <Text size="sm" c="dimmed">
        None
      </Text>
    );
  }
  return files.map(({ name, kind, is_inverted }, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: two registrations may have files of one name
    <Text key={index} size="sm" style={{ overflowWrap: "anywhere" }}>
      {name}{" "}
      <Text span inherit c="dimmed">
        {[kind, is_inverted && "inverted", is_discovered && "found with the data"].filter(Boolean).join(", ")}
      </Text>
    </Text>
  ));
}
