import { Button } from "@mantine/core";
import { useState } from "react";
import type { Finding } from "../api/client";
import { Findings } from "../components/Findings";

/** The first findings of a list that may have one for each subject, and a button for the rest. */
export function FindingsSummary({ findings, limit = 3 }: { findings: Finding[]; limit?: number }) {
  const [isExpanded, setExpanded] = useState(false);
  const hiddenCount = findings.length - limit;
  return (
    <>
      <Findings findings={isExpanded ? findings : findings.slice(0, limit)} />
      {hiddenCount > 0 && (
        <Button variant="subtle" size="compact-xs" mr="auto" onClick={() => setExpanded(!isExpanded)}>
          {isExpanded ? "Hide the details" : limit ? `Show ${hiddenCount} more` : "Show what is unmatched"}
        </Button>
      )}
    </>
  );
}
