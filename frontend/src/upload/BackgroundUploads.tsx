import { CloseButton, Group, Paper, Stack, Text } from "@mantine/core";
import { Findings, Problem } from "../components/Findings";
import { ButtonLink } from "../components/links";
import { UploadProgress } from "./UploadProgress";
import { removeTask, type UploadTask, useUploadTasks } from "./uploadTasks";

const OUTCOMES: Record<string, string> = {
  done: "was imported",
  choosing: "waits for your choices",
  failed: "could not be imported",
};

/** The uploads whose own view is not on screen. */
export function BackgroundUploads() {
  const { tasks, visibleOrigins } = useUploadTasks();
  const hiddenTasks = tasks.filter(({ origin }) => !visibleOrigins.includes(origin));
  if (hiddenTasks.length === 0) return null;
  return (
    <Stack component="section" aria-label="Uploads" gap="xs" mb="md">
      {hiddenTasks.map((task) => (
        <Paper key={task.origin} py="xs">
          {task.isPending ? (
            <Group justify="space-between">
              <UploadProgress task={task} textSize="sm" />
            </Group>
          ) : (
            <Outcome task={task} />
          )}
        </Paper>
      ))}
    </Stack>
  );
}

function Outcome({ task: { origin, upload, error } }: { task: UploadTask }) {
  const dismiss = () => removeTask(origin);
  const outcome = upload?.is_server_fault ? "was interrupted by the server" : OUTCOMES[upload?.state ?? ""];
  return (
    <Stack gap="xs">
      <Group gap="xs" wrap="nowrap">
        <Text role="status" fw={600} size="sm" mr="auto" style={{ overflowWrap: "anywhere" }}>
          {upload ? `“${upload.name}”` : "The upload"} {outcome ?? "is not complete"}
        </Text>
        {upload?.state === "done" && (
          <ButtonLink
            to="/datasets/$datasetId"
            params={{ datasetId: upload.adds_to ?? upload.id }}
            size="xs"
            onClick={dismiss}
          >
            Open the dataset
          </ButtonLink>
        )}
        {upload?.state === "choosing" && (
          <ButtonLink to="/uploads/$uploadId" params={{ uploadId: upload.id }} size="xs" onClick={dismiss}>
            Continue
          </ButtonLink>
        )}
        <CloseButton aria-label="Hide this message" onClick={dismiss} />
      </Group>
      <Problem error={error} />
      <Findings findings={upload?.state === "failed" ? upload.findings : []} />
    </Stack>
  );
}
