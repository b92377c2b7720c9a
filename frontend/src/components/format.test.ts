import { expect, test } from "vitest";
import { formatDuration, formatPosition, formatScore } from "./format";

test.each([
  [0.2, "a few seconds"],
  [13, "about 15 seconds"],
  [59, "about 1 minute"],
  [600, "about 10 minutes"],
  [7300, "about 2 hours"],
])("%d seconds are %s", (seconds, words) => expect(formatDuration(seconds)).toBe(words));

test("numbers lose float32's noise and have a real minus sign, but no negative zero", () => {
  expect(formatScore(Math.fround(95.83333), "%")).toBe("95.83%");
  expect(formatScore(-1.5, "")).toBe("−1.5");
  expect(formatPosition([-0.01, 12, -7.25])).toBe("0, 12, −7.3");
});
