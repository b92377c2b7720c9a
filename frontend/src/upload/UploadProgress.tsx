import { Button, Progress, Text } from "@mantine/core";
import { isSending, removeTask, type UploadTask } from "./uploadTasks";

export function UploadProgress({ task, textSize }: { task: UploadTask; textSize?: string }) {
  const isImporting = task.upload?.state === "importing";
  const percent = Math.floor(100 * (task.fraction || 0));
  return (
    <>
      <Text fw={600} size={textSize} ta="center" style={{ overflowWrap: "anywhere" }}>
        {isImporting ? `Reading ${task.upload?.name}…` : `Uploading ${task.upload?.name ?? ""}: ${percent}%`}
      </Text>
      <Progress value={percent} animated={isImporting} w="min(480px, 100%)" aria-label="Upload" />
      {task.retryCause && (
        <Text role="status" size="sm" c="dimmed" ta="center" maw={680}>
          {task.retryCause.message} This goes on by itself while the page stays open.
        </Text>
      )}
      {isSending(task) && (
        <Button variant="default" size="xs" onClick={() => removeTask(task.origin)}>
          Stop
        </Button>
      )}
    </>
  );
}
