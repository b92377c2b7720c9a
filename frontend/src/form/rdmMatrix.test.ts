import { expect, test } from "vitest";
import { covering, painted } from "./rdmMatrix";

test("a matrix keeps its values by name when conditions are added", () => {
  const matrix = painted(covering(undefined, ["Face", "house"]), 0, 1, null);
  expect(covering(matrix, ["cat", "house", "face"])).toEqual({
    conditions: ["Face", "house", "cat"],
    distances: [
      [0, null, 1],
      [null, 0, 1],
      [1, 1, 0],
    ],
  });
});
