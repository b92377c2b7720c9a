import { ActionIcon, Button, CopyButton, Textarea, Tooltip } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconCheck, IconCopy, IconFileText, IconLink, IconNote } from "@tabler/icons-react";
import { useLocation, useNavigate } from "@tanstack/react-router";
import { http, type Schemas } from "../api/client";
import { apiUrl } from "../api/login";
import { DeleteButton } from "../components/DeleteButton";
import { FormModal } from "../components/FormModal";
import { formatDate } from "../components/format";
import { ButtonLink, TextLink } from "../components/links";
import { PageHeader } from "../components/PageHeader";
import { dataOf } from "../history/jobStates";
import { StarButton } from "../history/StarButton";
import { useProject } from "../projects/context";
import { DownloadButton } from "./DownloadButton";

export function JobHeader({ job }: { job: Schemas["JobDetail"] }) {
  const navigate = useNavigate();
  const canEdit = useProject().canEdit && !job.trashed_at;
  const [isNoting, { open, close }] = useDisclosure();
  const params = { path: { job_id: job.id } };
  const change = (body: Schemas["JobChange"]) => http.PATCH("/api/jobs/{job_id}", { params, body });
  const tested = (job.analysis.scores as Schemas["Source"] | undefined)?.path;
  const studyId = tested === job.dataset.id ? undefined : (tested ?? job.study_id);
  const ofDataset = { datasetId: job.dataset.id };
  return (
    <PageHeader
      title={job.name}
      simulated={job.dataset.simulated}
      onRename={canEdit && ((name) => change({ name }))}
      subtitle={
        <>
          <TextLink to="/datasets/$datasetId" params={ofDataset} search={{ subject: job.subject?.id }} inherit>
            {dataOf(job)}
          </TextLink>{" "}
          {studyId && (
            <>
              ·{" "}
              <TextLink to="/jobs/$jobId" params={{ jobId: studyId }} inherit>
                Back to the study
              </TextLink>{" "}
            </>
          )}
          · {formatDate(job.created_at)}
          {job.person.username && ` · ${job.person.name}`}
          {canEdit && job.dataset.holds !== "maps" && (
            <>
              {" "}
              ·{" "}
              <TextLink
                to="/datasets/$datasetId/analyse"
                params={ofDataset}
                search={{ subject: job.subject?.id }}
                inherit
              >
                New analysis
              </TextLink>
            </>
          )}
        </>
      }
    >
      {!job.trashed_at && !job.study_id && <StarButton job={job} />}
      {job.person.username && <CopyLink />}
      {canEdit && (
        <>
          <Tooltip label="Notes">
            <ActionIcon variant="default" size={36} aria-label="Edit the notes" onClick={open}>
              <IconNote size={18} />
            </ActionIcon>
          </Tooltip>
          <FormModal
            title="Notes on this job"
            action="Save"
            opened={isNoting}
            onDone={close}
            onSubmit={(field) => change({ notes: field("notes").trim() })}
          >
            <Textarea
              name="notes"
              label="Notes"
              description="All members see them, and the history’s search finds them."
              defaultValue={job.notes}
              maxLength={10_000}
              rows={6}
              data-autofocus
            />
          </FormModal>
          {!job.study_id && (
            <DeleteButton
              what="this job"
              toTrash
              consequence="Its settings, maps and tables go with it. The dataset stays."
              onDelete={() => http.DELETE("/api/jobs/{job_id}", { params }).then(() => navigate({ to: "/jobs" }))}
            />
          )}
          <ButtonLink
            to={job.kind === "group" ? "/datasets/$datasetId/group" : "/datasets/$datasetId/analyse"}
            params={ofDataset}
            search={{ from: job.id, subject: job.subject?.id }}
            variant="default"
            leftSection={<IconCopy size={18} />}
          >
            Clone and edit
          </ButtonLink>
        </>
      )}
      {job.state === "done" && (
        <Button
          component="a"
          href={apiUrl(`/api/jobs/${job.id}/report.html`)}
          download
          variant="default"
          leftSection={<IconFileText size={18} />}
        >
          Report
        </Button>
      )}
      {job.state === "done" && <DownloadButton jobId={job.id} />}
    </PageHeader>
  );
}

function CopyLink() {
  const address = location.origin + useLocation().href;
  return (
    <CopyButton value={address}>
      {({ copied, copy }) => (
        <Tooltip label={copied ? "Copied. The project’s members can open it." : "Copy a link to this view"}>
          <ActionIcon variant="default" size={36} aria-label="Copy a link" onClick={copy}>
            {copied ? <IconCheck size={18} /> : <IconLink size={18} />}
          </ActionIcon>
        </Tooltip>
      )}
    </CopyButton>
  );
}
