import { Button, Checkbox, Group, Radio, Text, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { answer, api, http, type Schemas } from "../api/client";
import { DeleteButton } from "../components/DeleteButton";
import { FileAction } from "../components/FileAction";
import { Problem } from "../components/Findings";
import { FIRST_TEXT, FormModal } from "../components/FormModal";
import { Section } from "../components/Section";
import { useProject } from "../projects/context";
import { TABLE_SUFFIXES } from "../upload/send";
import { ChangeList } from "./ChangeList";
import { omitKeys } from "./editEntries";
import { JoinDialog } from "./JoinDialog";
import { RenameCondition } from "./RenameCondition";
import classes from "./SampleEditor.module.css";
import { ORIGIN, SampleTable } from "./SampleTable";

type Edits = Schemas["Edits"];

export function SampleEditor({ datasetId, subject }: { datasetId: string; subject: Schemas["SubjectDetail"] }) {
  const { samples, excluded, edits } = subject;
  const dataset = api.useQuery("get", "/api/datasets/{dataset_id}", {
    params: { path: { dataset_id: datasetId } },
  }).data;
  const canEdit = useProject().canEdit && !dataset?.trashed_at;
  const params = { path: { subject_id: subject.id } };
  const [rowToExclude, setRowToExclude] = useState<number>();
  const [isAddingColumn, setAddingColumn] = useState(false);
  const [tableToJoin, setTableToJoin] = useState<File>();
  const [failureCount, setFailureCount] = useState(0);

  // Serialised, and each applied to the latest edits, so that a quick second edit does not revert the first.
  const save = useMutation({
    scope: { id: subject.id },
    async mutationFn(change: (edits: Edits) => Edits) {
      const latest = await answer(http.GET("/api/subjects/{subject_id}", { params }));
      return http.PUT("/api/subjects/{subject_id}/edits", { params, body: change(latest.edits) });
    },
    onError: () => setFailureCount((count) => count + 1),
  });

  const setCells = (column: string, cells: Record<number, string>) =>
    save.mutate((old) => ({ ...old, cells: { ...old.cells, [column]: { ...old.cells[column], ...cells } } }));
  const getRunRows = (row: number) => [...samples.keys()].filter((other) => samples[other]?.run === samples[row]?.run);

  function exclude(row: number, isWholeRun: boolean, reason: string) {
    const rows = isWholeRun ? getRunRows(row) : [row];
    const reasons = Object.fromEntries(rows.map((index) => [index, reason]));
    save.mutate((old) => ({ ...old, excluded: { ...reasons, ...old.excluded } }));
  }

  /** A run that was excluded as a whole is included as a whole. */
  function include(row: number) {
    const run = getRunRows(row);
    const rows = run.every((index) => excluded[index] === excluded[row]) ? run : [row];
    save.mutate((old) => ({ ...old, excluded: omitKeys(old.excluded, rows.map(String)) }));
  }

  const renderCell = (row: number, column: string, text: string) =>
    ORIGIN.includes(column) ? undefined : (
      <input
        key={`${row} ${text} ${failureCount}`}
        className={classes.cell}
        aria-label={`${column} of sample ${row}`}
        defaultValue={text}
        maxLength={500}
        data-edited={edits.cells[column]?.[row] !== undefined}
        data-excluded={row in excluded}
        onBlur={({ target }) => target.value.trim() !== text && setCells(column, { [row]: target.value })}
        onKeyDown={({ key, currentTarget }) => {
          if (key === "Escape") currentTarget.value = text;
          if (key === "Escape" || key === "Enter") currentTarget.blur();
        }}
      />
    );
  const renderCheckbox = (row: number) => (
    <Checkbox
      size="xs"
      aria-label={`Use sample ${row}`}
      title={excluded[row]}
      checked={!(row in excluded)}
      disabled={!canEdit || (row in excluded && !(row in edits.excluded))}
      onChange={() => (row in excluded ? include(row) : setRowToExclude(row))}
    />
  );

  const changeList = dataset && <ChangeList dataset={dataset} subject={subject} onEdit={save.mutateAsync} />;

  if (!canEdit)
    return (
      <>
        <Section title="Samples">
          <SampleTable samples={samples} action={renderCheckbox} />
        </Section>
        {changeList}
      </>
    );
  return (
    <>
      <Section
        title="Samples"
        aside={
          <Group gap="xs">
            {Object.keys({ ...edits.cells, ...edits.excluded }).length > 0 && (
              <DeleteButton
                what="all edits"
                size={30}
                consequence={`The edited cells and exclusions of ${subject.name} are removed. Joins, renamed conditions and past jobs remain.`}
                onDelete={() => save.mutateAsync(() => ({ cells: {}, excluded: {}, conditions: {} }))}
              />
            )}
            {dataset && dataset.holds !== "maps" && <RenameCondition dataset={dataset} />}
            <Button variant="default" size="xs" onClick={() => setAddingColumn(true)}>
              Add a column
            </Button>
            <FileAction
              size="xs"
              label="Table to join"
              accept={TABLE_SUFFIXES}
              onFiles={([file]) => setTableToJoin(file)}
            >
              Join a table
            </FileAction>
          </Group>
        }
      >
        <Text size="sm" c="dimmed">
          Click a cell to change it. Join a table to add columns about trials or participants, such as reaction times or
          groups.
        </Text>
        <Problem error={save.error} />
        <SampleTable samples={samples} cell={renderCell} action={renderCheckbox} />

        <FormModal
          title="Exclude from analyses"
          action="Exclude"
          opened={rowToExclude !== undefined}
          onDone={() => setRowToExclude(undefined)}
          onSubmit={(field) => exclude(rowToExclude ?? 0, field("extent") === "run", field("reason"))}
        >
          <Radio name="extent" value="sample" label={`Sample ${rowToExclude ?? ""}`} defaultChecked />
          <Radio name="extent" value="run" label={`All of run ${samples[rowToExclude ?? 0]?.run ?? ""}`} />
          <TextInput name="reason" label="Reason" description="It is recorded with each result." {...FIRST_TEXT} />
        </FormModal>
        <FormModal
          title="A new column"
          action="Add"
          opened={isAddingColumn}
          onDone={() => setAddingColumn(false)}
          onSubmit={(field) => setCells(field("name").trim(), {})}
        >
          <TextInput name="name" label="Name of the column" {...FIRST_TEXT} />
        </FormModal>
        {tableToJoin && (
          <JoinDialog datasetId={datasetId} file={tableToJoin} onClose={() => setTableToJoin(undefined)} />
        )}
      </Section>
      {changeList}
    </>
  );
}
