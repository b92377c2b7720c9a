import { SimpleGrid, Stack, Table, Text } from "@mantine/core";
import { api, http, type Schemas } from "../api/client";
import { ACTIONS } from "../components/actions";
import { DeleteButton } from "../components/DeleteButton";
import { counted } from "../components/format";
import { Hindrance } from "../components/Hindrance";
import { Loaded } from "../components/Loaded";
import { PageHeader } from "../components/PageHeader";
import { Section } from "../components/Section";
import { Disk } from "./Disk";
import { People } from "./People";

export function AdminPage() {
  const status = api.useQuery("get", "/api/admin/status", {}, { refetchInterval: ({ state }) => !!state.data && 3000 });
  return (
    <Stack>
      <PageHeader
        title="Administration"
        subtitle="You see who has which projects, but not what is in them"
        help="administration"
      />
      <Loaded query={status}>
        {(status) => (
          <>
            <SimpleGrid cols={{ base: 1, md: 2 }}>
              <Workers workers={status.workers} />
              <Queue queue={status.queue} />
            </SimpleGrid>
            <People hasImportRoot={status.has_import_root} />
            <Disk status={status} />
          </>
        )}
      </Loaded>
    </Stack>
  );
}

function Workers({ workers }: { workers: Schemas["WorkerStatus"][] }) {
  const body = workers.map(({ name, works_for }) => [name, works_for.join(", ") || "Idle"]);
  return (
    <Section title="Workers">
      <Hindrance />
      <Table.ScrollContainer minWidth={0} maxHeight={240} type="native">
        <Table verticalSpacing={4} stickyHeader data={{ head: ["Host and process", "Working for"], body }} />
      </Table.ScrollContainer>
    </Section>
  );
}

function Queue({ queue }: { queue: Schemas["PersonsQueue"][] }) {
  const body = queue.map(({ person_id, name, n_jobs, n_imports, n_chunks, n_workers }) => [
    name,
    ...[n_jobs, n_imports, n_chunks, n_workers].map((count) => count.toLocaleString("en")),
    n_jobs > 0 && (
      <DeleteButton
        key={person_id}
        what={`the unfinished work of ${name}`}
        label="Cancel"
        consequence={`This cancels ${counted(n_jobs, "job")}. Their settings stay in the history.`}
        onDelete={() => http.POST("/api/admin/people/{person_id}/cancel-jobs", { params: { path: { person_id } } })}
      />
    ),
  ]);
  return (
    <Section title="Queue">
      {queue.length === 0 ? (
        <Text size="sm" c="dimmed">
          Nothing is waiting.
        </Text>
      ) : (
        <Table verticalSpacing={4} data={{ head: ["Person", "Jobs", "Imports", "Chunks", "Workers", ACTIONS], body }} />
      )}
    </Section>
  );
}
