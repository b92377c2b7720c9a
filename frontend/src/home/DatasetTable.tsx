import { Group, Table } from "@mantine/core";
import type { Schemas } from "../api/client";
import { counted, formatDate } from "../components/format";
import { ButtonLink, TextLink } from "../components/links";
import { SimulatedBadge } from "../components/PageHeader";
import { useProject } from "../projects/context";

export function DatasetTable({ datasets }: { datasets: Schemas["DatasetPublic"][] }) {
  const { canEdit } = useProject();
  return (
    <Table highlightOnHover layout="fixed">
      <Table.Thead>
        <Table.Tr>
          <Table.Th>Name</Table.Th>
          <Table.Th>Format</Table.Th>
          <Table.Th>Content</Table.Th>
          <Table.Th w={190}>Imported</Table.Th>
          <Table.Td w={130} />
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {datasets.map((dataset) => (
          <Table.Tr key={dataset.id}>
            <Table.Td>
              <Group gap="xs" wrap="nowrap">
                <TextLink to="/datasets/$datasetId" params={{ datasetId: dataset.id }} size="sm" fw={600} truncate>
                  {dataset.name}
                </TextLink>
                {dataset.simulated && <SimulatedBadge />}
              </Group>
            </Table.Td>
            <Table.Td>{dataset.source}</Table.Td>
            <Table.Td>
              {dataset.n_subjects > 1 && `${counted(dataset.n_subjects, "subject")} × `}
              {counted(dataset.n_conditions, "condition")} × {counted(dataset.n_runs, "run")}
              {dataset.n_subjects === 1 && `, ${counted(dataset.n_voxels, "voxel")}`}
            </Table.Td>
            <Table.Td>{formatDate(dataset.created_at)}</Table.Td>
            <Table.Td ta="right">
              {canEdit && (
                <ButtonLink
                  to={dataset.holds === "maps" ? "/datasets/$datasetId/group" : "/datasets/$datasetId/analyse"}
                  params={{ datasetId: dataset.id }}
                  size="xs"
                  variant="light"
                >
                  {dataset.holds === "maps" ? "Group test" : "New analysis"}
                </ButtonLink>
              )}
            </Table.Td>
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
