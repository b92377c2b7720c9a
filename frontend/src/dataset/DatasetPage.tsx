import { Button, Group, Modal, Stack, Title } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconArrowRight } from "@tabler/icons-react";
import { getRouteApi, useNavigate } from "@tanstack/react-router";
import { answer, http, type Schemas } from "../api/client";
import { DeleteButton } from "../components/DeleteButton";
import { Findings, Problem } from "../components/Findings";
import { counted } from "../components/format";
import { Loaded } from "../components/Loaded";
import { ButtonLink } from "../components/links";
import { PageHeader, RenameButton } from "../components/PageHeader";
import { Section } from "../components/Section";
import { InProject, useProject } from "../projects/context";
import { InTrash } from "../projects/Trash";
import { UploadZone } from "../upload/UploadZone";
import { useUploadTask } from "../upload/useUploadTask";
import { SpaceSection } from "./SpaceSection";
import { SubjectTable } from "./SubjectTable";
import { SubjectView } from "./SubjectView";
import { useSubject } from "./useSubject";

const route = getRouteApi("/datasets/$datasetId");

export function DatasetPage() {
  const query = useSubject(route.useParams().datasetId, route.useSearch().subject);
  return (
    <Loaded query={query}>
      {(loaded) => (
        <InProject id={loaded.dataset.project_id}>
          <Dataset key={loaded.dataset.id} {...loaded} />
        </InProject>
      )}
    </Loaded>
  );
}

function Dataset({ dataset, subject }: { dataset: Schemas["DatasetDetail"]; subject: Schemas["SubjectDetail"] }) {
  const navigate = useNavigate();
  const [isAdding, { open, close }] = useDisclosure();
  const reimport = useUploadTask(`import again ${dataset.id}`);
  const params = { path: { dataset_id: dataset.id } };
  const subjectRequest = { params: { path: { subject_id: subject.id } } };
  const canEdit = useProject().canEdit && !dataset.trashed_at;
  const hasSeveral = dataset.subjects.length > 1;

  return (
    <Stack>
      <PageHeader
        title={dataset.name}
        subtitle={`${dataset.source} · ${hasSeveral ? counted(dataset.n_subjects, "subject") : counted(subject.n_samples, "sample")}`}
        help="data"
        simulated={dataset.simulated}
        onRename={canEdit && ((name) => http.PATCH("/api/datasets/{dataset_id}", { params, body: { name } }))}
      >
        {canEdit && (
          <>
            <DeleteButton
              what="this dataset"
              toTrash
              consequence="Its subjects and uploaded files go with it. A dataset that still has jobs is kept."
              onDelete={() => http.DELETE("/api/datasets/{dataset_id}", { params }).then(() => navigate({ to: "/" }))}
            />
            {!dataset.simulated && (
              <>
                <Button
                  variant="default"
                  title="Read all subjects with other options, such as t values, into a new dataset"
                  loading={reimport.task?.isPending}
                  onClick={() =>
                    reimport.start(() => answer(http.POST("/api/subjects/{subject_id}/import-again", subjectRequest)))
                  }
                >
                  Import again
                </Button>
                <Button variant="default" onClick={open}>
                  Add subjects
                </Button>
              </>
            )}
            <ButtonLink
              to={dataset.holds === "maps" ? "/datasets/$datasetId/group" : "/datasets/$datasetId/analyse"}
              params={{ datasetId: dataset.id }}
              search={hasSeveral ? { subject: subject.id } : {}}
              rightSection={<IconArrowRight size={18} />}
            >
              {dataset.holds === "maps" ? "Group test" : "New analysis"}
            </ButtonLink>
          </>
        )}
      </PageHeader>
      {dataset.trashed_at && <InTrash kind="dataset" id={dataset.id} />}
      <Problem error={reimport.task?.error} />
      <Findings findings={[...(reimport.task?.upload?.findings ?? []), ...dataset.findings]} />
      {hasSeveral && (
        <Section title="Subjects">
          <SubjectTable dataset={dataset} shownId={subject.id} />
        </Section>
      )}
      <Group gap="xs">
        <Title order={2} size="1.25rem" style={{ overflowWrap: "anywhere" }}>
          Subject {subject.name}
        </Title>
        {canEdit && (
          <RenameButton
            name={subject.name}
            label="Change the subject name"
            description="Joined tables are matched to the new name. Stored results keep the old one."
            onRename={(name) => http.PATCH("/api/subjects/{subject_id}", { ...subjectRequest, body: { name } })}
          />
        )}
        {canEdit && hasSeveral && (
          <Group ml="auto">
            <DeleteButton
              toTrash
              what={subject.name}
              size={30}
              consequence="Its patterns and edits go with it. A subject that still has jobs is kept."
              onDelete={() => http.DELETE("/api/subjects/{subject_id}", subjectRequest)}
            />
          </Group>
        )}
      </Group>
      <SubjectView key={subject.id} datasetId={dataset.id} subject={subject} />
      {subject.has_geometry && <SpaceSection dataset={dataset} subject={subject} />}
      <Modal opened={isAdding} onClose={close} title="Add subjects" size="xl">
        <Stack>
          <UploadZone addsTo={dataset.id} onImported={close} />
        </Stack>
      </Modal>
    </Stack>
  );
}
