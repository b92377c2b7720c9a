import { Anchor, Badge, Loader, Table } from "@mantine/core";
import type { Schemas } from "../api/client";
import { counted } from "../components/format";
import { Section } from "../components/Section";

type Summary = Schemas["SubjectPreview"];

interface Props {
  names: string[];
  /** Undefined while the subjects are being checked. */
  summaries?: Summary[];
  selected: string;
  onSelect: (name: string) => void;
}

const MAX_HEIGHT = 220;

function describeStatus({ findings, needs_choice }: Summary) {
  if (needs_choice) return { color: "red", children: "Needs a choice" };
  if (findings.some(({ severity }) => severity === "error")) return { color: "red", children: "Will be left out" };
  return findings.length > 0
    ? { color: "orange", children: counted(findings.length, "warning") }
    : { children: "Ready" };
}

/** Every subject of an upload, of which one is shown in full. */
export function SubjectOverview({ names, summaries, selected, onSelect }: Props) {
  const summaryByName = new Map(summaries?.map((summary) => [summary.name, summary]));
  return (
    <Section
      title={counted(names.length, "subject")}
      aside={!summaries && <Loader size="xs" aria-label="Checking all subjects" />}
    >
      <Table.ScrollContainer minWidth={0} maxHeight={MAX_HEIGHT} type="native" tabIndex={0}>
        <Table
          verticalSpacing={3}
          stickyHeader
          data={{
            head: ["Subject", "Runs", "Samples", "Status"],
            body: names.map((name) => {
              const summary = summaryByName.get(name);
              return [
                <Anchor
                  key="name"
                  component="button"
                  size="sm"
                  fw={name === selected ? 700 : undefined}
                  aria-current={name === selected}
                  onClick={() => onSelect(name)}
                >
                  {name}
                </Anchor>,
                summary?.n_runs || "",
                summary?.n_samples || "",
                summary && <Badge key="status" size="sm" variant="light" {...describeStatus(summary)} />,
              ];
            }),
          }}
        />
      </Table.ScrollContainer>
    </Section>
  );
}
