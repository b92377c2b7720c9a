import { Button, Checkbox, Group, Modal, NumberInput, Select, SimpleGrid, Stack, Table, Text } from "@mantine/core";
import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useId, useState } from "react";
import { answer, api, http, type Schemas } from "../api/client";
import { Problem } from "../components/Findings";
import { counted } from "../components/format";
import { Loaded } from "../components/Loaded";
import { rawBody } from "../upload/send";
import { FindingsSummary } from "./FindingsSummary";

type Preview = Schemas["JoinPreview"];
type OptionValue = string | number | boolean | undefined;

interface OptionSchema {
  title: string;
  description: string;
  type?: string;
  default?: OptionValue | null;
  "x-options"?: Record<string, string>;
}

interface JoinSchema {
  properties: Record<string, OptionSchema> & { columns: { propertyNames: { enum: string[] } } };
}

const USUAL_KEYS = ["subject", "run", "condition", "trial"];

interface Props {
  datasetId: string;
  file: File;
  onClose: () => void;
}

/** Shows how a table's rows match the samples, and lets the user correct that before joining. */
export function JoinDialog({ datasetId, file, onClose }: Props) {
  const dialogId = useId();
  const schema = api.useQuery("get", "/api/join-schema").data as JoinSchema | undefined;
  const [columns, setColumns] = useState<Record<string, string | null>>({});
  const [settings, setSettings] = useState<Record<string, OptionValue>>({});
  const [showsAll, setShowsAll] = useState(false);
  const options = JSON.stringify({ columns, ...settings });
  const request = {
    params: { path: { dataset_id: datasetId }, query: { name: file.name, options } },
    ...rawBody(file),
  };
  const preview = useQuery({
    queryKey: ["join-preview", dialogId, options],
    queryFn: () => answer(http.POST("/api/datasets/{dataset_id}/join-preview", request)),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const join = useMutation({
    mutationFn: () => http.POST("/api/datasets/{dataset_id}/joined-tables", request),
    onSuccess: onClose,
  });
  const canJoin = preview.data && !preview.isPlaceholderData && preview.data.subjects.length > 0;

  function renderControls(data: Preview, { properties }: JoinSchema) {
    const keys = properties.columns.propertyNames.enum.filter(
      (key) => showsAll || USUAL_KEYS.includes(key) || key in data.keys || key in columns,
    );
    const optionNames = Object.keys(properties).filter(
      (name) =>
        !["columns", "header_row"].includes(name) && (showsAll || data.settings.includes(name) || name in settings),
    );
    return (
      <>
        <SimpleGrid cols={{ base: 2, sm: 5 }} spacing="xs">
          <NumberInput
            label="Header row"
            placeholder="Detected"
            min={1}
            max={10_000}
            allowDecimal={false}
            onChange={(row) => {
              setSettings({ ...settings, header_row: Number(row) || undefined });
              setColumns({});
            }}
          />
          {keys.map((key) => (
            <Select
              key={key}
              label={`Column of ${key}`}
              placeholder="Not matched"
              data={data.columns}
              value={(key in columns ? columns[key] : data.keys[key]) ?? null}
              onChange={(column) => setColumns({ ...columns, [key]: column })}
              clearable
              clearButtonProps={{ "aria-label": `Do not match on ${key}` }}
            />
          ))}
        </SimpleGrid>
        {optionNames.length > 0 && (
          <SimpleGrid cols={{ base: 1, sm: 2 }} spacing="xs">
            {optionNames.map((name) => (
              <OptionControl
                key={name}
                schema={properties[name] as OptionSchema}
                value={settings[name]}
                onChange={(value) => setSettings({ ...settings, [name]: value })}
              />
            ))}
          </SimpleGrid>
        )}
      </>
    );
  }

  return (
    <Modal opened onClose={onClose} title={`Join ${file.name}`} size={900} closeOnClickOutside={false}>
      <Stack>
        <Loaded query={{ data: schema && preview.data, error: preview.error }}>
          {(data) => (
            <>
              <FirstRows preview={data} />
              {renderControls(data, schema as JoinSchema)}
              <MatchAccount preview={data} optionNames={Object.keys((schema as JoinSchema).properties)} />
            </>
          )}
        </Loaded>
        <Problem error={join.error} />
        <Group gap="xs">
          <Button variant="subtle" mr="auto" onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? "Fewer options" : "All keys and options"}
          </Button>
          <Button variant="default" onClick={onClose}>
            Cancel
          </Button>
          <Button disabled={!canJoin} loading={join.isPending} onClick={() => join.mutate()}>
            Join
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}

function MatchAccount({ preview, optionNames }: { preview: Preview; optionNames: string[] }) {
  const { subjects, added_columns } = preview;
  const sum = (key: "n_matched" | "n_samples") => subjects.reduce((total, subject) => total + subject[key], 0);
  // Remedies name each option's key for the command line. Here its control is on screen.
  const optionKey = new RegExp(` \\((${optionNames.join("|")})\\)`, "g");
  const findings = preview.findings
    .filter(({ code }) => code !== "joined")
    .map((finding) => ({ ...finding, remedy: finding.remedy.replaceAll(optionKey, "") }));
  return (
    <>
      {subjects.length > 0 && (
        <Text role="status" size="sm">
          <b>
            The table matches {sum("n_matched").toLocaleString("en")} of {counted(sum("n_samples"), "sample")}.
          </b>{" "}
          {added_columns.length > 0 ? `Columns to join: ${added_columns.join(", ")}.` : "It adds no column."}
        </Text>
      )}
      <FindingsSummary findings={findings} />
    </>
  );
}

function FirstRows({ preview: { columns, rows, n_rows } }: { preview: Preview }) {
  if (rows.length === 0) return null;
  const caption = n_rows > rows.length ? `The first ${rows.length} of ${counted(n_rows, "row")}` : undefined;
  return (
    <Table.ScrollContainer minWidth={0} type="native" tabIndex={0}>
      <Table verticalSpacing={2} style={{ whiteSpace: "nowrap" }} data={{ head: columns, body: rows, caption }} />
    </Table.ScrollContainer>
  );
}

interface OptionProps {
  schema: OptionSchema;
  value: OptionValue;
  onChange: (value: OptionValue) => void;
}

function OptionControl({ schema, value, onChange }: OptionProps) {
  const labels = { label: schema.title, description: schema.description };
  if (schema.type === "boolean")
    return <Checkbox {...labels} checked={!!value} onChange={({ target }) => onChange(target.checked)} />;
  return (
    <Select
      {...labels}
      placeholder="Detected"
      data={Object.entries(schema["x-options"] ?? {}).map(([value, label]) => ({ value, label }))}
      value={(value ?? schema.default)?.toString() ?? null}
      onChange={(choice) => onChange(choice && /^\d+$/.test(choice) ? Number(choice) : (choice ?? undefined))}
      clearable={!schema.default}
    />
  );
}
