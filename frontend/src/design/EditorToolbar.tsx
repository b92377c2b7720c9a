import { ActionIcon, Button, Group, SegmentedControl, Stack, Text } from "@mantine/core";
import { IconArrowBackUp, IconArrowForwardUp } from "@tabler/icons-react";
import { FileAction } from "../components/FileAction";
import { Problem } from "../components/Findings";
import { TABLE_SUFFIXES } from "../upload/send";
import type { Tool } from "./designTable";
import type { DesignEditor } from "./useDesignEditor";

const TOOLS: Record<Tool, string> = { train: "Train", test: "Test", unused: "Unused", remove: "Remove fold" };
const SMALL = { variant: "default", size: "xs" };

export function EditorToolbar({ editor, isShownWhole }: { editor: DesignEditor; isShownWhole: boolean }) {
  const { transfer } = editor;
  return (
    <Stack gap={6}>
      <Group gap={6}>
        {isShownWhole && (
          <>
            <SegmentedControl
              aria-label="Paint with"
              size="xs"
              data={Object.entries(TOOLS).map(([value, label]) => ({ value, label }))}
              value={editor.tool}
              onChange={(tool) => editor.setTool(tool as Tool)}
            />
            <Button {...SMALL} onClick={editor.addFold}>
              Add fold
            </Button>
          </>
        )}
        <ActionIcon variant="default" size={30} aria-label="Undo" disabled={!editor.undo} onClick={editor.undo}>
          <IconArrowBackUp size={18} />
        </ActionIcon>
        <ActionIcon variant="default" size={30} aria-label="Redo" disabled={!editor.redo} onClick={editor.redo}>
          <IconArrowForwardUp size={18} />
        </ActionIcon>
        <Button {...SMALL} disabled={!editor.isEdited} onClick={editor.discard} mr="auto">
          Discard edits
        </Button>
        <FileAction {...SMALL} label="Design table" accept={TABLE_SUFFIXES} onFiles={([file]) => transfer.mutate(file)}>
          Import
        </FileAction>
        <Button {...SMALL} onClick={() => transfer.mutate(undefined)}>
          Export
        </Button>
      </Group>
      <Text size="xs" c="dimmed">
        {isShownWhole
          ? "Click or drag over cells. With the keyboard: arrows move, Shift extends, and Space paints."
          : "This design is too large to paint. Export it, edit it in a spreadsheet, and import it."}
      </Text>
      <Problem error={transfer.error} />
    </Stack>
  );
}
