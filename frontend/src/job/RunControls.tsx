import { Button, Group, MultiSelect, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { useState } from "react";
import type { Schemas } from "../api/client";
import { withControls } from "../builder/advice";
import { columnsOf } from "../builder/draft";
import { submitAnalysis } from "../builder/queries";
import { Problem } from "../components/Findings";
import { Section } from "../components/Section";
import { useSubject } from "../dataset/useSubject";

interface Props {
  job: Schemas["JobDetail"];
  summary: Schemas["Summary"];
}

/** A job's settings are frozen, so its controls come with a new job. */
export function useRunWithControls(job: Schemas["JobDetail"]) {
  const navigate = useNavigate();
  return useMutation({
    mutationFn: (columns: string[]) =>
      submitAnalysis(
        withControls(job.analysis, columns),
        job.dataset.id,
        job.subject?.id,
        `${job.name.slice(0, 180)}, with controls`,
      ),
    onSuccess: ({ id }) => navigate({ to: "/jobs/$jobId", params: { jobId: id }, search: { tab: "Checks" } }),
  });
}

export const flaggedColumns = (summary: Schemas["Summary"]) => summary.findings.flatMap(({ columns }) => columns);

export function RunControls({ job, summary }: Props) {
  const [chosen, setChosen] = useState(flaggedColumns(summary));
  const samples = useSubject(job.dataset.id, job.subject?.id).data?.subject.samples ?? [];
  const run = useRunWithControls(job);
  return (
    <Section title="Controls">
      <Text size="sm" c="dimmed">
        What does this very analysis give on the order of trials, on a confound alone, and on noise? It runs again as a
        new job, with these beside the real score.
      </Text>
      <Group align="flex-end">
        <MultiSelect
          label="Also on these columns"
          placeholder="Add one"
          nothingFoundMessage="Join a table to the dataset, such as one of reaction times."
          data={Object.keys(columnsOf(samples, {})).filter((name) => name !== "condition")}
          value={chosen}
          onChange={setChosen}
          flex={1}
        />
        <Button onClick={() => run.mutate(chosen)} loading={run.isPending}>
          Run with the controls
        </Button>
      </Group>
      <Problem error={run.error} />
    </Section>
  );
}
