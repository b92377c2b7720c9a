import { Button, Center, Group, Image, Paper, SimpleGrid, Stack, Text } from "@mantine/core";
import { api, type Schemas } from "../api/client";
import { apiUrl } from "../api/login";
import { Problem } from "../components/Findings";
import { counted } from "../components/format";
import { Loaded } from "../components/Loaded";
import { TextLink } from "../components/links";
import { isUnfinished, StateBadge } from "../history/jobStates";
import { useProject } from "../projects/context";

const lacksResult = ({ state }: Schemas["JobPublic"]) => state === "failed" || state === "cancelled";

/** A study's subjects with their maps, those without a result first. */
export function Gallery({ study }: { study: Schemas["JobDetail"] }) {
  const params = { path: { job_id: study.id } };
  const query = api.useQuery(
    "get",
    "/api/jobs/{job_id}/subjects",
    { params },
    { refetchInterval: ({ state }) => !!state.data?.some(isUnfinished) && 1000 },
  );
  const retry = api.useMutation("post", "/api/jobs/{job_id}/retry");
  const canEdit = useProject().canEdit && !study.trashed_at;
  return (
    <Loaded query={query}>
      {(jobs) => {
        const [failed, added] = [jobs.filter(lacksResult).length, study.dataset.n_subjects - jobs.length];
        const todo = [
          failed > 0 && `retry ${counted(failed, "subject")}`,
          added > 0 && `add ${counted(added, "new subject")}`,
        ];
        const action = todo.filter(Boolean).join(" and ");
        return (
          <Stack>
            {canEdit && action && study.state !== "failed" && (
              <Group>
                <Button variant="light" loading={retry.isPending} onClick={() => retry.mutate({ params })}>
                  {action.replace(/^./, (letter) => letter.toUpperCase())}
                </Button>
                <Text size="sm" c="dimmed">
                  The others are not computed again.
                </Text>
              </Group>
            )}
            <Problem error={retry.error} />
            <SimpleGrid minColWidth={185} autoFlow="auto-fill">
              {[...jobs.filter(lacksResult), ...jobs.filter((job) => !lacksResult(job))].map((job) => (
                <SubjectCard key={job.id} job={job} />
              ))}
            </SimpleGrid>
          </Stack>
        );
      }}
    </Loaded>
  );
}

function SubjectCard({ job }: { job: Schemas["JobPublic"] }) {
  return (
    <Paper p="xs" component="article" aria-label={job.subject?.name}>
      <Group justify="space-between" wrap="nowrap" gap={4}>
        <TextLink to="/jobs/$jobId" params={{ jobId: job.id }} size="sm" fw={600} truncate>
          {job.subject?.name}
        </TextLink>
        <StateBadge job={job} />
      </Group>
      {job.has_thumbnail && (
        <Center my={6}>
          <Image
            src={apiUrl(`/api/jobs/${job.id}/thumbnail.png`)}
            alt="The map from above"
            h={130}
            w="auto"
            style={{ imageRendering: "pixelated" }}
          />
        </Center>
      )}
      <Text size="xs" c={lacksResult(job) ? "red" : "dimmed"} lineClamp={4} title={job.outcome}>
        {job.outcome}
      </Text>
    </Paper>
  );
}
