import { Badge, Group, ScrollArea, Stack, Text } from "@mantine/core";
import type { Schemas } from "../api/client";

export function RoiSizes({ rois }: { rois: Schemas["RoiSize"][] }) {
  const analysed = rois.filter((roi) => roi.is_analysed);
  if (analysed.length === 0) return null;
  return (
    <Stack gap={4}>
      <Text size="xs" c="dimmed">
        Voxels of each ROI within the data’s mask
      </Text>
      <ScrollArea.Autosize mah={76} type="auto" viewportProps={{ tabIndex: 0 }}>
        <Group gap={4} role="list" aria-label="ROI sizes">
          {analysed.map(({ name, label, n_voxels }) => (
            <Badge key={name} role="listitem" color={n_voxels ? "gray" : "orange"} fw={500}>
              {label}: <b>{n_voxels.toLocaleString("en")}</b>
            </Badge>
          ))}
        </Group>
      </ScrollArea.Autosize>
    </Stack>
  );
}
