import { Group, NumberInput, Select, SimpleGrid, Stack, Table, Text } from "@mantine/core";
import { useState } from "react";
import type { Schemas } from "../api/client";
import { formatScore } from "../components/format";
import { Section } from "../components/Section";
import { backgroundUrl, type Layer, layersOf } from "../job/layers";
import { styleOf } from "../job/MapControls";
import { ProbeText } from "../job/MapResult";
import { BrainViewer } from "../viewer/BrainViewer";
import { ColourBar } from "../viewer/ColourBar";
import type { OverlayStyle, Position, Probe } from "../viewer/scene";

export interface Compared {
  job: Schemas["JobDetail"];
  summary: Schemas["Summary"];
}

/** Of each job's overall result. */
export function ComparedResults({ both }: { both: [Compared, Compared] }) {
  return (
    <>
      <Scores both={both} />
      <LinkedMaps both={both} />
    </>
  );
}

function Scores({ both }: { both: Compared[] }) {
  const regions = [...new Set(both.flatMap(({ summary }) => summary.region_labels))];
  const columns = both.flatMap(({ summary: { sets, region_labels } }, side) =>
    (region_labels.length > 0 ? (sets[0]?.measures ?? []) : []).map(({ label, scores, unit }) => ({
      head: `${side === 0 ? "Left" : "Right"}: ${label}`,
      cell: (region: string) =>
        region_labels.includes(region) ? formatScore(scores[region_labels.indexOf(region)], unit) : "–",
    })),
  );
  if (columns.length === 0) return null;
  const body = regions.map((region) => [region, ...columns.map(({ cell }) => cell(region))]);
  return (
    <Section title="Scores">
      <Table.ScrollContainer minWidth={0} maxHeight={420} type="native">
        <Table stickyHeader verticalSpacing={4} data={{ head: ["Region", ...columns.map(({ head }) => head)], body }} />
      </Table.ScrollContainer>
    </Section>
  );
}

/** One cursor; and one colour scale, where both have the measure. */
function LinkedMaps({ both }: { both: Compared[] }) {
  const layers = both.map(({ job, summary }) => layersOf(job.id, summary, 0));
  const common = layers[0]?.filter(({ name }) => layers[1]?.some((other) => other.name === name)) ?? [];
  const [wanted, setWanted] = useState<string | null>();
  const [typed, setTyped] = useState<number | string>();
  const [moved, setCursor] = useState<Position>();
  const name = wanted ?? common[0]?.name;
  const shown = layers.flatMap((own) => own.find((layer) => layer.name === name) ?? own[0] ?? []);
  const [first, second] = shown;
  if (!first || !second) return null;

  const threshold = typed === "" || Number.isNaN(Number(typed)) ? undefined : Number(typed);
  const together = {
    ...first,
    minimum: Math.min(first.minimum, second.minimum),
    maximum: Math.max(first.maximum, second.maximum),
  };
  const styleFor = (layer: Layer) => (name ? styleOf(together, { threshold }) : styleOf(layer, {}));
  const cursor = moved ?? (first.peaks[0]?.mm as Position | undefined);

  return (
    <Section
      title="Maps"
      aside={
        name && (
          <Group gap="xs">
            <Select
              aria-label="Measure"
              size="xs"
              data={common.map(({ name, label }) => ({ value: name, label }))}
              value={name}
              onChange={(name) => {
                setWanted(name);
                setTyped(undefined);
              }}
              allowDeselect={false}
            />
            <Text size="sm">Threshold</Text>
            <NumberInput
              aria-label="Threshold"
              size="xs"
              w={80}
              hideControls
              value={typed ?? styleFor(first).threshold}
              onChange={setTyped}
            />
          </Group>
        )
      }
    >
      <SimpleGrid cols={2}>
        {shown.map((layer, side) => (
          <Side
            key={["left", "right"][side]}
            background={both[side] ? backgroundUrl(both[side].job.id) : ""}
            layer={layer}
            style={styleFor(layer)}
            cursor={cursor}
            onMove={setCursor}
          />
        ))}
      </SimpleGrid>
    </Section>
  );
}

interface SideProps {
  background: string;
  layer: Layer;
  style: OverlayStyle;
  cursor?: Position;
  onMove: (position: Position) => void;
}

function Side({ background, layer, style, cursor, onMove }: SideProps) {
  const [probe, setProbe] = useState<Probe>();
  return (
    <Stack gap={6} miw={0}>
      <BrainViewer
        backgroundUrl={background}
        overlayUrl={layer.url}
        overlayStyle={style}
        cursor={cursor}
        height={300}
        onProbe={(probe, byUser) => {
          setProbe(probe);
          if (probe && byUser) onMove(probe.mm);
        }}
      />
      <Group justify="space-between">
        {probe && <ProbeText probe={probe} unit={layer.unit} />}
        <ColourBar style={style} unit={layer.unit} />
      </Group>
    </Stack>
  );
}
