import { useComputedColorScheme } from "@mantine/core";
import { type ReactNode, useMemo, useState } from "react";
import type { Finding, Schemas } from "../api/client";
import { Findings } from "../components/Findings";
import { type Figure, Plot } from "../components/Plot";
import { type Cell, metaOf } from "./designTable";
import { ModelFigures } from "./ModelFigures";
import { PaintSurface } from "./PaintSurface";

interface Props {
  preview: Schemas["Preview"];
  /** Makes the cells editable. */
  onPaint?: (shown: Figure, from: Cell, to: Cell) => void;
  actionsFor?: (finding: Finding) => ReactNode;
  /** Stands below the findings. */
  children?: ReactNode;
}

/** The design matrix and its findings. The cells of an error stand out, or those of the finding pointed at. */
export function DesignView({ preview: { design, findings, models }, onPaint, actionsFor, children }: Props) {
  const [pointedAt, setPointedAt] = useState<Finding>();
  const isDark = useComputedColorScheme() === "dark";
  const finding =
    findings.find((finding) => finding === pointedAt) ??
    findings.find(({ severity, folds }) => !onPaint && severity === "error" && folds.length > 0);
  const figure = useMemo(() => (finding ? veiledExcept(finding, design, isDark) : design), [finding, design, isDark]);
  const plot = <Plot figure={figure} label="Design matrix: samples by folds" canSave={!onPaint} />;
  const { samples, folds } = metaOf(design);
  return (
    <>
      {/* Findings come and go with each stroke, and must not move the cells under the pointer. */}
      {onPaint && (
        <PaintSurface shape={[samples.length, folds.length]} onPaint={(from, to) => onPaint(design, from, to)}>
          {plot}
        </PaintSurface>
      )}
      <Findings findings={findings} onPointAt={setPointedAt} actionsFor={actionsFor} />
      {children}
      {!onPaint && <ModelFigures panels={models} />}
      {!onPaint && plot}
    </>
  );
}

function veiledExcept(finding: Finding, design: Figure, isDark: boolean): Figure {
  const { x, y } = design.data[0] as { x: string[]; y: string[] };
  const [samples, folds] = [new Set(finding.samples), new Set(finding.folds)];
  const colour = isDark ? "#242424" : "#ffffff";
  const veil = {
    type: "heatmap",
    name: "veil",
    x,
    y,
    z: metaOf(design).samples.map((row) => x.map((_, fold) => (samples.has(row) && folds.has(fold) ? null : 1))),
    colorscale: [0, 1].map((stop) => [stop, colour]),
    opacity: 0.75,
    showscale: false,
    hoverinfo: "skip",
  };
  return { ...design, data: [...design.data, veil] };
}
