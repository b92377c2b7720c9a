import { Button, Checkbox, Group, Input, Modal, NumberInput, ScrollArea, Stack, Text } from "@mantine/core";
import { type CSSProperties, useState } from "react";
import { counted, formatNumber } from "../components/format";
import type { Field } from "./fields";
import classes from "./RdmPainter.module.css";
import { covering, type Distance, type Matrix, painted, rowOf } from "./rdmMatrix";

interface Props {
  field: Field;
  /** The chosen conditions. */
  names: string[];
  onChange: (matrix: Matrix) => void;
}

const MOST_NUMBERED = 16;

export function RdmPainter({ field, names, onChange }: Props) {
  const matrix = field.value as Matrix | undefined;
  const [isOpen, setOpen] = useState(false);
  return (
    <Input.Wrapper label={field.label} description={field.help} labelElement="div">
      <Group justify="space-between" mt={5}>
        <Text size="sm" c={matrix ? undefined : "dimmed"}>
          {matrix ? `Between ${counted(matrix.conditions.length, "condition")}` : "None yet"}
        </Text>
        <Button variant="default" size="xs" disabled={names.length < 2} onClick={() => setOpen(true)}>
          Paint
        </Button>
      </Group>
      <Modal opened={isOpen} onClose={() => setOpen(false)} title="Paint a model RDM" size="auto">
        <Canvas
          start={covering(matrix, names)}
          names={names}
          onSave={(saved) => {
            onChange(saved);
            setOpen(false);
          }}
        />
      </Modal>
    </Input.Wrapper>
  );
}

function Canvas({ start, names, onSave }: { start: Matrix; names: string[]; onSave: (matrix: Matrix) => void }) {
  const [matrix, setMatrix] = useState(start);
  const [typed, setTyped] = useState<number | string>(0);
  const [leavesOut, setLeavesOut] = useState(false);
  const rows = names.map((name) => ({ name, at: rowOf(matrix.conditions, name) }));
  const largest = matrix.distances.flat().reduce<number>((most, value) => Math.max(most, value ?? 0), 0);
  const paint = (first: number, second: number) =>
    setMatrix((current) => painted(current, first, second, leavesOut ? null : Number(typed) || 0));

  return (
    <Stack>
      <Text size="sm" c="dimmed" maw={460}>
        Click or drag to give pairs the distance below. 0 means that the model cannot tell them apart.
      </Text>
      <Group align="flex-end">
        <NumberInput
          label="Distance to paint"
          value={typed}
          onChange={setTyped}
          disabled={leavesOut}
          allowedDecimalSeparators={[".", ","]}
          w={140}
        />
        <Checkbox
          label="Leave the pair out"
          checked={leavesOut}
          onChange={(event) => setLeavesOut(event.target.checked)}
          mb={8}
        />
      </Group>
      <ScrollArea.Autosize mah="62vh" maw="85vw">
        <table
          className={classes.grid}
          style={{ "--cell": `${names.length > MOST_NUMBERED ? 14 : 32}px` } as CSSProperties}
        >
          <thead>
            <tr>
              <td />
              {names.map((name) => (
                <th key={name} scope="col">
                  <span>{name}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={row.name}>
                <th scope="row">
                  <span>{row.name}</span>
                </th>
                {rows.map((column) => {
                  const value = matrix.distances[row.at]?.[column.at] ?? null;
                  const text = value === null ? "×" : formatNumber(value);
                  return (
                    <td key={column.name}>
                      {row !== column && (
                        <button
                          type="button"
                          title={`${row.name} and ${column.name}: ${value ?? "left out"}`}
                          aria-label={`${row.name} and ${column.name}: ${value ?? "left out"}`}
                          style={shade(value, largest)}
                          onClick={() => paint(row.at, column.at)}
                          onPointerDown={() => paint(row.at, column.at)}
                          onPointerEnter={({ buttons }) => buttons === 1 && paint(row.at, column.at)}
                        >
                          {(names.length <= MOST_NUMBERED || value === null) && text}
                        </button>
                      )}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </ScrollArea.Autosize>
      <Button onClick={() => onSave(matrix)} ml="auto">
        Save
      </Button>
    </Stack>
  );
}

function shade(value: Distance, largest: number): CSSProperties {
  if (value === null) return { background: "transparent" };
  const share = Math.max(0, value / (largest || 1));
  return { background: `color-mix(in srgb, #b20a1c ${100 * share}%, white)`, color: share > 0.55 ? "white" : "black" };
}
