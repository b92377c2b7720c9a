import { Box } from "@mantine/core";
import { clamp } from "@mantine/hooks";
import { type KeyboardEvent, type PointerEvent, type ReactNode, useRef, useState } from "react";
import type { Cell } from "./designTable";

interface Props {
  /** Rows and columns. */
  shape: Cell;
  onPaint: (from: Cell, to: Cell) => void;
  children: ReactNode;
}

const STEPS: Record<string, Cell> = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** Lets the user mark a rectangle of the cells in a Plotly heat map, which has no selection of its own. */
export function PaintSurface({ shape: [rows, columns], onPaint, children }: Props) {
  const surface = useRef<HTMLDivElement>(null);
  const [marked, setMarked] = useState<{ from: Cell; to: Cell; isDragged?: boolean }>();
  const matrix = () => surface.current?.querySelector('.nsewdrag[data-subplot="xy"]')?.getBoundingClientRect();
  const within = ([row, column]: Cell): Cell => [clamp(row, 0, rows - 1), clamp(column, 0, columns - 1)];

  function cellAt({ clientX, clientY }: PointerEvent): Cell {
    const { left, top, width, height } = matrix() ?? new DOMRect();
    return [Math.floor(((clientY - top) / height) * rows), Math.floor(((clientX - left) / width) * columns)];
  }

  function start(event: PointerEvent) {
    const cell = cellAt(event);
    if (event.button !== 0 || String(cell) !== String(within(cell))) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    setMarked({ from: cell, to: cell, isDragged: true });
  }

  function finish(event: PointerEvent) {
    if (marked?.isDragged) onPaint(marked.from, within(cellAt(event)));
    setMarked(undefined);
  }

  function press(event: KeyboardEvent) {
    const step = STEPS[event.key];
    if (step) {
      const to = marked ? within([marked.to[0] + step[0], marked.to[1] + step[1]]) : within([0, 0]);
      setMarked({ from: event.shiftKey && marked ? marked.from : to, to });
    } else if (event.key === " " && marked) onPaint(marked.from, marked.to);
    else return;
    event.preventDefault();
  }

  function outline() {
    const [area, own] = [matrix(), surface.current?.getBoundingClientRect()];
    if (!marked || !area || !own) return undefined;
    const first = (axis: 0 | 1) => Math.min(marked.from[axis], marked.to[axis]);
    const count = (axis: 0 | 1) => Math.abs(marked.from[axis] - marked.to[axis]) + 1;
    return {
      top: area.top - own.top + (first(0) * area.height) / rows,
      left: area.left - own.left + (first(1) * area.width) / columns,
      height: (count(0) * area.height) / rows,
      width: (count(1) * area.width) / columns,
    };
  }

  return (
    <Box
      ref={surface}
      role="application"
      aria-label="Design editor"
      tabIndex={0}
      pos="relative"
      style={{ touchAction: "none", userSelect: "none" }}
      onPointerDown={start}
      onPointerMove={(event) => marked?.isDragged && setMarked({ ...marked, to: within(cellAt(event)) })}
      onPointerUp={finish}
      onPointerCancel={() => setMarked(undefined)}
      onKeyDown={press}
      onBlur={() => setMarked(undefined)}
    >
      {children}
      {marked && (
        <Box
          pos="absolute"
          style={{ ...outline(), outline: "2px solid var(--mantine-color-text)", pointerEvents: "none" }}
        />
      )}
    </Box>
  );
}
