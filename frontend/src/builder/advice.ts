/** What the one-click answers to findings and results do to a draft. */

import type { Finding } from "../api/client";
import type { Settings } from "../form/fields";
import { type Draft, withQuestion } from "./draft";

/** The same conditions, regions and folds. A permutation test suits distances too. */
export function withCrossnobis(draft: Draft): Draft {
  const { test, similarity } = draft.settings as Record<string, Settings | undefined>;
  const settings = {
    ...withQuestion(draft, "distances").settings,
    similarity: { ...similarity, distance: "crossnobis" },
    test: test?.kind === "permutation" ? test : undefined,
    controls: similarity && draft.question === "distances" ? draft.settings.controls : undefined,
  };
  return { ...draft, question: "distances", settings };
}

export const withPermutationTest = (draft: Draft): Draft => ({
  ...draft,
  settings: { ...draft.settings, test: { kind: "permutation" } },
});

export function withControls(settings: Settings, columns: string[]): Settings {
  const { confounds = [] } = (settings.controls ?? {}) as { confounds?: string[] };
  return { ...settings, controls: { confounds: [...new Set([...confounds, ...columns])] } };
}

export function withAcknowledged(draft: Draft, { code, is_acknowledged }: Finding): Draft {
  const others = draft.acknowledged.filter((each) => each !== code);
  return { ...draft, acknowledged: is_acknowledged ? others : [...others, code] };
}
