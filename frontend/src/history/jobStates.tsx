import { Badge } from "@mantine/core";
import type { Schemas } from "../api/client";
import { counted } from "../components/format";

type Job = Schemas["JobPublic"];

export const JOB_STATES = [
  { value: "queued", label: "Queued", color: "gray" },
  { value: "running", label: "Running", color: "sea" },
  { value: "done", label: "Done", color: "teal" },
  { value: "failed", label: "Failed", color: "red" },
  { value: "cancelled", label: "Cancelled", color: "gray" },
] as const;

export const isUnfinished = (job: Job) => job.state === "queued" || job.state === "running";

export const percentDone = (job: Job) => Math.floor((100 * job.regions_done) / job.n_regions);

/** Its dataset, and which of several subjects it is of. */
export function dataOf({ dataset, kind, subject, n_regions }: Job): string {
  if (kind === "study") return `${dataset.name}, each of ${counted(n_regions, "subject")}`;
  if (kind === "group" || dataset.n_subjects === 1) return dataset.name;
  return `${dataset.name}, ${subject?.name ?? "subjects pooled"}`;
}

export function StateBadge({ job }: { job: Job }) {
  const look = JOB_STATES.find((state) => state.value === job.state);
  return (
    <Badge color={look?.color}>
      {look?.label} {job.state === "running" && `${percentDone(job)}%`}
    </Badge>
  );
}
