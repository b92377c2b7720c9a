import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../backend/decodelab_server/static",
    emptyOutDir: true,
    // NiiVue and Plotly are this large, and are loaded only where they are shown.
    chunkSizeWarningLimit: 1600,
  },
});
