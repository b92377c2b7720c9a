import { Anchor, Autocomplete, Group, SegmentedControl, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { api, type Schemas } from "../api/client";
import { apiUrl } from "../api/login";
import { Problem } from "../components/Findings";
import { Section } from "../components/Section";
import { useProject } from "../projects/context";
import { BrainViewer } from "../viewer/BrainViewer";
import { TransformTable } from "./TransformTable";

const TEMPLATES = ["MNI152", "MNI152NLin2009cAsym", "MNI152NLin6Asym", "MNI (SPM)", "Talairach"];
const OVERLAY = { colours: "warm", threshold: 0, maximum: 1, opacity: 0.45 };
const KINDS = [
  { value: "unsaid", label: "Not declared" },
  { value: "template", label: "Normalised to a template" },
  { value: "native", label: "Each subject’s own" },
];
const REFERENCES = {
  mni: "an MNI brain",
  template_image: "the template image of its registration",
  other_subjects: "the mean of up to eight other subjects, as there is no image of this template",
};

interface Props {
  dataset: Schemas["DatasetDetail"];
  subject: Schemas["SubjectDetail"];
}

export function SpaceSection({ dataset, subject }: Props) {
  const { id, template, is_in_template, trashed_at } = dataset;
  const canEdit = useProject().canEdit && !trashed_at;
  const kind = template ? (is_in_template ? "template" : "native") : "unsaid";
  const params = { path: { dataset_id: id } };
  const { data: transforms, error } = api.useQuery("get", "/api/datasets/{dataset_id}/transforms", { params });
  const declare = api.useMutation("put", "/api/datasets/{dataset_id}/space");
  const declareSpace = (kind: string, name: string) =>
    declare.mutate({
      params,
      body: { template: kind === "unsaid" ? null : name, is_in_template: kind === "template" },
    });
  const discovered = transforms?.discovered_templates ?? [];
  const attachedTemplate = transforms?.subjects.find((row) => row.template)?.template;
  const defaultTemplate = attachedTemplate ?? (discovered.length === 1 ? discovered[0] : undefined) ?? "MNI152";
  const row = transforms?.subjects.find(({ subject_id }) => subject_id === subject.id);

  return (
    <Section title="Space">
      <Text size="sm" c="dimmed">
        A group test of maps needs to know that a voxel is the same place in every subject. Tests of ROIs do not.
      </Text>
      <Group align="flex-end">
        <SegmentedControl
          aria-label="Space"
          data={KINDS}
          value={kind}
          onChange={(kind) => declareSpace(kind, template ?? defaultTemplate)}
          disabled={!canEdit}
        />
        {template && (
          <Autocomplete
            key={`${template} ${declare.failureCount}`}
            label="Template"
            data={[...new Set([...discovered, ...TEMPLATES])]}
            defaultValue={template}
            filter={({ options }) => options}
            onOptionSubmit={(name) => declareSpace(kind, name)}
            onBlur={({ target: { value } }) => value.trim() && value !== template && declareSpace(kind, value)}
            disabled={!canEdit}
            w={220}
          />
        )}
      </Group>
      {discovered.length > 1 && (
        <Text size="sm">
          The data came with transforms to several templates: {discovered.join(", ")}. Under “Each subject’s own”, the
          template that you choose selects among them.
        </Text>
      )}
      <Problem error={declare.error ?? error} />
      {kind === "native" && transforms && (
        <TransformTable datasetId={id} subjects={transforms.subjects} canEdit={canEdit} />
      )}
      {row && (kind === "template" || (kind === "native" && subject.warp_id)) && (
        <AlignmentCheck dataset={dataset} subject={subject} reference={row.reference} />
      )}
    </Section>
  );
}

function AlignmentCheck({
  dataset,
  subject,
  reference,
}: Props & { reference: Schemas["SubjectTransforms"]["reference"] }) {
  const [isOpen, { toggle }] = useDisclosure();
  if (!reference) {
    return (
      <Text size="sm" c="dimmed">
        The alignment of {subject.name} cannot be checked: there is no image of this template, and no other subject in
        it.{!dataset.is_in_template && " To get one, attach template.nii.gz together with the transforms."}
      </Text>
    );
  }
  // The URL changes with what it shows, so that the viewer reloads it.
  const others = reference === "other_subjects" ? dataset.subjects.slice(0, 9) : [];
  const state = [dataset.is_in_template, dataset.template, ...[subject, ...others].map(({ warp_id }) => warp_id)];
  const url = apiUrl(`/api/subjects/${subject.id}/in-template.nii?${new URLSearchParams({ of: state.join() })}`);
  return (
    <>
      <Anchor component="button" size="sm" mr="auto" onClick={toggle}>
        {isOpen ? "Hide the overlay" : `Check ${subject.name} on the template`}
      </Anchor>
      {isOpen && (
        <>
          <Text size="sm" c="dimmed">
            In colour: {subject.name}. In grey: {REFERENCES[reference]}.
          </Text>
          <BrainViewer
            key={url}
            backgroundUrl={`${url}&background=true`}
            overlayUrl={url}
            overlayStyle={OVERLAY}
            height={300}
          />
        </>
      )}
    </>
  );
}
