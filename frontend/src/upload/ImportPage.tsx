import { Button, Stack, Text } from "@mantine/core";
import { getRouteApi, Navigate, useNavigate } from "@tanstack/react-router";
import { answer, api, http, type Schemas } from "../api/client";
import { DeleteButton } from "../components/DeleteButton";
import { Findings, Problem } from "../components/Findings";
import { counted } from "../components/format";
import { Hindrance } from "../components/Hindrance";
import { Loaded } from "../components/Loaded";
import { PageHeader } from "../components/PageHeader";
import { Plot } from "../components/Plot";
import { Section } from "../components/Section";
import { CountsTable } from "../dataset/CountsTable";
import { SampleTable } from "../dataset/SampleTable";
import { FieldControl } from "../form/FieldControl";
import type { Field, Schema } from "../form/fields";
import { BesidePreview, Folded, FormPanel } from "../form/layout";
import { useSchema } from "../form/queries";
import { EntityPicker } from "../manifest/EntityPicker";
import { ManifestEditor } from "../manifest/ManifestEditor";
import { InProject } from "../projects/context";
import { labelOptions } from "./optionLabels";
import { RetryButton } from "./RetryButton";
import { SubjectOverview } from "./SubjectOverview";
import { useImportOptions } from "./useImportOptions";

type Upload = Schemas["UploadPublic"];

const TABLE_OPTION = /_column$|^header_row$|^first_volume$|^row_order$|^sample_axis$/;

const route = getRouteApi("/uploads/$uploadId");

export function ImportPage() {
  const params = { path: { upload_id: route.useParams().uploadId } };
  const schema = useSchema("import");
  const { data: upload, error } = api.useQuery(
    "get",
    "/api/uploads/{upload_id}",
    { params },
    { refetchInterval: ({ state }) => state.data?.state === "importing" && 300, gcTime: 0 },
  );
  if (upload?.state === "done")
    return <Navigate to="/datasets/$datasetId" params={{ datasetId: upload.adds_to ?? upload.id }} replace />;
  if (upload?.state === "failed" || upload?.state === "receiving") return <Navigate to="/" replace />;
  return (
    <Loaded query={{ data: schema.data && upload, error: error ?? schema.error }}>
      {(upload) => (
        <InProject id={upload.project_id}>
          <ImportForm key={upload.id} upload={upload} schema={schema.data as Schema} />
        </InProject>
      )}
    </Loaded>
  );
}

function ImportForm({ upload, schema }: { upload: Upload; schema: Schema }) {
  const navigate = useNavigate();
  const params = { path: { upload_id: upload.id } };
  const form = useImportOptions(upload, schema);
  const { fields, options, unfilled, preview, isReady } = form;
  const start = api.useMutation("post", "/api/uploads/{upload_id}/import");
  const isImporting = start.isPending || upload.state === "importing";
  // Some errors show only once the voxels are read.
  const showsLastFailure = !isImporting && (upload.is_server_fault || (isReady && upload.is_confirmed));
  const availableEntities = preview.data?.entities ?? {};
  const hasEntities = Object.keys({ ...availableEntities, ...form.entities }).length > 0;

  const renderControl = (field: Field) => (
    <FieldControl
      key={field.path.join(".")}
      field={field}
      columns={Object.fromEntries(form.columns.map((name) => [name, []]))}
      suggestions={
        field.path.includes("confounds")
          ? form.confounds
          : [...new Set(preview.data?.samples.map(({ condition }) => String(condition)))]
      }
      onChange={(value) => form.changeField(field, value)}
    />
  );
  const {
    asked = [],
    basic = [],
    table = [],
    advanced = [],
  } = Object.groupBy(fields, ({ depth, path }) => {
    const name = path.join(".");
    if (form.asked.includes(name)) return "asked";
    if (TABLE_OPTION.test(name)) return "table";
    return depth === "advanced" || (name === "containing" && fields.length > 1) ? "advanced" : "basic";
  });

  return (
    <Stack>
      <PageHeader
        title={`Import “${upload.name}”`}
        subtitle={
          isImporting ? "This goes on if you leave the page" : "Check the files and samples that these choices give"
        }
        help={preview.data?.regressors ? "timeSeries" : "importing"}
      >
        <DeleteButton
          what="this upload"
          consequence="Its files are removed from the server."
          onDelete={() => answer(http.DELETE("/api/uploads/{upload_id}", { params })).then(() => navigate({ to: "/" }))}
        />
        <RetryButton upload={upload} variant="default" />
        <Button
          px="xl"
          disabled={!isReady && !isImporting}
          loading={isImporting}
          onClick={() => start.mutate({ params, body: options })}
        >
          Import
        </Button>
      </PageHeader>
      <BesidePreview
        form={
          <FormPanel
            isLocked={isImporting}
            basics={
              <>
                <EntityPicker
                  available={availableEntities}
                  selected={form.entities}
                  onChange={(entities) => form.changeSettings({ entities })}
                />
                {[...asked, ...basic].map(renderControl)}
                {preview.data && !hasEntities && asked.length + basic.length === 0 && (
                  <Text size="sm">These files need no options.</Text>
                )}
                {upload.source_dataset_id && (
                  <Text size="sm" c="dimmed">
                    The options that you change also apply to the subjects that were added to the dataset later.
                  </Text>
                )}
              </>
            }
          >
            {table.length > 0 && <Folded title="Columns of tables">{table.map(renderControl)}</Folded>}
            {advanced.length > 0 && <Folded title="Advanced">{advanced.map(renderControl)}</Folded>}
          </FormPanel>
        }
      >
        <Problem error={start.error ?? (unfilled && `Fill in “${unfilled.label}”.`)} />
        <Findings findings={showsLastFailure ? labelOptions(upload.findings, form.labels) : []} />
        {isImporting && <Hindrance />}
        {preview.error ? (
          <>
            <Problem error={preview.error} />
            {Object.keys(form.corrections).length > 0 && (
              <ManifestEditor
                title="Manifest"
                entries={[]}
                isProvisional={false}
                corrections={form.corrections}
                onChange={(files) => form.changeSettings({ files })}
              />
            )}
          </>
        ) : (
          <Loaded query={preview}>{(loaded) => <Preview preview={loaded} form={form} />}</Loaded>
        )}
      </BesidePreview>
    </Stack>
  );
}

interface PreviewProps {
  preview: Schemas["ImportPreview"];
  form: ReturnType<typeof useImportOptions>;
}

function Preview({
  preview: { findings, source, subjects, subject, manifest, samples, regressors },
  form,
}: PreviewProps) {
  const hasSeveralSubjects = subjects.length > 1;
  const titleSuffix = hasSeveralSubjects ? ` of ${subject}` : "";
  return (
    <>
      {hasSeveralSubjects && (
        <SubjectOverview names={subjects} summaries={form.summaries} selected={subject} onSelect={form.selectSubject} />
      )}
      <Findings findings={labelOptions(findings, form.labels)} />
      {samples.length > 0 && (
        <Section
          title={counted(samples.length, "sample") + titleSuffix}
          aside={
            <Text size="sm" c="dimmed">
              {source}
            </Text>
          }
        >
          <CountsTable samples={samples} />
        </Section>
      )}
      <ManifestEditor
        key={subject}
        title={`Manifest${titleSuffix}`}
        entries={manifest}
        isProvisional={samples.length === 0}
        corrections={form.corrections}
        onChange={(files) => form.changeSettings({ files })}
      />
      {regressors && (
        <Section title="Regressors of the first run">
          <Plot figure={regressors} label="Design matrix of the GLM: volumes by regressors" />
        </Section>
      )}
      {samples.length > 0 && (
        <Section title="Samples">
          <SampleTable samples={samples} />
        </Section>
      )}
    </>
  );
}
