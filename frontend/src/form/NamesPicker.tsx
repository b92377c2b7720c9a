import { CloseButton, Group, Input, Stack, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { answer, http } from "../api/client";
import { FileAction } from "../components/FileAction";
import { Problem } from "../components/Findings";
import { counted } from "../components/format";
import { rawBody, TABLE_SUFFIXES } from "../upload/send";
import type { Field } from "./fields";

type Names = Record<string, string>;

const LABEL_TABLE_SUFFIXES = `${TABLE_SUFFIXES},.xml,.lut,.label,.ctab,.ctbl`;

export function NamesPicker({ field, onChange }: { field: Field; onChange: (names: Names | undefined) => void }) {
  const names = Object.values((field.value ?? {}) as Names);
  const read = useMutation({
    mutationFn: (file: File) =>
      answer(http.POST("/api/label-names", { params: { query: { name: file.name } }, ...rawBody(file) })),
    onSuccess: onChange,
  });
  return (
    <Stack gap="xs">
      <Input.Wrapper label={field.label} description={field.help} labelElement="div">
        <Group gap="xs" mt={5} wrap="nowrap">
          <Text size="sm" c={names.length > 0 ? undefined : "dimmed"} flex={1} truncate>
            {names.length > 0
              ? `${counted(names.length, "name")}: ${names.slice(0, 9).join(", ")}`
              : "None: ROIs go by number"}
          </Text>
          {names.length > 0 && <CloseButton aria-label="Remove the names" onClick={() => onChange(undefined)} />}
          <FileAction
            label={`${field.label}: file`}
            accept={LABEL_TABLE_SUFFIXES}
            onFiles={([file]) => read.mutate(file)}
            loading={read.isPending}
          >
            Upload
          </FileAction>
        </Group>
      </Input.Wrapper>
      <Problem error={read.error} />
    </Stack>
  );
}
