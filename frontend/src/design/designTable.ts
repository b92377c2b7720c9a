/** A design as the list of folds that the setting `design.table` holds. */

import type { Schemas } from "../api/client";
import type { Figure } from "../components/Plot";

export type Fold = Schemas["TableFold"];
export type Tool = "train" | "test" | "unused" | "remove";

/** A row and a column of the matrix. */
export type Cell = [number, number];

interface Meta {
  samples: number[];
  folds: Pick<Fold, "set" | "reference">[];
  n_folds: number;
}

export const metaOf = (figure: Figure) => figure.layout.meta as Meta;

export function foldsOf(figure: Figure): Fold[] {
  const { samples, folds } = metaOf(figure);
  // Plotly sends the matrix row by row, as bytes in base 64.
  const roles = atob((figure.data[0] as { z: { bdata: string } }).z.bdata);
  const having = (role: number, column: number) =>
    samples.filter((_, row) => roles.charCodeAt(row * folds.length + column) & role);
  return folds.map((fold, column) => ({ ...fold, train: having(1, column), test: having(2, column) }));
}

/** The tool applied to the rectangle between two cells. `samples` says which sample each row is. */
export function edited(folds: Fold[], samples: number[], tool: Tool, from: Cell, to: Cell): Fold[] {
  const isBetween = (index: number, axis: 0 | 1) => (index - from[axis]) * (index - to[axis]) <= 0;
  if (tool === "remove") {
    const rest = folds.filter((_, column) => !isBetween(column, 1));
    return rest.length > 0 ? rest : [emptyLike(folds[0])];
  }
  const painted = new Set(samples.filter((_, row) => isBetween(row, 0)));
  const side = (role: Tool, before: number[]) =>
    [...before.filter((sample) => !painted.has(sample)), ...(role === tool ? painted : [])].sort((a, b) => a - b);
  return folds.map((fold, column) =>
    isBetween(column, 1) ? { ...fold, train: side("train", fold.train), test: side("test", fold.test) } : fold,
  );
}

export const emptyLike = (fold?: Fold): Fold => ({ set: "", reference: false, ...fold, train: [], test: [] });
