import { Anchor, Table } from "@mantine/core";
import { formatP, formatPosition, formatScore } from "../components/format";
import { Section } from "../components/Section";
import type { Position } from "../viewer/scene";
import type { Layer } from "./layers";
import { TableLink } from "./TableLink";

interface Props {
  measure: Layer;
  cursor?: Position;
  onChoose: (mm: Position) => void;
}

export function ClusterTable({ measure: { clusters = [], clustersUrl, unit }, cursor, onChoose }: Props) {
  const hasLabels = clusters.some(({ label }) => label);
  const head = [
    "Peak (x, y, z in mm)",
    "Voxels",
    "mm³",
    "Value at the peak",
    "Corrected p",
    ...(hasLabels ? ["Label"] : []),
  ];
  return (
    <Section title="Significant clusters" aside={<TableLink href={clustersUrl} />}>
      <Table.ScrollContainer minWidth={0} maxHeight={260} type="native">
        <Table stickyHeader highlightOnHover aria-label="Clusters">
          <Table.Thead>
            <Table.Tr>
              {head.map((name) => (
                <Table.Th key={name}>{name}</Table.Th>
              ))}
            </Table.Tr>
          </Table.Thead>
          <Table.Tbody>
            {clusters.map(({ mm, n_voxels, volume_mm3, value, p_corrected, label }) => (
              <Table.Tr
                key={String(mm)}
                onClick={() => onChoose(mm as Position)}
                bg={String(mm) === String(cursor) ? "var(--mantine-primary-color-light)" : undefined}
                style={{ cursor: "pointer" }}
              >
                <Table.Td>
                  <Anchor component="button" size="sm">
                    {formatPosition(mm)}
                  </Anchor>
                </Table.Td>
                <Table.Td>{n_voxels.toLocaleString("en")}</Table.Td>
                <Table.Td>{Math.round(volume_mm3).toLocaleString("en")}</Table.Td>
                <Table.Td>{formatScore(value, unit)}</Table.Td>
                <Table.Td>{formatP(p_corrected)}</Table.Td>
                {hasLabels && <Table.Td>{label}</Table.Td>}
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      </Table.ScrollContainer>
    </Section>
  );
}
