import { Anchor, NumberInput, Progress, Select, Table, Text } from "@mantine/core";
import { useState } from "react";
import { api, http, type Schemas } from "../api/client";
import { Problem } from "../components/Findings";
import { FormModal } from "../components/FormModal";
import { formatBytes } from "../components/format";
import { Section } from "../components/Section";

type Project = Schemas["ProjectUse"];

export function Disk({ status: { projects, disk_bytes, usable_bytes } }: { status: Schemas["Status"] }) {
  const people = api.useQuery("get", "/api/people").data ?? [];
  const setQuota = api.useMutation("put", "/api/admin/projects/{project_id}/quota");
  const [orphan, setOrphan] = useState<Project>();
  const used = 100 * (1 - usable_bytes / disk_bytes);

  const rowOf = (project: Project) => [
    project.name,
    <>
      {project.owners.join(", ")}{" "}
      {people.length > 1 && (
        <Anchor
          component="button"
          size="xs"
          ml="xs"
          aria-label={`Add an owner to ${project.name}`}
          onClick={() => setOrphan(project)}
        >
          Add
        </Anchor>
      )}
    </>,
    formatBytes(project.size_bytes),
    <NumberInput
      key={`${project.id} ${project.quota_gb}`}
      aria-label={`Quota of ${project.name}`}
      size="xs"
      w={110}
      placeholder="None"
      defaultValue={project.quota_gb ?? ""}
      allowedDecimalSeparators={[".", ","]}
      allowNegative={false}
      hideControls
      onKeyDown={({ key, currentTarget }) => key === "Enter" && currentTarget.blur()}
      onBlur={({ target: { value } }) => {
        const quota_gb = value === "" ? null : Number(value);
        if (quota_gb !== project.quota_gb)
          setQuota.mutate({ params: { path: { project_id: project.id } }, body: { quota_gb } });
      }}
    />,
  ];

  return (
    <Section
      title="Disk"
      aside={
        <Text size="sm">
          {formatBytes(usable_bytes)} of {formatBytes(disk_bytes)} free
        </Text>
      }
    >
      <Progress value={used} color={used > 90 ? "red" : undefined} aria-label="Disk in use" />
      <Problem error={setQuota.error} />
      <Table
        verticalSpacing={4}
        data={{ head: ["Project", "Owners", "Size", "Quota (GB)"], body: projects.map(rowOf) }}
      />
      <FormModal
        title={`Another owner for “${orphan?.name ?? ""}”`}
        action="Add"
        opened={!!orphan}
        onDone={() => setOrphan(undefined)}
        onSubmit={(field) =>
          http.PUT("/api/admin/projects/{project_id}/owners/{person_id}", {
            params: { path: { project_id: orphan?.id ?? "", person_id: field("person") } },
          })
        }
      >
        <Select
          name="person"
          label="Person"
          description="They will see all of its data. This is for projects whose owners have left."
          data={people.map(({ id, name }) => ({ value: id, label: name }))}
          searchable
          required
        />
      </FormModal>
    </Section>
  );
}
