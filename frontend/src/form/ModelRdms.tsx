import { Stack } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { answer, http } from "../api/client";
import { FileAction } from "../components/FileAction";
import { Problem } from "../components/Findings";
import { rawBody, TABLE_SUFFIXES } from "../upload/send";
import { FieldControl } from "./FieldControl";
import type { Field, Settings } from "./fields";

const read = (file: File) =>
  answer(http.POST("/api/model-rdms", { params: { query: { name: file.name } }, ...rawBody(file) }));

/** Adds an empty model, or all those in some files. An upload replaces the model of its name. */
export function ModelRdms({ field, onChange }: { field: Field; onChange: (models: unknown) => void }) {
  const upload = useMutation({
    mutationFn: async (files: File[]) => (await Promise.all(files.map(read))).flat(),
    onSuccess: (added) => {
      const kept = (field.value as Settings[]).filter((model) => !added.some(({ name }) => name === model.name));
      onChange([...kept, ...added]);
    },
  });
  return (
    <Stack gap="xs">
      <FieldControl field={field} columns={{}} onChange={onChange}>
        <FileAction
          label={`${field.label}: file`}
          accept={`${TABLE_SUFFIXES},.mat`}
          multiple
          size="xs"
          onFiles={upload.mutate}
          loading={upload.isPending}
        >
          Upload a table or MAT file
        </FileAction>
      </FieldControl>
      <Problem error={upload.error} />
    </Stack>
  );
}
