import { Select } from "@mantine/core";
import type { Schemas } from "../api/client";
import { useView } from "./useView";

export function RegionSelect({ summary }: { summary: Schemas["Summary"] }) {
  const { region, change } = useView(summary);
  const { regions, region_labels: labels } = summary;
  if (regions.length < 2) return null;
  return (
    <Select
      label="Region in detail"
      data={regions.map((name, row) => ({ value: name, label: labels[row] ?? name }))}
      value={regions[region]}
      onChange={(name) => change({ region: name ?? undefined })}
      allowDeselect={false}
      maw={320}
    />
  );
}
