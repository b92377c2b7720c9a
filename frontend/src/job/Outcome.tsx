import { Group, Paper, Stack, Text } from "@mantine/core";
import { IconArrowRight } from "@tabler/icons-react";
import type { Schemas } from "../api/client";
import { withPermutationTest } from "../builder/advice";
import { ButtonLink } from "../components/links";
import { HelpLink } from "../manual/HelpLink";
import { useProject } from "../projects/context";
import { CompareMenu } from "./CompareMenu";
import { EditLink } from "./EditLink";
import { useView } from "./useView";

interface Props {
  job: Schemas["JobDetail"];
  summary?: Schemas["Summary"];
}

/** The headline, and what its test does and does not show. */
export function Outcome({ job, summary }: Props) {
  const { set, view } = useView(summary);
  const canEdit = useProject().canEdit && !job.trashed_at;
  const headline = set?.headline ?? job.outcome;
  const measures = set?.measures ?? [];
  const shown = measures.find(({ name }) => name === view.measure?.replace(/\.significant$/, "")) ?? measures[0];
  const tested = (job.kind === "group" ? measures : [shown]).filter((measure) => measure?.test);
  const untested =
    job.kind === "study"
      ? "Whether that is more than chance takes a group test."
      : `No statistical test was made${summary?.regions.length === 0 ? ", and among many spheres some score high by chance" : ""}.`;
  return (
    <Paper py="sm" mih={74}>
      <Group wrap="nowrap" gap="xs">
        <Stack gap={2} flex={1} miw={0} mr="md" style={{ overflowWrap: "anywhere" }}>
          <Text fw={600} size="lg" data-testid="headline">
            {headline}
          </Text>
          {tested.map((measure) => (
            <Text key={measure?.name} size="sm" c="dimmed">
              <Text span inherit c="var(--mantine-color-text)">
                {measure?.test?.outcome !== headline && `${measure?.label}: ${measure?.test?.outcome} `}
              </Text>
              {measure?.test?.meaning}
            </Text>
          ))}
          <Text size="sm" c="dimmed">
            {summary && tested.length === 0 && untested}
            {set?.comparison === null && " Choose a set for the details of one comparison."} {summary?.noise}{" "}
            <HelpLink topic="reading" />
          </Text>
        </Stack>
        {!job.trashed_at && <CompareMenu job={job} />}
        {job.kind === "analysis" && !job.analysis.test && measures.some(({ chance }) => chance !== null) && canEdit && (
          <EditLink job={job} edit={withPermutationTest} variant="light" rightSection={<IconArrowRight size={18} />}>
            Add a permutation test
          </EditLink>
        )}
        {job.kind === "study" && canEdit && (
          <ButtonLink
            to="/datasets/$datasetId/group"
            params={{ datasetId: job.dataset.id }}
            search={{ study: job.id }}
            rightSection={<IconArrowRight size={18} />}
          >
            Group test
          </ButtonLink>
        )}
      </Group>
    </Paper>
  );
}
