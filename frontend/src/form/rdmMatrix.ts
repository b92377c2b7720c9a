/** A model RDM's distances, found by the names of their conditions. */

import type { Schemas } from "../api/client";

export type Matrix = Schemas["Matrix"];
/** Null leaves a pair out. */
export type Distance = number | null;

/** With rows for all `names`. A new condition starts as different from every other. */
export function covering(matrix: Matrix | undefined, names: string[]): Matrix {
  const known = matrix?.conditions ?? [];
  const conditions = [...known, ...names.filter((name) => rowOf(known, name) < 0)];
  const distances = conditions.map((_, row) =>
    conditions.map((_, column) => {
      const own = matrix?.distances[row]?.[column];
      return own === undefined ? Number(row !== column) : own;
    }),
  );
  return { conditions, distances };
}

/** As the server matches them: letter case counts only where it tells two conditions apart. */
export function rowOf(conditions: string[], name: string): number {
  const exact = conditions.indexOf(name);
  return exact >= 0 ? exact : conditions.findIndex((each) => each.toLowerCase() === name.toLowerCase());
}

export function painted({ conditions, distances }: Matrix, first: number, second: number, value: Distance): Matrix {
  const rows = distances.map((cells, row) =>
    row === first ? cells.with(second, value) : row === second ? cells.with(first, value) : cells,
  );
  return { conditions, distances: rows };
}
