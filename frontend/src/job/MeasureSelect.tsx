import { Select, Text } from "@mantine/core";
import type { Layer } from "./layers";
import { useView } from "./useView";

export function MeasureSelect({ measures }: { measures: Pick<Layer, "name" | "label" | "help" | "chance">[] }) {
  const { chosenAmong, change } = useView();
  const measure = chosenAmong(measures);
  return (
    <div>
      {measures.length > 1 ? (
        <Select
          label="Measure"
          data={measures.map(({ name, label }) => ({ value: name, label }))}
          value={measure?.name}
          onChange={(name) => change({ measure: name ?? undefined, threshold: undefined })}
          allowDeselect={false}
          maw={320}
          mb={4}
        />
      ) : (
        <Text size="sm" fw={500}>
          {measure?.label}
        </Text>
      )}
      <Text size="xs" c="dimmed">
        {measure?.help}
      </Text>
    </div>
  );
}
