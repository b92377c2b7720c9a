import {
  Box,
  Button,
  Group,
  Image,
  Input,
  LoadingOverlay,
  Modal,
  NumberInput,
  SegmentedControl,
  Stack,
  Text,
} from "@mantine/core";
import { useDebouncedValue, useDisclosure } from "@mantine/hooks";
import { IconDownload, IconPhoto } from "@tabler/icons-react";
import { useState } from "react";
import { apiUrl } from "../api/login";
import type { OverlayStyle } from "../viewer/scene";
import type { Layer } from "./layers";

interface Props {
  jobId: string;
  setName: string;
  layer: Layer;
  style: OverlayStyle;
}

const PLANES = ["Axial", "Coronal", "Sagittal"].map((label) => ({ label, value: label.toLowerCase() }));

/** The map as it is shown, in slices for a paper. */
export function MontageButton({ jobId, setName, layer, style: { threshold, colours } }: Props) {
  const [isOpen, { open, close }] = useDisclosure();
  const [plane, setPlane] = useState("axial");
  const [typed, setTyped] = useState<number | string>(12);
  const [drawn, setDrawn] = useState<string>();
  const [slices] = useDebouncedValue(Number(typed) || 12, 300);
  const map = {
    set: setName,
    measure: layer.of ?? layer.name,
    volume: layer.volume ?? 0,
    significant: !!layer.clusters,
  };
  const url = (format: string) => {
    const choices = Object.entries({ ...map, threshold, colours, plane, slices, format });
    return apiUrl(
      `/api/jobs/${jobId}/montage?${new URLSearchParams(choices.map(([key, value]) => [key, String(value)]))}`,
    );
  };
  return (
    <>
      <Button variant="default" leftSection={<IconPhoto size={18} />} onClick={open}>
        Slices for a paper
      </Button>
      <Modal opened={isOpen} onClose={close} title="Slices for a paper" size={900}>
        <Stack>
          <Group align="flex-end">
            <Input.Wrapper label="Plane" labelElement="div">
              <SegmentedControl aria-label="Plane" data={PLANES} value={plane} onChange={setPlane} fullWidth />
            </Input.Wrapper>
            <NumberInput
              label="Most slices"
              value={typed}
              onChange={setTyped}
              min={1}
              max={48}
              clampBehavior="strict"
              allowDecimal={false}
              w={110}
              mr="auto"
            />
            {["svg", "png"].map((format) => (
              <Button key={format} component="a" href={url(format)} download leftSection={<IconDownload size={18} />}>
                {format.toUpperCase()}
              </Button>
            ))}
          </Group>
          <Box pos="relative" mih={160}>
            <LoadingOverlay visible={drawn !== url("png")} />
            <Image
              src={url("png")}
              alt={`Slices: ${layer.label}`}
              onLoad={() => setDrawn(url("png"))}
              onError={() => setDrawn(url("png"))}
            />
          </Box>
          <Text size="xs" c="dimmed">
            With the viewer’s threshold and colours, through the levels that have something to show. It is 180 mm wide,
            at 300 dots an inch.
          </Text>
        </Stack>
      </Modal>
    </>
  );
}
