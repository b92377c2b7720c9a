import type { Schemas } from "../api/client";
import { counted } from "../components/format";

type Edits = Schemas["Edits"];

export interface EditEntry {
  description: string;
  undo: (edits: Edits) => Edits;
}

const MAX_LISTED_CELLS = 12;

export function omitKeys<Value>(record: Record<string, Value> = {}, keys: string[]): Record<string, Value> {
  const omitted = new Set(keys);
  return Object.fromEntries(Object.entries(record).filter(([key]) => !omitted.has(key)));
}

function withoutCells(edits: Edits, column: string, rows: string[]): Edits {
  const values = omitKeys(edits.cells[column], rows);
  const isEmpty = Object.keys(values).length === 0;
  return { ...edits, cells: isEmpty ? omitKeys(edits.cells, [column]) : { ...edits.cells, [column]: values } };
}

/** A subject's manual edits, as entries that can be undone separately. */
export function listEditEntries({ cells, excluded, conditions }: Edits): EditEntry[] {
  const renames = Object.entries(conditions).map(([imported, name]) => ({
    description: `“${imported}” renamed to “${name}”`,
    undo: (edits: Edits) => ({ ...edits, conditions: omitKeys(edits.conditions, [imported]) }),
  }));
  const changes = Object.entries(cells).flatMap(([column, values]) => {
    const rows = Object.keys(values);
    const createEntry = (description: string, entryRows: string[]) => ({
      description,
      undo: (edits: Edits) => withoutCells(edits, column, entryRows),
    });
    if (rows.length === 0) return [createEntry(`Column “${column}” added`, [])];
    if (rows.length > MAX_LISTED_CELLS) return [createEntry(`${rows.length} cells of “${column}” set`, rows)];
    return rows.map((row) => createEntry(`“${column}” of sample ${row} set to “${values[row]}”`, [row]));
  });
  const exclusions = [...Map.groupBy(Object.keys(excluded), (row) => excluded[row])].map(([reason, rows]) => ({
    description: `${counted(rows.length, "sample")} excluded: ${reason}`,
    undo: (edits: Edits) => ({ ...edits, excluded: omitKeys(edits.excluded, rows) }),
  }));
  return [...renames, ...changes, ...exclusions];
}
