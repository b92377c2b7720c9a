import { Button, Group, Pagination, Table, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, http, type Schemas } from "../api/client";
import { ACTIONS } from "../components/actions";
import { DeleteButton } from "../components/DeleteButton";
import { Findings, findingOf, Problem } from "../components/Findings";
import { counted, formatDate } from "../components/format";
import { Loaded } from "../components/Loaded";
import { Section } from "../components/Section";
import { useProject } from "./context";

type Trashed = Pick<Schemas["Trashed"], "kind" | "id">;

const KINDS = { job: "Job", subject: "Subject", dataset: "Dataset" };
const PAGE_SIZE = 15;

const useRestore = () =>
  useMutation({
    mutationFn({ kind, id }: Trashed) {
      if (kind === "job") return http.POST("/api/jobs/{job_id}/restore", { params: { path: { job_id: id } } });
      if (kind === "subject")
        return http.POST("/api/subjects/{subject_id}/restore", { params: { path: { subject_id: id } } });
      return http.POST("/api/datasets/{dataset_id}/restore", { params: { path: { dataset_id: id } } });
    },
  });

export function Trash() {
  const { path, canEdit, isOwner } = useProject();
  const trash = api.useQuery("get", "/api/projects/{project_id}/trash", { params: { path } });
  const restore = useRestore();
  const [wantedPage, setPage] = useState(1);
  const count = trash.data?.length ?? 0;
  const page = Math.min(wantedPage, Math.ceil(count / PAGE_SIZE));

  const rowOf = (entry: Schemas["Trashed"]) => [
    entry.name,
    KINDS[entry.kind],
    formatDate(entry.kept_until),
    canEdit && (
      <Button
        key="restore"
        size="compact-xs"
        variant="light"
        aria-label={`Restore ${entry.name}`}
        onClick={() => restore.mutate(entry)}
      >
        Restore
      </Button>
    ),
  ];

  return (
    <Section
      title="Trash"
      aside={
        isOwner &&
        count > 0 && (
          <DeleteButton
            what="all that is in the trash"
            label="Empty the trash"
            consequence={`The files of ${counted(count, "item")} are removed from the server.`}
            onDelete={() => http.DELETE("/api/projects/{project_id}/trash", { params: { path } })}
          />
        )
      }
    >
      <Problem error={restore.error} />
      <Loaded query={trash}>
        {(entries) =>
          count === 0 ? (
            <Text size="sm" c="dimmed">
              It is empty. Deleted jobs, subjects and datasets wait here before they are removed for good.
            </Text>
          ) : (
            <>
              <Table
                verticalSpacing={4}
                data={{
                  head: ["Name", "Kind", "Kept until", ACTIONS],
                  body: entries.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(rowOf),
                }}
              />
              <Pagination
                size="sm"
                total={Math.ceil(count / PAGE_SIZE)}
                value={page}
                onChange={setPage}
                hideWithOnePage
              />
            </>
          )
        }
      </Loaded>
    </Section>
  );
}

/** For one who follows an old link. */
export function InTrash({ kind, id }: Trashed) {
  const restore = useRestore();
  const message = `This ${kind} is in the trash, and will be removed for good.`;
  return (
    <>
      <Group wrap="nowrap">
        <div style={{ flex: 1 }}>
          <Findings findings={[findingOf("warning", message)]} />
        </div>
        {useProject().canEdit && <Button onClick={() => restore.mutate({ kind, id })}>Restore</Button>}
      </Group>
      <Problem error={restore.error} />
    </>
  );
}
