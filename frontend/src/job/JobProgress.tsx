import { Button, Group, Paper, Progress, Stack, Text } from "@mantine/core";
import { api, type Schemas } from "../api/client";
import { Problem } from "../components/Findings";
import { counted, formatDuration } from "../components/format";
import { Hindrance } from "../components/Hindrance";
import { percentDone } from "../history/jobStates";
import { useProject } from "../projects/context";

type Job = Schemas["JobDetail"];

export function JobProgress({ job }: { job: Job }) {
  const cancel = api.useMutation("post", "/api/jobs/{job_id}/cancel");
  return (
    <Paper py="sm" mih={74}>
      <Group wrap="nowrap" gap="xl">
        <Stack gap="xs" flex={1}>
          <Group justify="space-between">
            <Text fw={600}>{stageOf(job)}</Text>
            <Text size="sm" c="dimmed">
              {!!job.queue?.other_people &&
                `The workers are shared with ${job.queue.other_people === 1 ? "one other person" : `${job.queue.other_people} other people`}. `}
              {job.seconds_left !== null && `Time left: ${formatDuration(job.seconds_left)}. `}The job goes on if you
              close this page.
            </Text>
          </Group>
          <Progress value={percentDone(job)} aria-label="Progress" transitionDuration={300} />
          <Problem error={cancel.error} />
          <Hindrance />
        </Stack>
        {useProject().canEdit && (
          <Button
            variant="default"
            loading={cancel.isPending}
            onClick={() => cancel.mutate({ params: { path: { job_id: job.id } } })}
          >
            Cancel
          </Button>
        )}
      </Group>
    </Paper>
  );
}

export function JobFailure({ job }: { job: Job }) {
  const retry = api.useMutation("post", "/api/jobs/{job_id}/retry");
  return (
    <>
      <Problem error={`This job failed. ${job.outcome}`} />
      {useProject().canEdit && !job.trashed_at && !job.study_id && (
        <Group>
          <Button loading={retry.isPending} onClick={() => retry.mutate({ params: { path: { job_id: job.id } } })}>
            Retry
          </Button>
          <Text size="sm" c="dimmed">
            {job.regions_done > 0 && `The ${percentDone(job)}% that are done are not computed again.`}
          </Text>
        </Group>
      )}
      <Problem error={retry.error} />
    </>
  );
}

function stageOf({ state, kind, queue, regions_done, n_regions }: Job): string {
  if (state === "queued")
    return queue?.own_jobs_ahead
      ? `Queued behind ${counted(queue.own_jobs_ahead, "job")} by the same person`
      : "Next in the queue";
  if (kind === "group") return "Testing";
  if (regions_done === n_regions) return "Writing the result";
  if (kind === "study") return `${regions_done} of ${counted(n_regions, "subject")} done`;
  return `Computing: ${regions_done.toLocaleString("en")} of ${counted(n_regions, "region")}`;
}
