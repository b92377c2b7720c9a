import { expect, test } from "vitest";
import type { Finding } from "../api/client";
import { labelOptions } from "./optionLabels";

test("replaces known keys with labels, and leaves other brackets", () => {
  const remedy = "Give it (estimation.tr_seconds), in seconds (s), or use the manifest (files).";
  const [labelled] = labelOptions([{ remedy } as Finding], new Map([["estimation.tr_seconds", "Repetition time"]]));
  expect(labelled?.remedy).toBe("Give it (“Repetition time”), in seconds (s), or use the manifest.");
});
