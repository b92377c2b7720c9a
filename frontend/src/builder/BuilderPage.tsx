import { Button, Group, Stack } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { getRouteApi, useNavigate } from "@tanstack/react-router";
import { useEffect, useMemo } from "react";
import { Refusal } from "../api/client";
import { Problem } from "../components/Findings";
import { InlineSelect } from "../components/InlineSelect";
import { Loaded } from "../components/Loaded";
import { PageHeader } from "../components/PageHeader";
import { loadPlotly } from "../components/Plot";
import { RunButton } from "../components/RunButton";
import { useDesignEditor } from "../design/useDesignEditor";
import { AnalysisControl, useRoiNames } from "../form/AnalysisControl";
import type { Field, Settings } from "../form/fields";
import { BesidePreview } from "../form/layout";
import { InProject } from "../projects/context";
import { loadScene } from "../viewer/BrainViewer";
import { columnsOf, QUESTIONS, trainsModel, whatIsMissing, withPreset } from "./draft";
import { FindingActions, hasActions } from "./FindingActions";
import { Inspector } from "./Inspector";
import { Origin } from "./Origin";
import { PresetMenu } from "./PresetMenu";
import { submitAnalysis, usePreview, useSlowness, useStudyPreview } from "./queries";
import { ScopePicker } from "./ScopePicker";
import { SettingsPanel } from "./SettingsPanel";
import { SubjectChecks } from "./SubjectChecks";
import { type BuilderStart, useBuilderStart } from "./useBuilderStart";
import { useDraft } from "./useDraft";
import { useOpenJob } from "./useOpenJob";

const route = getRouteApi("/datasets/$datasetId/analyse");

// Uploaded RDMs have no voxels and no folds to choose.
const OF_RDMS: unknown[] = ["similarity", "measures", "test"];

export function BuilderPage() {
  const { from, subject } = route.useSearch();
  const query = useBuilderStart("analysis", route.useParams().datasetId, subject, from);
  // Both are needed within seconds: for the design, and for the map.
  useEffect(() => void loadPlotly().then(loadScene), []);
  return (
    <Loaded query={query}>
      {(start) => (
        <InProject id={start.dataset.project_id}>
          <Builder key={from ?? start.dataset.id} start={start} />
        </InProject>
      )}
    </Loaded>
  );
}

function Builder({ start }: { start: BuilderStart }) {
  const { dataset, subject, schema } = start;
  const navigate = useNavigate();
  const openJob = useOpenJob();
  const { draft, fields, analysis, setDraft, change, setField, startOver, forget } = useDraft(start);
  const scope = dataset.subjects.length > 1 ? draft.scope : "one";
  const columns = useMemo(() => {
    const others =
      scope === "together" ? dataset.subjects.map(({ name, participant }) => ({ ...participant, subject: name })) : [];
    return columnsOf([...subject.samples, ...others], draft.columns);
  }, [dataset, subject, scope, draft.columns]);
  const nextStep = whatIsMissing(draft, fields, subject.name);

  const [settled] = useDebouncedValue(nextStep ? undefined : analysis, 120, { leading: true });
  const preview = usePreview(subject.id, settled);
  const [forAll] = useDebouncedValue(scope === "each" ? settled : undefined, 400);
  const { data: study, isFetching } = useStudyPreview(dataset.id, forAll);
  const slowness = useSlowness(subject.id, settled, (scope === "each" ? study : preview.data)?.expected_seconds);
  const isChecking = scope === "each" && !nextStep && (forAll !== analysis || isFetching);
  const nFit = scope === "each" ? study?.subjects.filter(({ has_errors }) => !has_errors).length : undefined;
  const hasOwnErrors =
    preview.error instanceof Refusal || preview.data?.findings.some(({ severity }) => severity === "error");
  // In a study, a subject that the analysis does not suit fails by itself.
  const hasErrors = hasOwnErrors && !nFit;
  const show = (id: string | null) =>
    navigate({
      to: ".",
      search: (search: object) => ({ ...search, subject: id ?? undefined }),
      replace: true,
      resetScroll: false,
    });
  const editor = useDesignEditor({
    subjectId: subject.id,
    analysis,
    design: (draft.settings.design ?? {}) as Settings,
    figure: settled === analysis && !preview.isPlaceholderData ? preview.data?.design : undefined,
    onChange: (design) => setDraft((current) => ({ ...current, settings: { ...current.settings, design } })),
  });

  const submit = useMutation({
    mutationFn: () => submitAnalysis(analysis, dataset.id, scope === "one" ? subject.id : undefined),
    onSuccess({ id }) {
      // After one of several subjects, the others usually get the same analysis.
      if (dataset.subjects.length === 1 || scope !== "one") forget();
      openJob(id);
    },
  });

  const roiNames = useRoiNames(preview.data);
  const classNames = [...new Set(draft.comparisons.flatMap(({ classes }) => classes.map(({ name }) => name)))];
  const control = (field: Field) => (
    <AnalysisControl
      key={field.path.join(".")}
      {...{ field, subject, columns, classNames }}
      suggestions={roiNames}
      subjects={dataset.subjects}
      onChange={(value) => setField(field, value)}
    />
  );
  const acknowledgements = fields.filter(({ settles }) =>
    preview.data?.findings.some(({ code, severity }) => code === settles && severity === "error"),
  );

  return (
    <Stack>
      <PageHeader
        title={QUESTIONS[draft.question].title}
        simulated={dataset.simulated}
        subtitle={<Origin what="analysis" start={start} />}
        help="choosing"
      >
        {dataset.subjects.length > 1 && scope !== "together" && (
          <InlineSelect
            label="Subject"
            data={dataset.subjects.map(({ id, name }) => ({ value: id, label: name }))}
            value={subject.id}
            onChange={show}
            w={220}
          />
        )}
        {trainsModel(draft.question) && (
          <PresetMenu schema={schema} onChoose={(name) => setDraft(withPreset(draft, schema, name))} />
        )}
        <Button variant="default" onClick={startOver}>
          Start over
        </Button>
      </PageHeader>
      <BesidePreview
        form={
          <SettingsPanel
            draft={draft}
            onChange={change}
            fields={subject.holds === "distances" ? fields.filter(({ path }) => OF_RDMS.includes(path[0])) : fields}
            control={control}
            scopePicker={
              dataset.subjects.length > 1 && (
                <ScopePicker draft={draft} participantColumns={Object.keys(subject.participant)} onChange={change} />
              )
            }
            conditions={subject.conditions}
            columns={columns}
          />
        }
      >
        <Problem error={submit.error} />
        {scope === "each" && !nextStep && (
          <SubjectChecks
            all={dataset.subjects}
            study={study}
            slowness={slowness}
            shownId={subject.id}
            onChoose={show}
          />
        )}
        <Inspector
          preview={preview}
          slowness={slowness}
          nextStep={nextStep}
          editor={editor}
          acknowledgements={acknowledgements.map(control)}
          actionsFor={(finding) =>
            hasActions(finding, draft) && <FindingActions finding={finding} draft={draft} onChange={setDraft} />
          }
          actions={
            <Group gap="xs">
              {!nextStep && scope !== "each" && (
                <Button variant={editor.isOpen ? "light" : "default"} onClick={editor.toggle}>
                  {editor.isOpen ? "Done editing" : "Edit"}
                </Button>
              )}
              <RunButton
                disabled={!!nextStep || hasErrors}
                loading={submit.isPending || isChecking}
                onClick={() => submit.mutate()}
              >
                {nFit && nFit < dataset.subjects.length ? `Run ${nFit} of ${dataset.subjects.length}` : undefined}
              </RunButton>
            </Group>
          }
        />
      </BesidePreview>
    </Stack>
  );
}
