/** How a form stands beside what its settings would give. */

import { Accordion, Grid, Group, Paper, Stack, Text } from "@mantine/core";
import { type ReactNode, useId } from "react";
import { HelpLink } from "../manual/HelpLink";
import type { Topic } from "../manual/topics";

export function BesidePreview({ form, children }: { form: ReactNode; children: ReactNode }) {
  return (
    <Grid align="flex-start">
      <Grid.Col span={{ base: 12, md: 4.5, xl: 4 }}>{form}</Grid.Col>
      <Grid.Col span={{ base: 12, md: 7.5, xl: 8 }} pos="sticky" top={64}>
        <Stack>{children}</Stack>
      </Grid.Col>
    </Grid>
  );
}

interface PanelProps {
  basics: ReactNode;
  isLocked?: boolean;
  /** Each is `Folded`. */
  children: ReactNode;
}

export function FormPanel({ basics, isLocked, children }: PanelProps) {
  return (
    <Paper component="section" aria-label="Settings" p={0} inert={isLocked} opacity={isLocked ? 0.6 : 1}>
      <Stack p="md">{basics}</Stack>
      <Accordion multiple styles={{ item: { borderBottom: 0, borderTop: "1px solid var(--item-border-color)" } }}>
        {children}
      </Accordion>
    </Paper>
  );
}

interface FoldedProps {
  title: string;
  isAdvanced?: boolean;
  topics?: Topic[];
  children: ReactNode;
}

export function Folded({ title, isAdvanced, topics = [], children }: FoldedProps) {
  return (
    <Accordion.Item value={useId()}>
      <Accordion.Control fz="sm" styles={{ label: { paddingBlock: isAdvanced ? 8 : undefined } }}>
        {isAdvanced && (
          <Text span inherit c="dimmed">
            Advanced:{" "}
          </Text>
        )}
        {title}
      </Accordion.Control>
      <Accordion.Panel>
        <Stack>
          {children}
          {topics.length > 0 && (
            <Group gap="0 var(--mantine-spacing-xs)" fz="xs" c="dimmed">
              In the manual:
              {topics.map((topic) => (
                <HelpLink key={topic} topic={topic} />
              ))}
            </Group>
          )}
        </Stack>
      </Accordion.Panel>
    </Accordion.Item>
  );
}
