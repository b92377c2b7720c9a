import { Checkbox, Group, Image, Table, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { api, type Schemas } from "../api/client";
import { apiUrl } from "../api/login";
import type { operations } from "../api/schema.gen";
import { formatDate } from "../components/format";
import { Loaded } from "../components/Loaded";
import { TextLink } from "../components/links";
import { useProject } from "../projects/context";
import { dataOf, isUnfinished, StateBadge } from "./jobStates";
import { StarButton } from "./StarButton";

export function useJobs(query: operations["list_jobs"]["parameters"]["query"]) {
  const { path } = useProject();
  return api.useQuery(
    "get",
    "/api/projects/{project_id}/jobs",
    { params: { path, query } },
    { placeholderData: keepPreviousData, refetchInterval: ({ state }) => state.data?.jobs.some(isUnfinished) && 1000 },
  );
}

interface Props {
  query: ReturnType<typeof useJobs>;
  whenEmpty: string;
  /** Gives each row a box to tick. */
  selection?: { ids: string[]; toggle: (id: string) => void };
}

export function JobTable({ query, whenEmpty, selection }: Props) {
  return (
    <Loaded query={query}>
      {({ jobs }) =>
        jobs.length === 0 ? (
          <Text c="dimmed" size="sm">
            {whenEmpty}
          </Text>
        ) : (
          <Table highlightOnHover layout="fixed" verticalSpacing={6}>
            <Table.Thead>
              <Table.Tr>
                <Table.Td w={selection ? 132 : 108} />
                <Table.Th w="29%">Job</Table.Th>
                <Table.Th w={125}>State</Table.Th>
                <Table.Th>Result</Table.Th>
                <Table.Th w={190}>Submitted</Table.Th>
              </Table.Tr>
            </Table.Thead>
            <Table.Tbody>
              {jobs.map((job) => (
                <Row key={job.id} job={job} selection={selection} />
              ))}
            </Table.Tbody>
          </Table>
        )
      }
    </Loaded>
  );
}

function Row({ job, selection }: { job: Schemas["JobPublic"] } & Pick<Props, "selection">) {
  return (
    <Table.Tr>
      <Table.Td>
        <Group gap={8} wrap="nowrap" h={48}>
          {selection && (
            <Checkbox
              size="xs"
              aria-label={`Compare ${job.name}`}
              checked={selection.ids.includes(job.id)}
              onChange={() => selection.toggle(job.id)}
            />
          )}
          <StarButton job={job} />
          {job.has_thumbnail && (
            <Image
              src={apiUrl(`/api/jobs/${job.id}/thumbnail.png`)}
              alt=""
              w={48}
              h={48}
              fit="contain"
              loading="lazy"
            />
          )}
        </Group>
      </Table.Td>
      <Table.Td>
        <TextLink to="/jobs/$jobId" params={{ jobId: job.id }} size="sm" fw={600} lineClamp={2} title={job.name}>
          {job.name}
        </TextLink>
        <Text size="xs" c="dimmed" truncate>
          {dataOf(job)} {job.dataset.simulated && "(simulated)"}
        </Text>
      </Table.Td>
      <Table.Td>
        <StateBadge job={job} />
      </Table.Td>
      <Table.Td>
        {job.outcome}
        <Text size="xs" c="dimmed" fs="italic" truncate>
          {job.notes}
        </Text>
      </Table.Td>
      <Table.Td>
        {formatDate(job.created_at)}
        <Text size="xs" c="dimmed" truncate>
          {job.person.username && job.person.name}
        </Text>
      </Table.Td>
    </Table.Tr>
  );
}
