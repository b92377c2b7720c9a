import { Group, Paper, Stack, Tabs, Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import { api, type Schemas } from "../api/client";
import { Problem } from "../components/Findings";
import { InlineSelect } from "../components/InlineSelect";
import { Loaded } from "../components/Loaded";
import { isUnfinished } from "../history/jobStates";
import { InProject } from "../projects/context";
import { InTrash } from "../projects/Trash";
import { ChecksTab, Warnings } from "./Checks";
import { Gallery } from "./Gallery";
import { JobHeader } from "./JobHeader";
import { JobFailure, JobProgress } from "./JobProgress";
import { MapResult } from "./MapResult";
import { Outcome } from "./Outcome";
import { RegionResult } from "./RegionResult";
import { DesignTab, FilesTab, LogTab, MethodsTab, SettingsTab } from "./tabs";
import { useJob } from "./useJob";
import { useView } from "./useView";

type Job = Schemas["JobDetail"];

const route = getRouteApi("/jobs/$jobId");

export function JobPage() {
  const query = useJob(route.useParams().jobId);
  return (
    <Loaded query={query}>
      {(job) => (
        <InProject id={job.project_id}>
          <Stack>
            <JobHeader job={job} />
            {job.trashed_at && <InTrash kind="job" id={job.id} />}
            {job.notes && (
              <Text size="sm" fs="italic" style={{ whiteSpace: "pre-wrap", overflowWrap: "anywhere" }}>
                {job.notes}
              </Text>
            )}
            <JobBody job={job} />
          </Stack>
        </InProject>
      )}
    </Loaded>
  );
}

function JobBody({ job }: { job: Job }) {
  const isDone = job.state === "done";
  const result = api.useQuery(
    "get",
    "/api/jobs/{job_id}/result",
    { params: { path: { job_id: job.id } } },
    { enabled: isDone },
  );
  const summary = isDone ? result.data : undefined;
  const { view, change, set, setNumber } = useView(summary);
  const isAnalysis = job.kind === "analysis";
  const hasMap = isAnalysis
    ? (job.analysis.regions as { kind: string }).kind === "searchlight" && (isDone || isUnfinished(job))
    : summary?.regions.length === 0 && set?.measures[0]?.maximum !== null;

  const named = !!summary?.regions.length && summary;
  const scores = named && { name: "Scores", content: <RegionResult job={job} summary={named} /> };
  const voxelMaps = named &&
    !!set?.voxel_maps.length && { name: "Voxel maps", content: <MapResult job={job} summary={named} /> };
  const tabs = [
    job.kind === "study" && { name: "Subjects", content: <Gallery study={job} /> },
    hasMap && { name: job.kind === "study" ? "Mean map" : "Map", content: <MapResult job={job} summary={summary} /> },
    ...(set?.measures.length ? [scores, voxelMaps] : [voxelMaps, scores]),
    summary && { name: "Checks", content: <ChecksTab job={job} summary={summary} /> },
    summary && { name: "Methods", content: <MethodsTab summary={summary} /> },
    isAnalysis && { name: "Design", content: <DesignTab job={job} /> },
    { name: "Settings", content: <SettingsTab job={job} /> },
    summary?.files.includes("log.txt") && { name: "Log", content: <LogTab job={job} /> },
    summary && { name: "Files", content: <FilesTab job={job} files={summary.files} /> },
  ].filter((tab) => !!tab);
  const shown = tabs.find(({ name }) => name === view.tab) ?? tabs[0];

  return (
    <>
      {isUnfinished(job) && <JobProgress job={job} />}
      {job.state === "failed" && <JobFailure job={job} />}
      {job.state === "cancelled" && <Paper>This job was cancelled. “Clone and edit” starts it anew.</Paper>}
      {isDone && <Outcome job={job} summary={summary} />}
      <Problem error={result.error} />
      {summary && <Warnings job={job} summary={summary} />}
      <Tabs value={shown?.name} onChange={(tab) => change({ tab: tab ?? undefined })} keepMounted={false}>
        <Group mb="md" wrap="nowrap" align="flex-end">
          <Tabs.List flex={1}>
            {tabs.map(({ name }) => (
              <Tabs.Tab key={name} value={name}>
                {name}
              </Tabs.Tab>
            ))}
          </Tabs.List>
          {summary && summary.sets.length > 1 && (
            <InlineSelect
              label="Set"
              data={summary.sets.map(({ label }, number) => ({ value: String(number), label }))}
              value={String(setNumber)}
              onChange={(number) => change({ set: Number(number) })}
              w={320}
            />
          )}
        </Group>
        {tabs.map(({ name, content }) => (
          <Tabs.Panel key={name} value={name}>
            {content}
          </Tabs.Panel>
        ))}
      </Tabs>
    </>
  );
}
