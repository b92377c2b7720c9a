import { Pagination, Table } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Schemas } from "../api/client";

interface Props {
  samples: Schemas["SubjectDetail"]["samples"];
  /** In place of a cell's text. */
  cell?: (row: number, column: string, text: string) => ReactNode;
  /** Stands first in each row. */
  action?: (row: number) => ReactNode;
}

const SAMPLES_PER_PAGE = 10;
/** The columns that say where a sample came from. They stand last, as paths are long. */
export const ORIGIN = ["file", "volume"];

export function SampleTable({ samples, cell, action }: Props) {
  const [requestedPage, setPage] = useState(1);
  const nPages = Math.ceil(samples.length / SAMPLES_PER_PAGE);
  const page = Math.min(requestedPage, nPages);
  const start = (page - 1) * SAMPLES_PER_PAGE;
  const columns = Object.keys(samples[0] ?? {}).sort((a, b) => ORIGIN.indexOf(a) - ORIGIN.indexOf(b));
  const body = samples.slice(start, start + SAMPLES_PER_PAGE).map((sample, offset) => {
    const row = start + offset;
    const cells = columns.map((column) => cell?.(row, column, String(sample[column])) ?? sample[column]);
    return [...(action ? [action(row)] : []), row, ...cells];
  });
  return (
    <>
      <Table.ScrollContainer minWidth={0} type="native" tabIndex={0}>
        <Table
          verticalSpacing={cell ? 1 : 4}
          style={{ whiteSpace: "nowrap" }}
          data={{ head: [...(action ? ["Use"] : []), "#", ...columns], body }}
        />
      </Table.ScrollContainer>
      <Pagination size="sm" total={nPages} value={page} onChange={setPage} withControls={false} hideWithOnePage />
    </>
  );
}
