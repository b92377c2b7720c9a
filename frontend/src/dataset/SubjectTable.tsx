import { Badge, Table } from "@mantine/core";
import type { Schemas } from "../api/client";
import { counted } from "../components/format";
import { TextLink } from "../components/links";

const HEAD = ["Conditions", "Runs", "Samples", "Excluded", "Voxels", "Coverage"];

export function SubjectTable({ dataset, shownId }: { dataset: Schemas["DatasetDetail"]; shownId: string }) {
  return (
    <Table.ScrollContainer minWidth={0} maxHeight={260} type="native">
      <Table stickyHeader verticalSpacing={4}>
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Subject</Table.Th>
            {HEAD.map((name) => (
              <Table.Th key={name} ta="right">
                {name}
              </Table.Th>
            ))}
            <Table.Td w={140} />
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {dataset.subjects.map((subject) => (
            <Table.Tr key={subject.id} bg={subject.id === shownId ? "var(--mantine-color-sea-light)" : undefined}>
              <Table.Th scope="row">
                <TextLink
                  to="/datasets/$datasetId"
                  params={{ datasetId: dataset.id }}
                  search={{ subject: subject.id }}
                  resetScroll={false}
                  replace
                  size="sm"
                  fw={600}
                >
                  {subject.name}
                </TextLink>
              </Table.Th>
              {formatCounts(subject).map((count, column) => (
                <Table.Td key={HEAD[column]} ta="right">
                  {count}
                </Table.Td>
              ))}
              <Table.Td ta="right">
                {subject.n_warnings > 0 && <Badge color="orange">{counted(subject.n_warnings, "warning")}</Badge>}
              </Table.Td>
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}

function formatCounts({
  n_conditions,
  n_runs,
  n_samples,
  n_excluded,
  n_voxels,
  coverage_cm3,
}: Schemas["SubjectPublic"]) {
  const counts = [n_conditions, n_runs, n_samples, n_excluded, n_voxels].map((count) => count.toLocaleString("en"));
  return [
    ...counts,
    coverage_cm3 === null ? "–" : `${coverage_cm3.toLocaleString("en", { maximumSignificantDigits: 4 })} cm³`,
  ];
}
