import { Button, Group, Loader, Text } from "@mantine/core";
import { IconAlertTriangle, IconCheck, IconDots, IconX } from "@tabler/icons-react";
import type { Schemas } from "../api/client";
import { counted, formatDuration } from "../components/format";
import { Section } from "../components/Section";

interface Props {
  all: Schemas["RecordPublic"][];
  study?: Schemas["StudyPreview"];
  slowness: number;
  shownId: string;
  onChoose: (id: string) => void;
}

/** The odd ones come first. A click shows a subject's design. */
export function SubjectChecks({ all, study, slowness, shownId, onChoose }: Props) {
  if (!study) {
    // As large as what follows, so that “Run” does not move under the pointer.
    return (
      <Section title={counted(all.length, "subject")} aside={<Loader size="xs" aria-label="Checking the subjects" />}>
        <Group gap={6} mah={110} style={{ overflowY: "auto" }}>
          {all.map(({ id, name }) => (
            <Button key={id} size="compact-xs" leftSection={<IconDots size={12} />} disabled>
              {name}
            </Button>
          ))}
        </Group>
      </Section>
    );
  }
  const { subjects, expected_seconds } = study;
  const failing = subjects.filter(({ has_errors }) => has_errors).length;
  const odd = subjects.filter(({ has_errors, is_odd }) => is_odd && !has_errors).length;
  const cause = subjects[0]?.findings.find(({ severity }) => severity === "error");
  const remarks = [failing > 0 && `${failing} would fail.`, odd > 0 && `${odd} unlike the others.`].filter(Boolean);
  const aside = (
    <Text size="sm" c={failing > 0 ? "red" : "dimmed"}>
      {remarks.join(" ") || "All have the same design."} Expected time for all:{" "}
      {formatDuration(expected_seconds * slowness)}.
    </Text>
  );
  return (
    <Section title={counted(subjects.length, "subject")} aside={aside}>
      <Group gap={6} mah={110} style={{ overflowY: "auto" }}>
        {subjects.map(({ subject, has_errors, is_odd, findings, n_samples, n_folds }) => {
          const [Icon, color] = has_errors
            ? [IconX, "red"]
            : is_odd
              ? [IconAlertTriangle, "orange"]
              : [IconCheck, "gray"];
          return (
            <Button
              key={subject.id}
              size="compact-xs"
              color={color}
              variant={subject.id === shownId ? "filled" : "light"}
              leftSection={<Icon size={12} />}
              title={findings[0]?.message ?? `${counted(n_samples, "sample")} in ${counted(n_folds, "fold")}`}
              onClick={() => onChoose(subject.id)}
            >
              {subject.name}
            </Button>
          );
        })}
      </Group>
      {cause && (
        <Text size="sm" c="red">
          {subjects[0]?.subject.name}: {cause.message} {cause.remedy}
        </Text>
      )}
    </Section>
  );
}
