import type { ButtonProps } from "@mantine/core";
import type { Schemas } from "../api/client";
import { type Draft, draftOf, saveDraft } from "../builder/draft";
import { ButtonLink } from "../components/links";

interface Props extends Omit<ButtonProps, "style"> {
  job: Schemas["JobDetail"];
  edit: (draft: Draft) => Draft;
}

/** Opens the builder with a job's settings, and a change made to them. */
export function EditLink({ job, edit, ...button }: Props) {
  return (
    <ButtonLink
      to="/datasets/$datasetId/analyse"
      params={{ datasetId: job.dataset.id }}
      search={{ from: job.id, subject: job.subject?.id }}
      onClick={() => saveDraft(job.id, edit(draftOf(job.analysis, job.kind === "study")))}
      {...button}
    />
  );
}
