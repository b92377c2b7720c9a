import { Anchor, Group, Input, NumberInput, Select, Slider, Table } from "@mantine/core";
import { useThrottledCallback } from "@mantine/hooks";
import { useState } from "react";
import { formatPosition, formatScore } from "../components/format";
import type { OverlayStyle, Position } from "../viewer/scene";
import type { Layer } from "./layers";
import { MeasureSelect } from "./MeasureSelect";
import { useView } from "./useView";

const COLOUR_MAPS = [
  { value: "warm", label: "Orange to yellow" },
  { value: "viridis", label: "Viridis" },
  { value: "plasma", label: "Plasma" },
  { value: "cividis", label: "Cividis" },
];

const decimalsOf = (measure: Layer) =>
  Math.max(0, Math.ceil(-Math.log10((measure.maximum - measure.minimum || 1) / 15)));

function roundedDown(value: number, measure: Layer): number {
  const step = 10 ** -decimalsOf(measure);
  return Number((step * Math.floor(value / step)).toFixed(decimalsOf(measure)));
}

/** At first, what lies in the upper third between chance and the peak is shown; of weights, all but the smallest. */
export function styleOf(measure: Layer, view: { colours?: string; threshold?: number }): OverlayStyle {
  const { chance, minimum, maximum } = measure;
  const ofScores = chance === null || chance >= maximum ? minimum : (chance + 2 * maximum) / 3;
  const lowestSignificant = measure.isSigned ? 0 : Math.max(minimum, Math.min(chance ?? minimum, maximum));
  const start = measure.clusters ? lowestSignificant : measure.isPerVoxel ? maximum / 4 : ofScores;
  return {
    colours: COLOUR_MAPS.find(({ value }) => value === view.colours)?.value ?? "warm",
    threshold: Math.min(view.threshold ?? roundedDown(start, measure), maximum),
    maximum,
    opacity: 1,
    negativeColours: measure.isSigned ? "winter" : undefined,
  };
}

interface Props {
  layers: Layer[];
  measure: Layer;
  style: OverlayStyle;
}

export function MapControls({ layers, measure, style }: Props) {
  const { change } = useView();
  // What is being dragged or typed. The address follows at a pace that browsers allow.
  const [draft, setDraft] = useState<number | string>();
  const apply = useThrottledCallback((threshold: number) => change({ threshold }), 150);
  const edit = (value: number | string) => {
    setDraft(value);
    if (typeof value === "number") apply(value);
  };

  return (
    <>
      <MeasureSelect measures={layers} />
      <Input.Wrapper
        label="Threshold"
        labelElement="div"
        description={`${measure.isSigned ? "Values nearer to zero" : "Lower values"} are hidden. It is not a test.`}
      >
        <Group gap="sm" wrap="nowrap" mt={4} onBlur={() => setDraft(undefined)}>
          <Slider
            thumbLabel="Threshold"
            min={roundedDown(measure.minimum, measure)}
            max={measure.maximum}
            step={10 ** -decimalsOf(measure)}
            value={typeof draft === "number" ? draft : style.threshold}
            onChange={edit}
            label={null}
            flex={1}
          />
          <NumberInput
            aria-label="Threshold value"
            value={draft ?? style.threshold}
            onChange={(value) => value !== style.threshold && edit(value)}
            decimalScale={decimalsOf(measure) + 2}
            hideControls
            size="xs"
            w={72}
          />
        </Group>
      </Input.Wrapper>
      <Select
        label="Colour map"
        data={COLOUR_MAPS}
        value={style.colours}
        onChange={(colours) => change({ colours: colours ?? undefined })}
        allowDeselect={false}
      />
    </>
  );
}

export function PeakTable({ measure, onChoose }: { measure: Layer; onChoose: (mm: Position) => void }) {
  if (measure.peaks.length === 0) return null;
  return (
    <Table aria-label="Peaks" verticalSpacing={2} horizontalSpacing={0} withRowBorders={false}>
      <Table.Thead>
        <Table.Tr>
          <Table.Th fw={500}>Peaks (x, y, z in mm)</Table.Th>
          <Table.Th fw={500} ta="right">
            Value
          </Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {measure.peaks.map(({ mm, value }) => (
          <Table.Tr key={String(mm)}>
            <Table.Td>
              <Anchor component="button" size="sm" onClick={() => onChoose(mm as Position)}>
                {formatPosition(mm)}
              </Anchor>
            </Table.Td>
            <Table.Td ta="right">{formatScore(value, measure.unit)}</Table.Td>
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
