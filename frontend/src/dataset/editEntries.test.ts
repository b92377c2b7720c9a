import { expect, test } from "vitest";
import { listEditEntries } from "./editEntries";

const edits = {
  cells: { condition: { 0: "B", 1: "A" }, rt: { 3: "0.5" } },
  excluded: { 4: "Asleep", 5: "Asleep", 7: "Moved" },
  conditions: {},
};

test("undoing one entry leaves all other edits", () => {
  const [firstCell, , onlyCell, asleep] = listEditEntries(edits).map(({ undo }) => undo(edits));
  expect(firstCell).toEqual({ ...edits, cells: { condition: { 1: "A" }, rt: { 3: "0.5" } } });
  expect(onlyCell).toEqual({ ...edits, cells: { condition: edits.cells.condition } });
  expect(asleep).toEqual({ ...edits, excluded: { 7: "Moved" } });
});

test("undoing every entry leaves no edit", () => {
  const remaining = listEditEntries(edits).reduce((current, { undo }) => undo(current), edits);
  expect(remaining).toEqual({ cells: {}, excluded: {}, conditions: {} });
});
