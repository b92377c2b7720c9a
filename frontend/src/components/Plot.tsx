import { Box, Menu, useComputedColorScheme } from "@mantine/core";
import { useElementSize, useMergedRef } from "@mantine/hooks";
import type { Data, DownloadImgopts } from "plotly.js";
import { useEffect, useRef } from "react";
import type { Schemas } from "../api/client";
import { SaveMenu } from "./SaveMenu";

export type Figure = Schemas["Figure"];

export const loadPlotly = async () => (await import("plotly.js-cartesian-dist-min")).default;

// Without `showSendToCloud`, Plotly offers to upload the figure to its own servers.
const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false };

// At the width of two columns of a journal, a PNG has over 300 dots an inch.
const PRINT = { width: 680, png: 4, svg: 1 };

/** Black on white, whatever the page's colours. */
async function save(figure: Figure, filename: string, format: "svg" | "png") {
  const { data, layout } = structuredClone(figure);
  const font = { family: "Arial, sans-serif", color: "#1f2328", size: 12 };
  const options = { format, filename, width: PRINT.width, height: Number(layout.height), scale: PRINT[format] };
  await (await loadPlotly()).downloadImage(
    { data: data as Data[], layout: { ...layout, font } },
    options as DownloadImgopts,
  );
}

/** A figure from the server, in the page's colours. */
export function Plot({ figure, label, canSave = true }: { figure: Figure; label: string; canSave?: boolean }) {
  const plot = useRef<HTMLDivElement>(null);
  const { ref, width } = useElementSize();
  const isDark = useComputedColorScheme() === "dark";

  useEffect(() => {
    const element = plot.current;
    if (!element || width === 0) return;
    // Plotly writes into what it is given.
    const { data, layout } = structuredClone(figure);
    const font = { family: getComputedStyle(element).fontFamily, color: isDark ? "#c9c9c9" : "#30363d", size: 12 };
    const hoverlabel = { bgcolor: isDark ? "#2e2e2e" : "white", bordercolor: "#8b949e", font, align: "left" as const };
    const colours = { paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)" };
    loadPlotly().then((plotly) =>
      plotly.react(element, data as Data[], { ...layout, ...colours, width, font, hoverlabel }, CONFIG),
    );
  }, [figure, width, isDark]);

  return (
    <Box pos="relative">
      <div
        ref={useMergedRef(ref, plot)}
        role="img"
        aria-label={label}
        style={{ height: Number(figure.layout.height), overflow: "hidden" }}
      />
      {canSave && (
        <Box pos="absolute" right={-8} bottom={-8}>
          <SaveMenu what={label}>
            <Menu.Item onClick={() => save(figure, label, "svg")}>SVG, to edit or print</Menu.Item>
            <Menu.Item onClick={() => save(figure, label, "png")}>PNG, at print resolution</Menu.Item>
          </SaveMenu>
        </Box>
      )}
    </Box>
  );
}
