import { SimpleGrid, Stack, Table, Text } from "@mantine/core";
import { api, type Schemas } from "../api/client";
import { formatP, formatScore } from "../components/format";
import { Loaded } from "../components/Loaded";
import { Plot } from "../components/Plot";
import { Section } from "../components/Section";
import { fileUrl } from "./layers";
import { MeasureSelect } from "./MeasureSelect";
import { Panels } from "./Panels";
import { RegionSelect } from "./RegionSelect";
import { TableLink } from "./TableLink";
import { useView } from "./useView";

interface Props {
  job: Schemas["JobDetail"];
  summary: Schemas["Summary"];
}

const COLUMNS = { base: 1, md: 2 };

export function RegionResult({ job, summary }: Props) {
  const { set, setNumber, region, chosenAmong } = useView(summary);
  const labels = summary.region_labels;
  const measures = set?.measures ?? [];
  const measure = chosenAmong(measures);
  const figure = api.useQuery(
    "get",
    "/api/jobs/{job_id}/figures/scores",
    { params: { path: { job_id: job.id }, query: { measure: measure?.name ?? "", set_number: setNumber } } },
    { enabled: !!measure },
  );

  // A score across contexts can only be read against those within them.
  const references = summary.sets
    .filter((other) => other.is_reference && !other.cell && other !== set && other.comparison === set?.comparison)
    .flatMap((other) =>
      other.measures.filter(({ name }) => name === measure?.name).map((own) => ({ ...own, label: other.label })),
    );
  const activations = (set?.activations ?? []).map(({ label, values }) => ({ label, scores: values, unit: "" }));
  const asScores = ({ label, scores, unit }: { label: string; scores: (number | null)[]; unit: string }) => ({
    label,
    texts: scores.map((score) => formatScore(score, unit)),
  });
  const ofTest = ({ test }: Schemas["MeasureSummary"]) =>
    test?.p.length
      ? [
          { label: "p", texts: test.p.map(formatP) },
          ...(labels.length > 1 ? [{ label: "Corrected p", texts: test.p_corrected.map(formatP) }] : []),
        ]
      : [];
  const columns = [
    ...measures.flatMap((each) => [asScores(each), ...ofTest(each)]),
    ...[...references, ...activations].map(asScores),
  ];

  const chart = measure && (
    <Section title="Scores by region">
      <MeasureSelect measures={measures} />
      {summary.subjects.length > 0 && (
        <Text size="xs" c="dimmed">
          Dots are subjects. The diamond is their mean, with its 95% interval.
        </Text>
      )}
      <Loaded query={figure}>{(figure) => <Plot figure={figure} label={`${measure.label} by region`} />}</Loaded>
    </Section>
  );
  const table = measure && (
    <Section title="All scores" aside={<TableLink href={fileUrl(job.id, "scores.tsv")} />}>
      <Table.ScrollContainer minWidth={0} maxHeight={420} type="native" tabIndex={0}>
        <Table
          stickyHeader
          data={{
            head: ["Region", ...columns.map(({ label }) => label)],
            body: labels.map((label, row) => [label, ...columns.map(({ texts }) => texts[row])]),
          }}
        />
      </Table.ScrollContainer>
    </Section>
  );
  const query = { set_number: setNumber, measure: measure?.name, region };
  const panels = <Panels jobId={job.id} query={query} place={labels[region] ?? ""} />;

  // The headline has said what a lone bar shows.
  if (labels.length === 1 && summary.subjects.length === 0)
    return (
      <SimpleGrid cols={COLUMNS}>
        {panels}
        {chart}
        {table}
      </SimpleGrid>
    );
  return (
    <Stack>
      <SimpleGrid cols={COLUMNS}>
        {chart}
        {table}
      </SimpleGrid>
      <RegionSelect summary={summary} />
      <SimpleGrid cols={COLUMNS}>{panels}</SimpleGrid>
    </Stack>
  );
}
