import { NumberInput, Select, Stack } from "@mantine/core";
import { api, type Schemas } from "../api/client";
import { formatDate } from "../components/format";
import { useProject } from "../projects/context";

type Source = Schemas["Source"];

interface Props {
  label: string;
  value?: Source;
  onChange: (source: Source) => void;
}

/** A study with one of its sets and measures, or a dataset of maps with their chance level. */
export function SourcePicker({ label, value, onChange }: Props) {
  const { path } = useProject();
  const query = { kind: "study", state: "done", limit: 200 } as const;
  const studies = api.useQuery("get", "/api/projects/{project_id}/jobs", { params: { path, query } }).data?.jobs ?? [];
  const datasets = api.useQuery("get", "/api/projects/{project_id}/datasets", { params: { path } }).data ?? [];
  const ofMaps = datasets.filter(({ holds }) => holds === "maps");
  const isStudy = studies.some(({ id }) => id === value?.path);
  const sets = api.useQuery(
    "get",
    "/api/jobs/{job_id}/result",
    { params: { path: { job_id: value?.path ?? "" } } },
    { enabled: isStudy },
  ).data?.sets;
  // The mean of several comparisons has no relabelled scores, so the server starts with the first of them.
  const set = sets?.find(({ name }) => name === value?.set) ?? sets?.find(({ comparison }) => comparison !== null);
  const measure =
    set?.measures.find(({ name }) => name === value?.measure) ?? set?.measures.find(({ chance }) => chance !== null);

  return (
    <Stack gap="xs">
      <Select
        label={label}
        data={[
          ...studies.map(({ id, name, created_at }) => ({ value: id, label: `${name} (${formatDate(created_at)})` })),
          ...ofMaps.map(({ id, name }) => ({ value: id, label: `Maps: ${name}` })),
        ]}
        value={value?.path ?? null}
        onChange={(id) => id && onChange({ path: id })}
        placeholder="Choose a study"
        allowDeselect={false}
      />
      {value && isStudy && sets && sets.length > 1 && (
        <Select
          label={`${label}: set`}
          data={sets.map(({ label }, number) => ({ value: String(number), label }))}
          value={String(set && sets.indexOf(set))}
          onChange={(number) => onChange({ ...value, set: sets[Number(number)]?.name })}
          allowDeselect={false}
        />
      )}
      {value && isStudy && set && set.measures.length > 1 && (
        <Select
          label={`${label}: measure`}
          data={set.measures.map(({ name, label }) => ({ value: name, label }))}
          value={measure?.name ?? null}
          onChange={(name) => onChange({ ...value, measure: name })}
          allowDeselect={false}
        />
      )}
      {value && ofMaps.some(({ id }) => id === value.path) && (
        <NumberInput
          label={`${label}: chance level`}
          description="In the unit of the maps, such as 0.5, 50, or 0 for accuracy minus chance."
          defaultValue={value.chance ?? ""}
          onChange={(typed) => onChange({ ...value, chance: typed === "" ? undefined : Number(typed) })}
          allowedDecimalSeparators={[".", ","]}
          hideControls
        />
      )}
    </Stack>
  );
}
