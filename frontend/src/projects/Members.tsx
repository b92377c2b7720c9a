import { Checkbox, CloseButton, Select, Table, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useAccount } from "../accounts/useAccount";
import { api, http, type Schemas } from "../api/client";
import { ACTIONS } from "../components/actions";
import { DeleteButton } from "../components/DeleteButton";
import { Problem } from "../components/Findings";
import { Section } from "../components/Section";
import { useProject } from "./context";

type Role = Schemas["Role"];

const ROLES: Record<Role, string> = { viewer: "Viewer", editor: "Editor", owner: "Owner" };

export function Members({ project }: { project: Schemas["ProjectDetail"] }) {
  const { path, isOwner } = useProject();
  const me = useAccount();
  const people = api.useQuery("get", "/api/people").data ?? [];
  const others = people.filter(({ id }) => !project.members.some(({ person }) => person.id === id));
  const change = api.useMutation("patch", "/api/projects/{project_id}");
  const setRole = useMutation({
    mutationFn({ id, role }: { id: string; role?: Role }) {
      const params = { path: { ...path, person_id: id } };
      if (role) return http.PUT("/api/projects/{project_id}/members/{person_id}", { params, body: { role } });
      return http.DELETE("/api/projects/{project_id}/members/{person_id}", { params });
    },
  });

  const rows = project.members.map(({ person: { id, name, username }, role }) => [
    name,
    username,
    isOwner ? (
      <Select
        key="role"
        aria-label={`Role of ${name}`}
        size="xs"
        w={110}
        data={Object.entries(ROLES).map(([value, label]) => ({ value, label }))}
        value={role}
        onChange={(role) => setRole.mutate({ id, role: role as Role })}
        allowDeselect={false}
      />
    ) : (
      ROLES[role]
    ),
    id === me.id ? (
      <DeleteButton
        key="leave"
        what="your membership"
        label="Leave"
        consequence="You lose your access to this project."
        onDelete={() => http.DELETE("/api/projects/{project_id}/membership", { params: { path } })}
      />
    ) : (
      isOwner && <CloseButton key="remove" aria-label={`Remove ${name}`} onClick={() => setRole.mutate({ id })} />
    ),
  ]);

  return (
    <Section title="Members">
      <Text size="sm" c="dimmed">
        Viewers see and download results. Editors also import, run and delete. Owners also choose the members and empty
        the trash.
      </Text>
      <Table verticalSpacing={4} data={{ head: ["Name", "Username", "Role", ACTIONS], body: rows }} />
      <Problem error={setRole.error ?? change.error} />
      {isOwner && (
        <>
          <Select
            key={others.length}
            aria-label="Add a member"
            placeholder="Add a member, as a viewer"
            data={others.map(({ id, name, username }) => ({ value: id, label: `${name} (${username})` }))}
            nothingFoundMessage="Nobody else has an account. The administrator can invite people."
            value={null}
            onChange={(id) => id && setRole.mutate({ id, role: "viewer" })}
            searchable
          />
          <Checkbox
            label="Everybody with an account can view this project"
            checked={project.is_open}
            onChange={({ target }) => change.mutate({ params: { path }, body: { is_open: target.checked } })}
          />
        </>
      )}
    </Section>
  );
}
