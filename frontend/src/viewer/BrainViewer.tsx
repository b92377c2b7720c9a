import { Box, Center, Loader } from "@mantine/core";
import type { NVImage } from "@niivue/niivue";
import { type KeyboardEvent, useEffect, useEffectEvent, useRef, useState } from "react";
import { apiUrl } from "../api/login";
import { Problem } from "../components/Findings";
import classes from "./BrainViewer.module.css";
import type { OverlayStyle, Position, Probe, Scene } from "./scene";

export const loadScene = () => import("./scene");

export const backgroundOf = (subjectId: string) => apiUrl(`/api/subjects/${subjectId}/images/background.nii.gz`);

interface Props {
  backgroundUrl: string;
  overlayUrl?: string;
  overlayStyle: OverlayStyle;
  cursor?: Position;
  /** `byUser` is false where the cursor was only placed, or the overlay has changed under it. */
  onProbe?: (probe: Probe | undefined, byUser: boolean) => void;
  height: number | string;
}

const STEPS: Record<string, Position> = {
  ArrowRight: [1, 0, 0],
  ArrowLeft: [-1, 0, 0],
  ArrowUp: [0, 1, 0],
  ArrowDown: [0, -1, 0],
  PageUp: [0, 0, 1],
  PageDown: [0, 0, -1],
};

const CANVAS = {
  tabIndex: 0,
  role: "application",
  ariaLabel: "Brain slices. The arrow keys, Page Up and Page Down move the cursor.",
};

export function BrainViewer({ backgroundUrl, overlayUrl, overlayStyle, cursor, onProbe, height }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const [scene, setScene] = useState<Scene>();
  const [loaded, setLoaded] = useState<{ url: string; image: NVImage }>();
  const [error, setError] = useState<Error>();
  // Until a new overlay has arrived, the old one keeps its own scale, and its values are not reported.
  const overlay = loaded?.url === overlayUrl ? loaded?.image : undefined;
  const report = useEffectEvent((byUser: boolean) => onProbe?.(overlay && scene?.probe(), byUser));

  useEffect(() => {
    // A canvas of its own each time, since closing a scene gives up the canvas's WebGL context.
    const canvas = Object.assign(document.createElement("canvas"), CANVAS);
    frame.current?.append(canvas);
    const opening = loadScene().then(async ({ loadImage, Scene }) => {
      const background = await loadImage(backgroundUrl);
      if (!canvas.isConnected) return undefined;
      const opened = new Scene();
      await opened.open(canvas, background, () => report(true));
      if (canvas.isConnected) setScene(opened);
      return opened;
    });
    opening.catch(
      () => canvas.isConnected && setError(new Error("The brain cannot be shown. Is WebGL 2 switched on?")),
    );
    return () => {
      canvas.remove();
      opening.then(
        (opened) => opened?.close(),
        () => {},
      );
    };
  }, [backgroundUrl]);

  useEffect(() => {
    if (!overlayUrl) return;
    let isWanted = true;
    loadScene()
      .then(({ loadImage }) => loadImage(overlayUrl))
      .then(
        (image) => isWanted && setLoaded({ url: overlayUrl, image }),
        () => isWanted && setError(new Error("The map could not be loaded. Reload the page to try again.")),
      );
    return () => {
      isWanted = false;
    };
  }, [overlayUrl]);

  const { colours, threshold, maximum, opacity, negativeColours } = overlayStyle;
  useEffect(() => {
    if (overlay) scene?.show(overlay, { colours, threshold, maximum, opacity, negativeColours });
  }, [scene, overlay, colours, threshold, maximum, opacity, negativeColours]);

  const [x, y, z] = cursor ?? [];
  useEffect(() => {
    const target = [x, y, z] as Position;
    // The cursor stays where the user put it within a voxel.
    if (scene && overlay && x !== undefined && String(scene.probe()?.mm) !== String(target)) scene.moveTo(target);
    report(false);
  }, [scene, overlay, x, y, z]);

  function press(event: KeyboardEvent) {
    const step = STEPS[event.key];
    if (!step || !scene || !overlay) return;
    event.preventDefault();
    scene.step(step);
    onProbe?.(scene.probe(), true);
  }

  return (
    <>
      <Problem error={error} />
      <Box
        pos="relative"
        h={height}
        bg="black"
        bdrs="md"
        className={classes.frame}
        aria-busy={!scene || !overlay}
        data-testid="viewer"
      >
        <Box ref={frame} pos="absolute" inset={0} onKeyDown={press} />
        {!scene && !error && (
          <Center pos="absolute" inset={0}>
            <Loader size="sm" color="gray" aria-label="Loading" />
          </Center>
        )}
      </Box>
    </>
  );
}
