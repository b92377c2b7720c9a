import { Button } from "@mantine/core";
import type { Finding } from "../api/client";
import { withAcknowledged, withControls, withCrossnobis } from "./advice";
import type { Draft } from "./draft";

interface Props {
  finding: Finding;
  draft: Draft;
  onChange: (draft: Draft) => void;
}

/** A warning that a setting acknowledges is taken back with that setting. */
export const hasActions = ({ offer, severity, is_acknowledged, code }: Finding, draft: Draft) =>
  is_acknowledged ? draft.acknowledged.includes(code) : !!offer || severity === "warning";

export function FindingActions({ finding, draft, onChange }: Props) {
  const { offer, columns, severity, is_acknowledged } = finding;
  const addControls = () => onChange({ ...draft, settings: withControls(draft.settings, columns) });
  return (
    <>
      {offer === "crossnobis" && !is_acknowledged && (
        <Button size="compact-sm" variant="default" onClick={() => onChange(withCrossnobis(draft))}>
          Use crossnobis
        </Button>
      )}
      {offer === "controls" && !is_acknowledged && (
        <Button size="compact-sm" variant="default" onClick={addControls}>
          Add the controls
        </Button>
      )}
      {severity === "warning" && (
        <Button size="compact-sm" variant="default" onClick={() => onChange(withAcknowledged(draft, finding))}>
          {is_acknowledged ? "Take back" : "Acknowledge"}
        </Button>
      )}
    </>
  );
}
