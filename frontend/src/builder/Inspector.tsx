import { Center, Group, Stack, Text } from "@mantine/core";
import { IconLayoutGrid } from "@tabler/icons-react";
import type { ReactNode } from "react";
import type { Finding, Schemas } from "../api/client";
import { Fact } from "../components/Fact";
import { Problem } from "../components/Findings";
import { counted, formatDuration, formatP } from "../components/format";
import { Loaded } from "../components/Loaded";
import { Section } from "../components/Section";
import { DesignView } from "../design/DesignView";
import { metaOf } from "../design/designTable";
import { EditorToolbar } from "../design/EditorToolbar";
import { RoiSizes } from "../design/RoiSizes";
import type { DesignEditor } from "../design/useDesignEditor";
import type { usePreview } from "./queries";

interface Props {
  preview: ReturnType<typeof usePreview>;
  /** What its expected time is multiplied by. */
  slowness: number;
  /** What to do before there is anything to show. */
  nextStep?: string;
  editor: DesignEditor;
  /** Switches that settle an error. */
  acknowledgements: ReactNode;
  actions: ReactNode;
  actionsFor: (finding: Finding) => ReactNode;
}

export function Inspector({ preview, slowness, nextStep, editor, acknowledgements, actions, actionsFor }: Props) {
  const meta = preview.data && metaOf(preview.data.design);
  const isShownWhole = meta?.folds.length === meta?.n_folds;
  return (
    <Section title={editor.isEdited ? "Edited design" : "Design"} aside={actions} mih={360}>
      {nextStep ? (
        <Center h={280}>
          <Stack align="center" gap={4}>
            <IconLayoutGrid size={44} stroke={1.2} color="var(--mantine-color-dimmed)" />
            <Text fw={600}>{nextStep}</Text>
            <Text size="sm" c="dimmed">
              You will see here which samples train, and which test.
            </Text>
          </Stack>
        </Center>
      ) : (
        <>
          {editor.isOpen && <EditorToolbar editor={editor} isShownWhole={isShownWhole} />}
          {preview.error ? (
            <Problem error={preview.error} />
          ) : (
            <Loaded query={preview}>
              {(plan) => (
                <>
                  {!editor.isOpen && <Facts plan={plan} slowness={slowness} />}
                  <DesignView
                    preview={plan}
                    onPaint={editor.isOpen && isShownWhole ? editor.paint : undefined}
                    actionsFor={actionsFor}
                  >
                    {acknowledgements}
                  </DesignView>
                </>
              )}
            </Loaded>
          )}
        </>
      )}
    </Section>
  );
}

function Facts({ plan, slowness }: { plan: Schemas["Preview"]; slowness: number }) {
  return (
    <>
      <Text size="sm">{plan.description}</Text>
      <Group gap="xl">
        {plan.chance && <Fact label="Chance" value={plan.chance} />}
        <Fact label="Regions" value={plan.n_regions.toLocaleString("en")} />
        {plan.region_size && (
          <Fact label={plan.is_searchlight ? "Full size" : "Mean size"} value={counted(plan.region_size, "voxel")} />
        )}
        {plan.relabellings && (
          <>
            <Fact
              label="Labellings"
              value={`${plan.relabellings.used.toLocaleString("en")} of ${plan.relabellings.possible}`}
            />
            <Fact label="Smallest p" value={formatP(plan.relabellings.smallest_p)} />
          </>
        )}
        {plan.expected_seconds !== null && (
          <Fact label="Expected time" value={formatDuration(plan.expected_seconds * slowness)} />
        )}
      </Group>
      <RoiSizes rois={plan.rois} />
    </>
  );
}
