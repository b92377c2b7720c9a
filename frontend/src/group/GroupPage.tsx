import { Button, Group, MultiSelect, Stack, Text } from "@mantine/core";
import { useDebouncedValue, useLocalStorage } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { useMemo } from "react";
import { api, type Schemas } from "../api/client";
import { Origin } from "../builder/Origin";
import { type BuilderStart, useBuilderStart } from "../builder/useBuilderStart";
import { useOpenJob } from "../builder/useOpenJob";
import { Fact } from "../components/Fact";
import { Findings, Problem } from "../components/Findings";
import { formatP } from "../components/format";
import { Loaded } from "../components/Loaded";
import { PageHeader } from "../components/PageHeader";
import { RunButton } from "../components/RunButton";
import { Section } from "../components/Section";
import { SpaceSection } from "../dataset/SpaceSection";
import { AnalysisControl } from "../form/AnalysisControl";
import { type Field, fieldsOf, isUnfilled, type Settings, settingsOf, withValue } from "../form/fields";
import { BesidePreview, Folded, FormPanel } from "../form/layout";
import { InProject, useProject } from "../projects/context";
import { SourcePicker } from "./SourcePicker";

const route = getRouteApi("/datasets/$datasetId/group");

export function GroupPage() {
  const { datasetId } = route.useParams();
  const { from, study = datasetId } = route.useSearch();
  const draftKey = `group-test:${from ?? study}`;
  return (
    <Loaded query={useBuilderStart("group", datasetId, undefined, from)}>
      {(start) => (
        <InProject id={start.dataset.project_id}>
          <GroupBuilder key={draftKey} start={start} sourceId={study} draftKey={draftKey} />
        </InProject>
      )}
    </Loaded>
  );
}

interface Props {
  start: BuilderStart;
  /** Of the study, or the dataset of maps, that a new test starts with. */
  sourceId: string;
  draftKey: string;
}

function GroupBuilder({ start, sourceId, draftKey }: Props) {
  const { dataset, subject, schema, original } = start;
  const openJob = useOpenJob();
  const params = { path: useProject().path };
  const fresh = useMemo<Settings>(() => original?.analysis ?? { scores: { path: sourceId } }, [original, sourceId]);
  const [settings, setSettings] = useLocalStorage({
    key: draftKey,
    defaultValue: fresh,
    getInitialValueInEffect: false,
  });
  const scores = settings.scores as Schemas["Source"];
  const chosen = settings.subjects as string[] | undefined;
  const result = api.useQuery(
    "get",
    "/api/jobs/{job_id}/result",
    { params: { path: { job_id: scores.path } } },
    { enabled: dataset.holds !== "maps" },
  );
  const isOfRois = !!result.data?.regions.length;
  const needsSpace = dataset.holds === "maps" || result.data?.regions.length === 0;
  const fields = useMemo(
    () => fieldsOf(schema, settings, "classes").filter(({ section }) => !(isOfRois && section === "Maps")),
    [schema, settings, isOfRois],
  );
  const test = useMemo(
    () => ({ ...settingsOf(fields), scores, subjects: chosen }) as Schemas["GroupTest"],
    [fields, scores, chosen],
  );
  const unfilled = fields.find(isUnfilled);
  const [body] = useDebouncedValue(unfilled ? undefined : test, 150, { leading: true });
  const preview = api.useQuery(
    "post",
    "/api/projects/{project_id}/group-preview",
    { params, body: body as Schemas["GroupTest"] },
    { enabled: !!body, placeholderData: keepPreviousData },
  );
  const submit = api.useMutation("post", "/api/projects/{project_id}/group-tests", {
    onSuccess({ id }) {
      localStorage.removeItem(draftKey);
      openJob(id);
    },
  });

  const columns = Object.fromEntries(
    Object.keys(subject.participant).map((name) => [
      name,
      [...new Set(dataset.subjects.flatMap(({ participant }) => participant[name] || []))],
    ]),
  );
  const levels = columns[String((settings.question as Settings | undefined)?.column)] ?? [];
  const control = (field: Field) => {
    const onChange = (value: unknown) => setSettings((current) => withValue(current, field, value, fields));
    const key = field.path.join(".");
    return field.control === "source" ? (
      <SourcePicker key={key} label={field.label} value={field.value as Schemas["Source"]} onChange={onChange} />
    ) : (
      <AnalysisControl
        key={key}
        {...{ field, subject, columns, onChange }}
        subjects={[]}
        suggestions={levels}
        classNames={[]}
      />
    );
  };
  const advanced = Map.groupBy(
    fields.filter(({ depth }) => depth === "advanced"),
    ({ section }) => section,
  );

  return (
    <Stack>
      <PageHeader
        title="What holds across subjects?"
        simulated={dataset.simulated}
        subtitle={<Origin what="group test" start={start} />}
        help="groupTests"
      >
        <Button variant="default" onClick={() => setSettings(fresh)}>
          Start over
        </Button>
      </PageHeader>
      <BesidePreview
        form={
          <FormPanel
            basics={
              <>
                <SourcePicker
                  label="Scores"
                  value={scores}
                  onChange={(scores) => setSettings({ ...settings, scores })}
                />
                {fields.filter(({ depth }) => depth === "basic").map(control)}
              </>
            }
          >
            {[...advanced].map(([section, own]) => (
              <Folded key={section} title={section} isAdvanced>
                {own.map(control)}
              </Folded>
            ))}
            <Folded title="Subjects" isAdvanced>
              <MultiSelect
                label="Test only"
                description="If empty, all. Decide this without a look at their scores."
                data={dataset.subjects.map(({ name }) => name)}
                value={chosen ?? []}
                onChange={(subjects) => setSettings({ ...settings, subjects })}
              />
            </Folded>
          </FormPanel>
        }
      >
        <Section
          title="The test"
          aside={
            <RunButton
              disabled={!!unfilled || !!preview.error}
              loading={submit.isPending}
              onClick={() => submit.mutate({ params, body: { test } })}
            />
          }
        >
          <Problem error={submit.error} />
          {unfilled ? (
            <Text fw={600}>Fill in “{unfilled.label}”.</Text>
          ) : preview.error ? (
            <Problem error={preview.error} />
          ) : (
            <Loaded query={preview}>{(plan) => <Plan plan={plan} />}</Loaded>
          )}
        </Section>
        {needsSpace && <SpaceSection dataset={dataset} subject={subject} />}
      </BesidePreview>
    </Stack>
  );
}

function Plan({ plan }: { plan: Schemas["GroupPreview"] }) {
  return (
    <>
      <Text size="sm">{plan.description}</Text>
      <Text size="sm" c="dimmed">
        {plan.meaning}
      </Text>
      <Group gap="xl">
        <Fact label="Subjects" value={String(plan.n_subjects)} />
        {plan.smallest_p && <Fact label="Smallest p" value={formatP(plan.smallest_p)} />}
      </Group>
      <Findings findings={plan.findings} />
    </>
  );
}
