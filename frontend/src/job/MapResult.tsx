import { Grid, Group, Paper, SimpleGrid, Stack, Text } from "@mantine/core";
import { useDebouncedCallback, useThrottledValue } from "@mantine/hooks";
import { useState } from "react";
import type { Schemas } from "../api/client";
import { apiUrl } from "../api/login";
import { formatPosition, formatScore } from "../components/format";
import { BrainViewer } from "../viewer/BrainViewer";
import { ColourBar } from "../viewer/ColourBar";
import type { Position, Probe } from "../viewer/scene";
import { ClusterTable } from "./ClusterTable";
import { backgroundUrl, layersOf } from "./layers";
import { MapControls, PeakTable, styleOf } from "./MapControls";
import { MontageButton } from "./MontageButton";
import { Panels } from "./Panels";
import { useView } from "./useView";

interface Props {
  job: Schemas["JobDetail"];
  /** Until it is there, the map fills in. */
  summary?: Schemas["Summary"];
}

// The map so far comes on a scale on which chance is 0 and the best score yet is 1.
const SO_FAR = { colours: "warm", threshold: 0, maximum: 1, opacity: 0.8 };

export function MapResult({ job, summary }: Props) {
  const { view, change, set, setNumber, chosenAmong } = useView(summary);
  const layers = summary ? layersOf(job.id, summary, setNumber) : [];
  const measure = chosenAmong(layers);
  const hasDetails =
    !!job.analysis.similarity || set?.details.length !== 0 || set.measures.some(({ family, test }) => family || test);
  const hasPanels =
    summary?.regions.length === 0 && summary.kind !== "study" && (summary.sets.length > 1 || hasDetails);
  const [probe, setProbe] = useState<Probe>();
  const moveTo = ([x, y, z]: Position) => change({ x, y, z });
  const rememberCursor = useDebouncedCallback(moveTo, 150);

  // Drawing the map so far would only hold up a job that is about to end.
  const regionsShown = useThrottledValue((job.seconds_left ?? 0) > 2 ? job.regions_done : 0, 2000);
  const soFar = regionsShown > 0 ? apiUrl(`/api/jobs/${job.id}/progress.nii?regions=${regionsShown}`) : undefined;
  const style = measure ? styleOf(measure, view) : SO_FAR;
  const { x, y, z } = view;
  const cursor =
    x !== undefined && y !== undefined && z !== undefined
      ? ([x, y, z] as Position)
      : (measure?.peaks[0]?.mm as Position | undefined);

  return (
    <Grid>
      <Grid.Col span={{ base: 12, md: 9 }}>
        <Stack>
          <Paper p="xs">
            <BrainViewer
              backgroundUrl={backgroundUrl(job.id)}
              overlayUrl={measure?.url ?? soFar}
              overlayStyle={style}
              cursor={cursor}
              onProbe={(probe, byUser) => {
                setProbe(probe);
                if (probe && byUser) rememberCursor(probe.mm);
              }}
              height="clamp(340px, 100vh - 400px, 720px)"
            />
            <Group justify="space-between" mt="xs" px={6} mih={24}>
              {measure && probe && <ProbeText probe={probe} unit={measure.unit} />}
              {measure && <ColourBar style={style} unit={measure.unit} />}
            </Group>
          </Paper>
          {measure?.clusters && <ClusterTable measure={measure} cursor={cursor} onChoose={moveTo} />}
          {hasPanels && cursor && (
            <SimpleGrid minColWidth={400} autoFlow="auto-fit">
              <Panels
                jobId={job.id}
                query={{
                  set_number: setNumber,
                  measure: measure?.isPerVoxel ? undefined : (measure?.of ?? measure?.name),
                  x: cursor[0],
                  y: cursor[1],
                  z: cursor[2],
                }}
                place={`at ${formatPosition(cursor)} mm`}
              />
            </SimpleGrid>
          )}
        </Stack>
      </Grid.Col>
      <Grid.Col span={{ base: 12, md: 3 }}>
        {summary && measure ? (
          <Paper>
            <Stack>
              <MapControls layers={layers} measure={measure} style={style} />
              {summary.has_geometry && (
                <MontageButton jobId={job.id} setName={set?.name ?? ""} layer={measure} style={style} />
              )}
              {!measure.clusters && <PeakTable measure={measure} onChoose={moveTo} />}
            </Stack>
          </Paper>
        ) : (
          <Text size="sm" c="dimmed">
            The map fills in as the spheres are computed. Scores at or above chance are shown, brighter where higher.
          </Text>
        )}
      </Grid.Col>
    </Grid>
  );
}

export function ProbeText({ probe, unit }: { probe: Probe; unit: string }) {
  return (
    <Text size="sm" data-testid="probe">
      <b>{Number.isNaN(probe.value) ? "No value" : formatScore(probe.value, unit)}</b> at {formatPosition(probe.mm)} mm
    </Text>
  );
}
