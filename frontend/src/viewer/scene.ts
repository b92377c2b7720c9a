/** All that the page asks of NiiVue. This module is loaded only when a brain is shown. */

import { clamp } from "@mantine/hooks";
import { cmapper, Niivue, NVImage, SHOW_RENDER, SLICE_TYPE } from "@niivue/niivue";

export type Position = [number, number, number];

export interface OverlayStyle {
  colours: string;
  /** The lowest value that is painted. */
  threshold: number;
  maximum: number;
  opacity: number;
  /** Mirrors the scale for values below zero. */
  negativeColours?: string;
}

/** The overlay's voxel under the cursor: its centre, and its value, which is NaN outside the mask. */
export interface Probe {
  mm: Position;
  value: number;
}

class VisibleNiivue extends Niivue {
  /** On a canvas that is hidden or gone, margins leave negative sizes, of which WebGL complains. */
  override drawScene() {
    return this.canvas?.clientWidth ? super.drawScene() : undefined;
  }
}

export class Scene {
  private readonly niivue = new VisibleNiivue({
    backColor: [0, 0, 0, 1],
    crosshairColor: [0.35, 0.75, 1, 0.7],
    crosshairWidth: 0.5,
    crosshairWidthUnit: "percent",
    crosshairGap: 3,
    fontColor: [0.2, 0.65, 1, 1],
    fontMinPx: 15,
    fontSizeScaling: 0.25,
    dragAndDropEnabled: false,
    isNearestInterpolation: true,
    tileMargin: 18,
    loadingText: "",
    logLevel: "error",
    multiplanarShowRender: SHOW_RENDER.NEVER,
    showAllOrientationMarkers: true,
    scrollRequiresFocus: true,
  });
  private overlay?: NVImage;

  async open(canvas: HTMLCanvasElement, background: NVImage, onMove: () => void): Promise<void> {
    await this.niivue.attachToCanvas(canvas, false);
    this.niivue.addVolume(background);
    // Of data with a single slice, the other two views would be mere lines.
    const thinAxis = background.dimsRAS?.slice(1, 4).indexOf(1) ?? -1;
    const slices = [SLICE_TYPE.SAGITTAL, SLICE_TYPE.CORONAL, SLICE_TYPE.AXIAL];
    this.niivue.setSliceType(slices[thinAxis] ?? SLICE_TYPE.MULTIPLANAR);
    this.niivue.onLocationChange = onMove;
  }

  close(): void {
    this.niivue.cleanup();
    // Browsers allow only a few WebGL contexts at a time.
    this.niivue._gl?.getExtension("WEBGL_lose_context")?.loseContext();
  }

  show(overlay: NVImage, style: OverlayStyle): void {
    overlay.colormap = style.colours;
    overlay.colormapNegative = style.negativeColours ?? "";
    overlay.opacity = style.opacity;
    // NiiVue paints only what lies above cal_min, and scores often lie exactly on a threshold.
    overlay.cal_min = style.threshold - 1e-6 * Math.max(Math.abs(style.maximum), Math.abs(style.threshold));
    overlay.cal_max = Math.max(style.maximum, style.threshold);
    if (overlay === this.overlay) {
      this.niivue.updateGLVolume();
      return;
    }
    if (this.overlay) this.niivue.removeVolume(this.overlay);
    this.niivue.addVolume(overlay);
    this.overlay = overlay;
  }

  moveTo(mm: Position): void {
    this.niivue.scene.crosshairPos = this.niivue.mm2frac(mm, 0, true);
    this.niivue.drawScene();
  }

  /** By whole voxels of the overlay: to the right, to the front and up. */
  step(by: Position): void {
    const { overlay } = this;
    const here = this.probe();
    if (!overlay?.matRAS || !here) return;
    const voxel = Array.from(overlay.mm2vox(here.mm), (index, axis) =>
      clamp(index + (by[axis] ?? 0), 0, (overlay.dimsRAS?.[axis + 1] ?? 1) - 1),
    );
    this.moveTo(Array.from(overlay.vox2mm(voxel, overlay.matRAS)) as Position);
  }

  probe(): Probe | undefined {
    const { overlay } = this;
    if (!overlay?.matRAS || !overlay.dimsRAS) return undefined;
    const cursor = this.niivue.frac2mm(this.niivue.scene.crosshairPos, 0, true);
    const voxel = Array.from(overlay.mm2vox([cursor[0], cursor[1], cursor[2]])) as Position;
    // getValue would answer with the nearest voxel at the edge.
    const isOnGrid = voxel.every((index, axis) => index >= 0 && index < (overlay.dimsRAS?.[axis + 1] ?? 0));
    const mm = Array.from(overlay.vox2mm(voxel, overlay.matRAS), (value) => Number(value.toFixed(2))) as Position;
    return { mm, value: isOnGrid ? overlay.getValue(...voxel) : Number.NaN };
  }
}

export function loadImage(url: string): Promise<NVImage> {
  // NiiVue tells the format from the name's ending.
  // It would ignore zeros by itself if most voxels are, but with a warning in the console.
  return NVImage.loadFromUrl({ url, name: new URL(url).pathname, ignoreZeroVoxels: true });
}

/** A colour map as a CSS gradient. */
export function gradientOf(colours: string, towards: "left" | "right"): string {
  const table = cmapper.colormap(colours);
  const stops = Array.from({ length: 18 }, (_, stop) => table.slice(stop * 60, stop * 60 + 3).join(" "));
  return `linear-gradient(to ${towards}, ${stops.map((stop) => `rgb(${stop})`).join(", ")})`;
}
