import { Group, Paper, SimpleGrid, Stack, Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import { api, type Schemas } from "../api/client";
import { formatDate } from "../components/format";
import { Loaded } from "../components/Loaded";
import { TextLink } from "../components/links";
import { PageHeader } from "../components/PageHeader";
import { DownloadButton } from "../job/DownloadButton";
import { InProject } from "../projects/context";
import { type Compared, ComparedResults } from "./ComparedResults";
import { Differences } from "./Differences";
import { StateBadge } from "./jobStates";

type Job = Schemas["JobDetail"];

const route = getRouteApi("/compare/$firstId/$secondId");

function useCompared(id: string) {
  const request = { params: { path: { job_id: id } } };
  const job = api.useQuery("get", "/api/jobs/{job_id}", request);
  const result = api.useQuery("get", "/api/jobs/{job_id}/result", request, { enabled: job.data?.state === "done" });
  const compared: Compared | undefined = job.data && result.data && { job: job.data, summary: result.data };
  return { job: job.data, compared, error: job.error ?? result.error };
}

export function ComparePage() {
  const { firstId, secondId } = route.useParams();
  const [first, second] = [useCompared(firstId), useCompared(secondId)];
  const jobs = first.job && second.job && ([first.job, second.job] as const);
  return (
    <Loaded query={{ data: jobs, error: first.error ?? second.error }}>
      {(jobs) => (
        <InProject id={jobs[0].project_id}>
          <Stack>
            <PageHeader
              title="Two jobs compared"
              subtitle="Choosing the better of several tries inflates a result. Report all that you tried."
            />
            <SimpleGrid cols={2}>
              <Heading job={jobs[0]} />
              <Heading job={jobs[1]} />
            </SimpleGrid>
            <Differences jobs={jobs} />
            {first.compared && second.compared && <ComparedResults both={[first.compared, second.compared]} />}
          </Stack>
        </InProject>
      )}
    </Loaded>
  );
}

function Heading({ job }: { job: Job }) {
  return (
    <Paper py="sm" miw={0}>
      <Group justify="space-between" align="flex-start" wrap="nowrap">
        <TextLink to="/jobs/$jobId" params={{ jobId: job.id }} fw={600} lineClamp={2}>
          {job.name}
        </TextLink>
        {job.state === "done" && <DownloadButton jobId={job.id} size="compact-sm" variant="light" flex="none" />}
      </Group>
      <Text size="xs" c="dimmed" mb={4}>
        {formatDate(job.created_at)}
        {job.person.username && ` · ${job.person.name}`}
      </Text>
      {job.state === "done" ? <Text size="sm">{job.outcome}</Text> : <StateBadge job={job} />}
    </Paper>
  );
}
