import { Box } from "@mantine/core";
import { useState } from "react";
import type { Schemas } from "../api/client";
import { FieldControl } from "./FieldControl";
import type { Field } from "./fields";
import { ImagePicker } from "./ImagePicker";
import { ModelRdms } from "./ModelRdms";
import { NamesPicker } from "./NamesPicker";
import { RdmPainter } from "./RdmPainter";

interface Props {
  field: Field;
  subject: Schemas["RecordPublic"];
  subjects: Schemas["RecordPublic"][];
  columns: Record<string, string[]>;
  /** For a list of names or patterns. */
  suggestions: string[];
  classNames: string[];
  onChange: (value: unknown) => void;
}

/** The settings of an ROI or a stage are set in below it. */
export function AnalysisControl(props: Props) {
  const isNested = props.field.path.slice(0, -1).some((key) => typeof key === "number");
  return (
    <Box
      pl={isNested ? "sm" : 0}
      style={{ borderLeft: isNested ? "2px solid var(--mantine-color-default-border)" : 0 }}
      display={props.field.control === "none" ? "none" : undefined}
    >
      {controlFor(props)}
    </Box>
  );
}

function controlFor({ field, subject, subjects, columns, suggestions, classNames, onChange }: Props) {
  if (field.upload === "rdms") return <ModelRdms field={field} onChange={onChange} />;
  switch (field.control) {
    case "rdm":
      return <RdmPainter field={field} names={classNames} onChange={onChange} />;
    case "names":
      return <NamesPicker field={field} onChange={onChange} />;
    case "image":
    case "map":
    case "images":
      return <ImagePicker field={field} subject={subject} subjects={subjects} onChange={onChange} />;
    default:
      return <FieldControl field={field} columns={columns} suggestions={suggestions} onChange={onChange} />;
  }
}

/** Of the last preview that worked: while a union is half typed there is none, but its ROIs must be on offer. */
export function useRoiNames(preview: Schemas["Preview"] | undefined): string[] {
  const [rois, setRois] = useState(preview?.rois);
  if (preview && preview.rois !== rois) setRois(preview.rois);
  return rois?.map(({ name }) => name) ?? [];
}
