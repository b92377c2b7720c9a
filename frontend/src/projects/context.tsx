import { Stack, Text } from "@mantine/core";
import { useSessionStorage } from "@mantine/hooks";
import { createContext, type ReactNode, use, useEffect } from "react";
import { api, type Schemas } from "../api/client";
import { Problem } from "../components/Findings";
import { Loaded } from "../components/Loaded";
import { PageHeader } from "../components/PageHeader";

const KEY = "project";
const ProjectContext = createContext<Schemas["ProjectPublic"] | undefined>(undefined);

/** Each tab keeps its own, so that a drop never lands in a project that another tab has chosen. */
export function useCurrentProject() {
  const query = api.useQuery("get", "/api/projects");
  const [id, choose] = useSessionStorage({
    key: KEY,
    defaultValue: localStorage.getItem(KEY) ?? "",
    getInitialValueInEffect: false,
  });
  return { query, current: query.data?.find((project) => project.id === id) ?? query.data?.[0], choose };
}

/** Gives its children the named project, which becomes the current one; or else the current one. */
export function InProject({ id, children }: { id?: string; children: ReactNode }) {
  const { query, current, choose } = useCurrentProject();
  const project = id ? query.data?.find((each) => each.id === id) : current;
  const shownId = project?.id;
  useEffect(() => {
    if (!shownId) return;
    if (id) choose(id);
    localStorage.setItem(KEY, shownId); // for the next visit
  }, [id, shownId, choose]);

  if (project)
    return (
      <ProjectContext key={project.id} value={project}>
        {children}
      </ProjectContext>
    );
  return (
    <Loaded query={query}>
      {() =>
        id ? (
          <Problem error="You are no member of this project. Ask one of its owners to add you." />
        ) : (
          <Stack>
            <PageHeader title="Welcome" />
            <Text>
              You are in no project yet. Start one with “New project” above, or ask a colleague to add you to theirs.
            </Text>
          </Stack>
        )
      }
    </Loaded>
  );
}

export function useProject() {
  const project = use(ProjectContext);
  if (!project) throw new Error("This view needs a project.");
  const { id, role } = project;
  return { ...project, path: { project_id: id }, canEdit: role !== "viewer", isOwner: role === "owner" };
}
