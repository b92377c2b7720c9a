import { Text } from "@mantine/core";
import type { Schemas } from "../api/client";

const MOST_NAMES = 12;

export function LeftOutList({ regressors }: { regressors: Schemas["OmittedRegressor"][] }) {
  return [...Map.groupBy(regressors, (regressor) => regressor.reason)].map(([reason, group]) => {
    const names = [...new Set(group.map((regressor) => regressor.name))];
    return (
      <div key={reason}>
        <Text size="sm" fw={500}>
          As {reason} ({group.length})
        </Text>
        <Text size="sm" c="dimmed">
          {names.slice(0, MOST_NAMES).join(", ")}
          {names.length > MOST_NAMES && ` and ${names.length - MOST_NAMES} more`}
        </Text>
      </div>
    );
  });
}
