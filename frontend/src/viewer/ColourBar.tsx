import { Box, Group, Text } from "@mantine/core";
import { useEffect, useState } from "react";
import { formatScore } from "../components/format";
import { loadScene } from "./BrainViewer";
import type { OverlayStyle } from "./scene";

interface Props {
  style: OverlayStyle;
  unit: string;
}

export function ColourBar({ style: { colours, negativeColours, threshold, maximum }, unit }: Props) {
  const label = (value: number) => <Text size="sm">{formatScore(value, unit)}</Text>;
  return (
    <Group gap="xs" wrap="nowrap" data-testid="colour-bar">
      {negativeColours && (
        <>
          {label(-maximum)}
          <Gradient colours={negativeColours} towards="left" width={100} />
          {label(-threshold)}
        </>
      )}
      {label(threshold)}
      <Gradient colours={colours} towards="right" width={negativeColours ? 100 : 180} />
      {label(maximum)}
    </Group>
  );
}

function Gradient({ colours, towards, width }: { colours: string; towards: "left" | "right"; width: number }) {
  const [background, setBackground] = useState<string>();
  useEffect(() => {
    loadScene().then(({ gradientOf }) => setBackground(gradientOf(colours, towards)));
  }, [colours, towards]);
  return <Box w={width} h={12} bdrs="xs" style={{ background }} />;
}
