import { Group, Paper, type PaperProps, Stack, Title } from "@mantine/core";
import type { ReactNode } from "react";

interface Props extends PaperProps {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}

export function Section({ title, aside, children, ...paper }: Props) {
  return (
    <Paper component="section" aria-label={title} miw={0} {...paper}>
      <Stack gap="sm">
        <Group justify="space-between">
          <Title order={2}>{title}</Title>
          {aside}
        </Group>
        {children}
      </Stack>
    </Paper>
  );
}
