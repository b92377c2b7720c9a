import { type CSSVariablesResolver, createTheme } from "@mantine/core";

export const theme = createTheme({
  respectReducedMotion: true,
  fontFamily: '"Inter Variable", system-ui, sans-serif',
  primaryColor: "sea",
  primaryShade: 7,
  colors: {
    sea: ["#e8f4fc", "#d3e7f6", "#a6cee9", "#76b4de", "#4f9ed4", "#3690ce", "#1f7fc0", "#0b6aa8", "#075d95", "#004e80"],
  },
  defaultRadius: "md",
  cursorType: "pointer",
  headings: {
    fontFamily: "inherit",
    fontWeight: "600",
    sizes: { h1: { fontSize: "1.5rem" }, h2: { fontSize: "1rem" } },
  },
  components: {
    Paper: { defaultProps: { withBorder: true, p: "md" } },
    Modal: { defaultProps: { centered: true, closeButtonProps: { "aria-label": "Close" } } },
    // As a `header` it would be a second banner of the page.
    ModalHeader: { defaultProps: { component: "div" } },
    Badge: { defaultProps: { variant: "light", tt: "none" } },
  },
});

/** Mantine's own dimmed and coloured text is too faint to read at small sizes, and its dark alerts are loud. */
export const cssVariables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-dimmed": "#5c6670",
    "--mantine-color-teal-light-color": "#066649",
    "--mantine-color-orange-light-color": "#9c3608",
    "--mantine-color-red-light-color": "#a61e1e",
    "--mantine-color-red-text": "#c92a2a",
    "--mantine-color-red-filled": "#c92a2a",
    "--page-background": "#f6f8fa",
  },
  dark: {
    "--mantine-color-dimmed": "#a6a7ab",
    "--mantine-color-red-light": "#452121",
    "--mantine-color-orange-light": "#432c17",
    "--page-background": "#1c1c1e",
  },
});
