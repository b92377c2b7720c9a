import { Checkbox, Group, MultiSelect, Select, Stack } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { answer, http, type Schemas } from "../api/client";
import { FileAction } from "../components/FileAction";
import { Problem } from "../components/Findings";
import { counted, formatDate } from "../components/format";
import { type Field, imageOf } from "./fields";
import { imagesAmong, subjectNamedIn } from "./imageFiles";
import { useInputImages } from "./queries";

type Subject = Schemas["RecordPublic"];
type BySubject = Record<string, string>;

interface Props {
  field: Field;
  subject: Subject;
  subjects: Subject[];
  onChange: (ids: string | string[] | BySubject | undefined) => void;
}

const SUFFIXES = ".nii,.gz,.hdr,.img,.mgz,.mgh,.HEAD,.BRIK,.voi,.msk,.vmp";

/** An image of labels, a map, or several maps. Among subjects, an image is its subject's own until said otherwise. */
export function ImagePicker({
  field: { control, label, help, value, isOptional },
  subject,
  subjects,
  onChange,
}: Props) {
  const isLabels = control === "image";
  const isList = control === "images";
  const isBySubject = !isList && subjects.length > 1 && typeof value !== "string";
  const chosen = isList ? undefined : imageOf(value, subject.name);
  const { data: images = [], error } = useInputImages();

  const bind = (changes: [name: string, id: string | undefined][]) => {
    const entries = [...new Map([...Object.entries((value ?? {}) as BySubject), ...changes])].filter(([, id]) => id);
    onChange(entries.length > 0 ? (Object.fromEntries(entries) as BySubject) : undefined);
  };

  const add = useMutation({
    async mutationFn(files: File[]) {
      const groups = imagesAmong(files);
      const added: [name: string, id: string][] = [];
      for (const [group, owner] of ownersOf(groups, subject, isBySubject ? subjects : [], isList)) {
        added.push([owner.name, (await send(group, owner.id, isLabels)).id]);
      }
      return added;
    },
    onSuccess: (added) => (isBySubject ? bind(added) : onChange(isList ? added.map(([, id]) => id) : added[0]?.[1])),
  });

  const data = images
    .filter(({ n_rois }) => n_rois > 0 || !isLabels)
    .map((image) => ({ value: image.id, label: labelOf(image, images, isLabels) }));
  const shared = {
    label: isBySubject ? `${label} of ${subject.name}` : label,
    description: help,
    placeholder: data.length > 0 ? "Choose one" : "None yet",
    data,
    disabled: data.length === 0,
    flex: 1,
    miw: 0,
  };

  return (
    <Stack gap={6}>
      <Group gap="xs" align="flex-end" wrap="nowrap">
        {isList ? (
          <MultiSelect {...shared} value={(value ?? []) as string[]} onChange={onChange} />
        ) : (
          <Select
            {...shared}
            value={chosen ?? null}
            onChange={(id) => (isBySubject ? bind([[subject.name, id ?? undefined]]) : onChange(id ?? undefined))}
            allowDeselect={isOptional}
            clearable={isOptional}
          />
        )}
        <FileAction label={`${label}: file`} accept={SUFFIXES} multiple onFiles={add.mutate} loading={add.isPending}>
          Upload
        </FileAction>
      </Group>
      {!isList && subjects.length > 1 && (
        <Checkbox
          size="xs"
          label="The same for all subjects, who are in one space"
          description={
            isBySubject &&
            `${subjects.filter(({ name }) => imageOf(value, name)).length} of ${subjects.length} have their own. Upload several at once, with the subjects’ names in theirs.`
          }
          checked={!isBySubject}
          disabled={!chosen}
          onChange={() => chosen && onChange(isBySubject ? chosen : { [subject.name]: chosen })}
        />
      )}
      <Problem error={add.error ?? error} />
    </Stack>
  );
}

function ownersOf(groups: File[][], subject: Subject, subjects: Subject[], isList: boolean): [File[], Subject][] {
  if (isList) return groups.map((group) => [group, subject]);
  const unnamed = groups.length === 1 ? subject : [];
  const owners = groups.flatMap(([file]) => subjectNamedIn(file?.name ?? "", subjects) ?? unnamed);
  if (new Set(owners).size < groups.length) {
    throw new Error(`Choose one image${subjects.length > 0 ? ", or one for each subject with its name in it" : ""}.`);
  }
  return groups.map((group, at) => [group, owners[at] as Subject]);
}

function send(files: File[], subjectId: string, isLabels: boolean) {
  const form = new FormData();
  for (const file of files) form.append("files", file);
  return answer(
    http.POST("/api/subjects/{subject_id}/input-images", {
      params: { path: { subject_id: subjectId }, query: { as_labels: isLabels } },
      body: { files: [] },
      bodySerializer: () => form,
    }),
  );
}

function labelOf(image: Schemas["ImagePublic"], all: Schemas["ImagePublic"][], isLabels: boolean): string {
  const hasNamesake = all.some(({ id, name }) => name === image.name && id !== image.id);
  const details = [isLabels && counted(image.n_rois, "ROI"), hasNamesake && formatDate(image.created_at)].filter(
    Boolean,
  );
  return details.length > 0 ? `${image.name} (${details.join("; ")})` : image.name;
}
