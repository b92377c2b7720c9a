import { SimpleGrid, Text } from "@mantine/core";
import type { Schemas } from "../api/client";
import { Plot } from "../components/Plot";

export function ModelFigures({ panels }: { panels: Schemas["Panel"][] }) {
  if (panels.length === 0) return null;
  return (
    <SimpleGrid minColWidth={230} autoFlow="auto-fill">
      {panels.map(({ title, help, figure }) => (
        <div key={`${title} ${help}`} style={{ minWidth: 0, gridColumn: help ? "span 2" : undefined }}>
          <Text size="sm" fw={600} truncate>
            {help ? title : `Model: ${title}`}
          </Text>
          <Text size="xs" c="dimmed">
            {help}
          </Text>
          <Plot figure={figure} label={title} />
        </div>
      ))}
    </SimpleGrid>
  );
}
