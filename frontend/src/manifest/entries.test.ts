import { expect, test } from "vitest";
import { describeCorrection, type Entry, groupByRun } from "./entries";

const makeEntry = (file: string, role: Entry["role"], runs: number[], entities = {}): Entry => ({
  file,
  role,
  runs,
  entities,
  reason: "",
  is_corrected: false,
  file_count: 1,
});

test("groups files by run, with shared files first and the source's own numbers", () => {
  const groups = groupByRun([
    makeEntry("b.tsv", "events", [10], { session: "2", run: "1" }),
    makeEntry("b.nii", "series", [10], { session: "2", run: "1" }),
    makeEntry("a.nii", "series", [2], { session: "1", run: "2" }),
    makeEntry("bold.json", "sidecar", [2, 10]),
    makeEntry("notes.txt", "unused", []),
  ]);
  expect(groups.map(({ label, detail, roles }) => [label, detail, roles.map(([role]) => role)])).toEqual([
    ["All runs", "", ["sidecar"]],
    ["Run 2", "session 1", ["series"]],
    ["Run 10", "session 2, run 1", ["series", "events"]],
  ]);
});

test("groups by the entities of the paths while no run is assigned", () => {
  const groups = groupByRun([makeEntry("run1.nii", "series", [], { run: "1" }), makeEntry("log.csv", "events", [])]);
  expect(groups.map(({ label }) => label)).toEqual(["No run", "Run 1"]);
});

test("describes run 0 and a removed session", () => {
  expect(describeCorrection({ role: "events", session: "", run: 0 })).toBe("events, session none, run 0");
});
