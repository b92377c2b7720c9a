import { Button, SimpleGrid, Stack, Text } from "@mantine/core";
import { api, type Finding, type Schemas } from "../api/client";
import { withCrossnobis } from "../builder/advice";
import { Findings, Problem } from "../components/Findings";
import { useProject } from "../projects/context";
import { EditLink } from "./EditLink";
import { PanelView } from "./Panels";
import { flaggedColumns, RunControls, useRunWithControls } from "./RunControls";
import { useView } from "./useView";

interface Props {
  job: Schemas["JobDetail"];
  summary: Schemas["Summary"];
}

const isWarning = ({ severity }: Finding) => severity === "warning";

// The tab “Checks” helps to find their causes.
const OF_THE_RESULT = [
  "below_chance",
  "one_answer",
  "unequal_variance",
  "significant_everywhere",
  "control_not_at_chance",
];

function useLacksControls({ job, summary }: Props) {
  const { canEdit } = useProject();
  return canEdit && !job.trashed_at && !job.analysis.controls && summary.suits_controls;
}

/** They stand above every tab. */
export function Warnings({ job, summary }: Props) {
  const { view, change } = useView(summary);
  const lacksControls = useLacksControls({ job, summary });
  const run = useRunWithControls(job);
  const canEdit = useProject().canEdit && !job.trashed_at;
  const look = { size: "compact-sm", variant: "default" };

  function actionsFor({ offer, code }: Finding) {
    if (offer === "controls" && lacksControls)
      return (
        <Button {...look} onClick={() => run.mutate(flaggedColumns(summary))} loading={run.isPending}>
          Run the controls
        </Button>
      );
    if (offer === "crossnobis" && canEdit && job.kind !== "group")
      return (
        <EditLink {...look} job={job} edit={withCrossnobis}>
          Use crossnobis
        </EditLink>
      );
    return (
      OF_THE_RESULT.includes(code) &&
      view.tab !== "Checks" && (
        <Button {...look} onClick={() => change({ tab: "Checks" })}>
          Look for the cause
        </Button>
      )
    );
  }

  return (
    <>
      <Findings findings={summary.findings.filter(isWarning)} actionsFor={actionsFor} />
      <Problem error={run.error} />
    </>
  );
}

export function ChecksTab({ job, summary }: Props) {
  const { setNumber } = useView(summary);
  const panels = api.useQuery("get", "/api/jobs/{job_id}/figures/checks", {
    params: { path: { job_id: job.id }, query: { set_number: setNumber } },
  });
  const lacksControls = useLacksControls({ job, summary });
  return (
    <Stack>
      {summary.findings.length === 0 && (
        <Text size="sm">The checks of the design and of the result found nothing.</Text>
      )}
      <Findings findings={summary.findings.filter((finding) => !isWarning(finding))} />
      <Problem error={panels.error} />
      <SimpleGrid cols={{ base: 1, md: 2 }}>
        {lacksControls && <RunControls job={job} summary={summary} />}
        {panels.data?.map((panel) => (
          <PanelView key={panel.title} panel={panel} />
        ))}
      </SimpleGrid>
      {summary.kind === "study" && (
        <Text size="sm" c="dimmed">
          Each subject’s own page shows its samples one by one.
        </Text>
      )}
    </Stack>
  );
}
