import { Anchor, Button, Code, CopyButton, Paper, Stack, Table, Text } from "@mantine/core";
import { api, type Schemas } from "../api/client";
import { Loaded } from "../components/Loaded";
import { Section } from "../components/Section";
import { DesignView } from "../design/DesignView";
import { RoiSizes } from "../design/RoiSizes";
import { useInputImages, useSchema } from "../form/queries";
import { fileUrl } from "./layers";
import { settingRows } from "./settingRows";

interface Props {
  job: Schemas["JobDetail"];
}

export function DesignTab({ job }: Props) {
  const preview = api.useQuery("get", "/api/jobs/{job_id}/design", { params: { path: { job_id: job.id } } });
  return (
    <Paper>
      <Loaded query={preview}>
        {(plan) => (
          <Stack gap="sm" maw={1000}>
            <Text size="sm">{plan.description}</Text>
            <DesignView preview={plan} />
            <RoiSizes rois={plan.rois} />
          </Stack>
        )}
      </Loaded>
    </Paper>
  );
}

export function MethodsTab({ summary: { methods, references } }: { summary: Schemas["Summary"] }) {
  const copy = (
    <CopyButton value={[methods.join(" "), ...references].join("\n\n")}>
      {({ copied, copy }) => (
        <Button variant="default" size="xs" onClick={copy}>
          {copied ? "Copied" : "Copy with the references"}
        </Button>
      )}
    </CopyButton>
  );
  return (
    <Section title="Methods paragraph" aside={copy} maw={900}>
      <Text size="xs" c="dimmed">
        Written from what ran. Add how the data were acquired and preprocessed.
      </Text>
      <Text style={{ overflowWrap: "anywhere" }}>{methods.join(" ")}</Text>
      {references.map((reference) => (
        <Text key={reference} size="xs" c="dimmed">
          {reference}
        </Text>
      ))}
    </Section>
  );
}

export function SettingsTab({ job }: Props) {
  const images = useInputImages().data ?? [];
  const head = ["Setting", "Value", "Meaning"];
  return (
    <Paper>
      <Loaded query={useSchema(job.kind === "group" ? "group" : "analysis")}>
        {(schema) => (
          <Table
            data={{ head, body: settingRows(job, schema, images).map(({ label, text, help }) => [label, text, help]) }}
          />
        )}
      </Loaded>
    </Paper>
  );
}

export function LogTab({ job }: Props) {
  const log = api.useQuery("get", "/api/jobs/{job_id}/files/{name}", {
    params: { path: { job_id: job.id, name: "log.txt" } },
    parseAs: "text",
  });
  return (
    <Paper>
      <Loaded query={log}>
        {(text) => (
          <Code block style={{ whiteSpace: "pre-wrap" }}>
            {String(text)}
          </Code>
        )}
      </Loaded>
    </Paper>
  );
}

export function FilesTab({ job, files }: Props & { files: string[] }) {
  return (
    <Paper>
      <Stack gap={6} align="flex-start">
        <Text size="sm" c="dimmed">
          Maps (.nii.gz) open in FSLeyes or MRIcroGL, and in SPM once unzipped. Tables (.tsv) open in any spreadsheet.
          {files.some((name) => name.endsWith(".vmp")) && " Maps (.vmp) open in BrainVoyager."} “Download” gives all of
          them.
        </Text>
        {files.map((name) => (
          <Anchor key={name} href={fileUrl(job.id, name)} download size="sm">
            {name}
          </Anchor>
        ))}
      </Stack>
    </Paper>
  );
}
