import { Button, Chip, Group, Pagination, Paper, Select, Stack, TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { getRouteApi } from "@tanstack/react-router";
import { useState } from "react";
import { useAccount } from "../accounts/useAccount";
import { api } from "../api/client";
import { counted } from "../components/format";
import { PageHeader } from "../components/PageHeader";
import { InProject, useProject } from "../projects/context";
import { JobTable, useJobs } from "./JobTable";
import { JOB_STATES } from "./jobStates";

const route = getRouteApi("/jobs");
const PAGE_SIZE = 25;

export function HistoryPage() {
  return (
    <InProject id={route.useSearch().project}>
      <History />
    </InProject>
  );
}

const optionsOf = (records: { id: string; name: string }[] = []) =>
  records.map(({ id, name }) => ({ value: id, label: name }));

function History() {
  const { id: project, path } = useProject();
  const hasAccounts = !!useAccount().username;
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const { words, dataset, person, state, starred, page = 1 } = search;
  // With the project in it, the address shows a colleague the same list.
  const change = (changes: typeof search) =>
    navigate({ search: { ...search, project, page: undefined, ...changes }, replace: true });
  const changeWords = useDebouncedCallback((typed: string) => change({ words: typed || undefined }), 150);

  const datasets = api.useQuery("get", "/api/projects/{project_id}/datasets", { params: { path } });
  const people = api.useQuery(
    "get",
    "/api/projects/{project_id}/submitters",
    { params: { path } },
    { enabled: hasAccounts },
  );
  const filters = { search: words, dataset_id: dataset, person_id: person, state, starred };
  const jobs = useJobs({ ...filters, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE });
  const total = jobs.data?.total ?? 0;

  const [ids, setIds] = useState<string[]>([]);
  const [firstId = "", secondId = ""] = ids;
  const toggle = (id: string) =>
    setIds(ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id].slice(-2));

  const filter = (
    name: "dataset" | "person" | "state",
    label: string,
    data: readonly { value: string; label: string }[],
  ) => (
    <Select
      aria-label={label}
      placeholder={`Any ${name}`}
      data={data}
      value={search[name] ?? null}
      onChange={(value) => change({ [name]: value ?? undefined })}
      clearable
      w={name === "state" ? 140 : 200}
    />
  );

  return (
    <Stack>
      <PageHeader title="History" subtitle={`${counted(total, "job")}, newest first`} help="history">
        <Button
          variant="default"
          disabled={!secondId}
          onClick={() => navigate({ to: "/compare/$firstId/$secondId", params: { firstId, secondId } })}
        >
          {secondId ? "Compare" : "Tick two jobs to compare"}
        </Button>
      </PageHeader>
      <Paper>
        <Stack>
          <Group gap="xs">
            <TextInput
              aria-label="Search"
              placeholder="Search names, notes and datasets"
              leftSection={<IconSearch size={16} />}
              defaultValue={words}
              maxLength={200}
              onChange={({ target }) => changeWords(target.value)}
              flex={1}
            />
            {filter("dataset", "Dataset", optionsOf(datasets.data))}
            {hasAccounts && filter("person", "Person", optionsOf(people.data))}
            {filter("state", "State", JOB_STATES)}
            <Chip checked={!!starred} onChange={(checked) => change({ starred: checked || undefined })}>
              Starred
            </Chip>
          </Group>
          <JobTable
            query={jobs}
            selection={{ ids, toggle }}
            whenEmpty={Object.values(filters).some(Boolean) ? "No job matches." : "No jobs yet."}
          />
          <Pagination
            total={Math.ceil(total / PAGE_SIZE)}
            value={page}
            onChange={(page) => change({ page })}
            hideWithOnePage
          />
        </Stack>
      </Paper>
    </Stack>
  );
}
