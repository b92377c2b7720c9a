import { SimpleGrid, Stack } from "@mantine/core";
import { useNavigate } from "@tanstack/react-router";
import { useAccount } from "../accounts/useAccount";
import { api, http } from "../api/client";
import { DeleteButton } from "../components/DeleteButton";
import { formatBytes } from "../components/format";
import { Loaded } from "../components/Loaded";
import { PageHeader } from "../components/PageHeader";
import { useProject } from "./context";
import { Members } from "./Members";
import { Trash } from "./Trash";

export function SettingsPage() {
  const navigate = useNavigate();
  const { path, isOwner } = useProject();
  const hasAccounts = !!useAccount().username;
  const params = { path };
  return (
    <Loaded query={api.useQuery("get", "/api/projects/{project_id}", { params })}>
      {(project) => (
        <Stack>
          <PageHeader
            title={project.name}
            subtitle={`Takes ${formatBytes(project.size_bytes)}${project.quota_gb ? ` of ${project.quota_gb} GB` : ""}, the trash included`}
            onRename={isOwner && ((name) => http.PATCH("/api/projects/{project_id}", { params, body: { name } }))}
          >
            {isOwner && (
              <DeleteButton
                what="this project"
                consequence="Its ROI images and its list of members are removed. It must hold no datasets, also not in its trash."
                onDelete={() => http.DELETE("/api/projects/{project_id}", { params }).then(() => navigate({ to: "/" }))}
              />
            )}
          </PageHeader>
          <SimpleGrid cols={{ base: 1, md: hasAccounts ? 2 : 1 }} style={{ alignItems: "start" }}>
            {hasAccounts && <Members project={project} />}
            <Trash />
          </SimpleGrid>
        </Stack>
      )}
    </Loaded>
  );
}
