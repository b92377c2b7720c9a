import { Alert, Group, Stack, Text } from "@mantine/core";
import { IconAlertCircle, IconAlertTriangle, IconInfoCircle } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { type Finding, Refusal } from "../api/client";

const LOOKS = {
  error: { color: "red", icon: <IconAlertCircle aria-label="Error" /> },
  warning: { color: "orange", icon: <IconAlertTriangle aria-label="Warning" /> },
  note: { color: "sea", icon: <IconInfoCircle aria-label="Note" /> },
};

interface Props {
  findings: Finding[];
  /** Called with a finding that concerns particular cells while the pointer or the focus is on it. */
  onPointAt?: (finding: Finding | undefined) => void;
  /** What can be done about a finding here. */
  actionsFor?: (finding: Finding) => ReactNode;
}

export function Findings({ findings, onPointAt, actionsFor }: Props) {
  if (findings.length === 0) return null;
  return (
    <Stack gap="xs">
      {findings.map((finding) => (
        <Alert
          key={finding.message}
          {...LOOKS[finding.severity]}
          {...(finding.is_acknowledged && { color: "gray" })}
          role={finding.severity === "error" ? "alert" : "status"}
          py="xs"
          {...(onPointAt &&
            finding.folds.length > 0 && {
              tabIndex: 0,
              onMouseEnter: () => onPointAt(finding),
              onFocus: () => onPointAt(finding),
              onMouseLeave: () => onPointAt(undefined),
              onBlur: () => onPointAt(undefined),
            })}
        >
          <Text size="sm" style={{ overflowWrap: "anywhere" }}>
            <Text span inherit fw={finding.remedy ? 600 : undefined}>
              {finding.message}
            </Text>{" "}
            {finding.is_acknowledged ? "Acknowledged, as the report will say." : finding.remedy}
          </Text>
          <Actions>{actionsFor?.(finding)}</Actions>
        </Alert>
      ))}
    </Stack>
  );
}

function Actions({ children }: { children: ReactNode }) {
  return children ? (
    <Group gap="xs" mt={6}>
      {children}
    </Group>
  ) : null;
}

/** Whatever a request or a view threw; nothing if that is nothing. */
export function Problem({ error }: { error: unknown }) {
  if (!error) return null;
  if (error instanceof Refusal) return <Findings findings={error.findings} />;
  const message = error instanceof Error ? error.message : String(error);
  return <Findings findings={[findingOf("error", message)]} />;
}

/** One that the page itself makes. */
export function findingOf(severity: Finding["severity"], message: string): Finding {
  return { severity, code: "", message, remedy: "", samples: [], folds: [], columns: [], is_acknowledged: false };
}
