import { Accordion, ActionIcon, Anchor, Badge, Group, Stack, Table, Text } from "@mantine/core";
import { IconPencil } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { counted } from "../components/format";
import { Section } from "../components/Section";
import { type Entry, groupByRun, ROLE_LABELS } from "./entries";

interface Props {
  entries: Entry[];
  title?: string;
  /** Stands above the table. */
  children?: ReactNode;
  /** Without it, the manifest is read-only. */
  onCorrect?: (entry: Entry) => void;
}

const MAX_COLLAPSED_FILES = 3;
const MAX_TABLE_HEIGHT = 420;

const countFiles = (entries: Entry[]) => entries.reduce((total, { file_count }) => total + file_count, 0);

/** Which file serves which run, and which files are unused. */
export function ManifestSection({ entries, title = "Manifest", children, onCorrect }: Props) {
  const unused = entries.filter(({ role }) => role === "unused");
  const groups = groupByRun(entries);
  const needsAttention = unused.some(({ reason }) => reason !== "Not needed");
  return (
    <Section
      title={title}
      aside={
        <Text size="sm" c="dimmed">
          {counted(entries.length - unused.length, "file")}
        </Text>
      }
    >
      {children}
      {groups.length > 0 && (
        <Table.ScrollContainer minWidth={0} maxHeight={MAX_TABLE_HEIGHT} type="native" tabIndex={0}>
          <Table verticalSpacing={2} stickyHeader withRowBorders={false}>
            <Table.Thead>
              <Table.Tr>
                <Table.Th w={130}>Run</Table.Th>
                <Table.Th w={100}>Role</Table.Th>
                <Table.Th>Files</Table.Th>
              </Table.Tr>
            </Table.Thead>
            {groups.map(({ label, detail, roles }) => (
              <Table.Tbody key={label} aria-label={label} style={{ borderTop: "1px solid var(--table-border-color)" }}>
                {roles.map(([role, files], index) => (
                  <Table.Tr key={role} style={{ verticalAlign: "top" }}>
                    {index === 0 && (
                      <Table.Td rowSpan={roles.length} fw={500}>
                        {label}
                        <Text size="xs" c="dimmed">
                          {detail}
                        </Text>
                      </Table.Td>
                    )}
                    <Table.Td>{ROLE_LABELS[role]}</Table.Td>
                    <Table.Td>
                      <FileList entries={files} onCorrect={onCorrect} />
                    </Table.Td>
                  </Table.Tr>
                ))}
              </Table.Tbody>
            ))}
          </Table>
        </Table.ScrollContainer>
      )}
      {unused.length > 0 && (
        <Accordion variant="contained" defaultValue={onCorrect && needsAttention ? "unused" : null}>
          <Accordion.Item value="unused">
            <Accordion.Control fz="sm">{counted(countFiles(unused), "unused file")}</Accordion.Control>
            <Accordion.Panel>
              <Stack gap="xs">
                {[...Map.groupBy(unused, ({ reason }) => reason)].map(([reason, files]) => (
                  <div key={reason}>
                    <Text size="sm" fw={500}>
                      {reason} ({countFiles(files)})
                    </Text>
                    <FileList entries={files} onCorrect={onCorrect} />
                  </div>
                ))}
              </Stack>
            </Accordion.Panel>
          </Accordion.Item>
        </Accordion>
      )}
    </Section>
  );
}

function FileList({ entries, onCorrect }: Pick<Props, "entries" | "onCorrect">) {
  const [isExpanded, setExpanded] = useState(false);
  const isCollapsed = !isExpanded && entries.length > MAX_COLLAPSED_FILES;
  const visible = isCollapsed ? entries.slice(0, MAX_COLLAPSED_FILES - 1) : entries;
  return (
    <>
      {visible.map((entry) => (
        <Group key={entry.file} gap={6} wrap="nowrap" align="flex-start">
          <FilePath entry={entry} />
          {entry.is_corrected && (
            <Badge size="sm" variant="light" flex="none" mt={1}>
              Corrected
            </Badge>
          )}
          {onCorrect && entry.file_count === 1 && (
            <ActionIcon
              size="sm"
              variant="subtle"
              aria-label={`Correct ${entry.file}`}
              title="Correct"
              onClick={() => onCorrect(entry)}
            >
              <IconPencil size={14} />
            </ActionIcon>
          )}
        </Group>
      ))}
      {isCollapsed && (
        <Anchor component="button" size="sm" onClick={() => setExpanded(true)}>
          Show {entries.length - visible.length} more
        </Anchor>
      )}
    </>
  );
}

function FilePath({ entry: { file, file_count } }: { entry: Entry }) {
  const nameStart = file.lastIndexOf("/") + 1;
  return (
    <Text size="sm" flex={1} style={{ overflowWrap: "anywhere" }}>
      <Text span inherit c="dimmed">
        {file.slice(0, nameStart)}
      </Text>
      {file.slice(nameStart)}
      {file_count > 1 && ` (${counted(file_count, "file")})`}
    </Text>
  );
}
