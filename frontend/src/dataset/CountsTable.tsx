import { Table } from "@mantine/core";
import type { Schemas } from "../api/client";

interface Props {
  samples: Schemas["SubjectDetail"]["samples"];
  excluded?: Record<number, string>;
}

export function CountsTable({ samples, excluded = {} }: Props) {
  const conditions = [...new Set(samples.map(({ condition }) => condition))];
  const runs = [...new Set(samples.map(({ run }) => String(run)))].sort((a, b) =>
    a.localeCompare(b, "en", { numeric: true }),
  );
  const used = Map.groupBy(
    samples.filter((_, row) => !(row in excluded)),
    ({ condition, run }) => `${run}\n${condition}`,
  );
  return (
    <Table.ScrollContainer minWidth={0} maxHeight={400} type="native" tabIndex={0}>
      <Table stickyHeader verticalSpacing={4} horizontalSpacing={6} ta="center">
        <Table.Caption ta="left">The number of samples of each condition in each run.</Table.Caption>
        <Table.Thead>
          <Table.Tr>
            <Table.Th c="dimmed" fw={400}>
              Run
            </Table.Th>
            {runs.map((run) => (
              <Table.Th key={run} ta="center">
                {run}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {conditions.map((condition) => (
            <Table.Tr key={condition}>
              <Table.Th scope="row" fw={500} maw={240} style={{ overflowWrap: "break-word" }}>
                {condition}
              </Table.Th>
              {runs.map((run) => {
                const count = used.get(`${run}\n${condition}`)?.length;
                return (
                  <Table.Td key={run} bg={count ? undefined : "var(--mantine-color-orange-light)"}>
                    {count}
                  </Table.Td>
                );
              })}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}
