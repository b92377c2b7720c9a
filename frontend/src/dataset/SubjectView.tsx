import { Grid, Stack, Text } from "@mantine/core";
import type { Schemas } from "../api/client";
import { apiUrl } from "../api/login";
import { Findings } from "../components/Findings";
import { counted } from "../components/format";
import { Section } from "../components/Section";
import { ManifestSection } from "../manifest/ManifestSection";
import { BrainViewer, backgroundOf } from "../viewer/BrainViewer";
import { CountsTable } from "./CountsTable";
import { LeftOutList } from "./LeftOutList";
import { SampleEditor } from "./SampleEditor";

const MASK_STYLE = { colours: "bluegrn", threshold: 0.5, maximum: 3, opacity: 0.3 };

export function SubjectView({ datasetId, subject }: { datasetId: string; subject: Schemas["SubjectDetail"] }) {
  return (
    <>
      <Findings findings={subject.findings} />
      <Grid>
        <Grid.Col span={{ base: 12, md: 7 }}>
          <Stack>
            <Section title={`${counted(subject.n_conditions, "condition")} by ${counted(subject.n_runs, "run")}`}>
              <CountsTable samples={subject.samples} excluded={subject.excluded} />
            </Section>
            <SampleEditor datasetId={datasetId} subject={subject} />
          </Stack>
        </Grid.Col>
        <Grid.Col span={{ base: 12, md: 5 }}>
          <Stack>
            {subject.has_geometry ? (
              <Section title="Mask">
                <BrainViewer
                  backgroundUrl={backgroundOf(subject.id)}
                  overlayUrl={apiUrl(`/api/subjects/${subject.id}/images/mask.nii.gz`)}
                  overlayStyle={MASK_STYLE}
                  height={240}
                />
                <Text size="sm" c="dimmed">
                  The {counted(subject.n_voxels, "voxel")} that are analysed are tinted. The grid has {subject.grid}.
                </Text>
              </Section>
            ) : (
              <Section title={subject.holds === "distances" ? "RDMs" : "Patterns"}>
                <Text size="sm">
                  {subject.holds === "distances"
                    ? "These are distances that were computed elsewhere. Each run is one RDM, and each sample one of its rows. They can be compared with models."
                    : `Each has ${subject.grid}, so they are analysed together as one region.`}
                </Text>
              </Section>
            )}
            {subject.n_residual_volumes > 0 && (
              <Section title="Residuals">
                <Text size="sm">
                  {counted(subject.n_residual_volumes, "volume")} of the GLM’s residuals are kept, to estimate the noise
                  for distances and MANOVA.
                </Text>
              </Section>
            )}
            {subject.left_out.length > 0 && (
              <Section title="Regressors left out">
                <LeftOutList regressors={subject.left_out} />
              </Section>
            )}
          </Stack>
        </Grid.Col>
      </Grid>
      {subject.manifest.length > 0 && <ManifestSection entries={subject.manifest} />}
    </>
  );
}
