import { ActionIcon, Badge, Group, Stack, Text, TextInput, Title } from "@mantine/core";
import { useDisclosure, useDocumentTitle } from "@mantine/hooks";
import { IconPencil } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { HelpLink } from "../manual/HelpLink";
import type { Topic } from "../manual/topics";
import { FIRST_TEXT, FormModal } from "./FormModal";

type Rename = (name: string) => Promise<unknown>;

interface Props {
  title: string;
  subtitle?: ReactNode;
  help?: Topic;
  simulated?: boolean;
  onRename?: Rename | false;
  children?: ReactNode;
}

export function PageHeader({ title, subtitle, help, simulated, onRename, children }: Props) {
  useDocumentTitle(`${title} · DecodeLab`);
  return (
    <Group justify="space-between" align="flex-start" wrap="nowrap">
      <Stack gap={2} miw={0}>
        <Group gap="xs" wrap="nowrap">
          <Title order={1} lineClamp={2} title={title} style={{ overflowWrap: "anywhere" }}>
            {title}
          </Title>
          {onRename && <RenameButton name={title} onRename={onRename} />}
          {simulated && <SimulatedBadge />}
        </Group>
        <Text c="dimmed" size="sm" style={{ overflowWrap: "anywhere" }}>
          {subtitle}
          {help && (
            <>
              {" "}
              · <HelpLink topic={help}>Help</HelpLink>
            </>
          )}
        </Text>
      </Stack>
      <Group gap="xs" wrap="nowrap" flex="none">
        {children}
      </Group>
    </Group>
  );
}

export function SimulatedBadge() {
  return (
    <Badge color="grape" flex="none">
      Simulated
    </Badge>
  );
}

interface RenameProps {
  name: string;
  onRename: Rename;
  label?: string;
  description?: string;
}

export function RenameButton({ name, onRename, label = "Rename", description }: RenameProps) {
  const [opened, { open, close }] = useDisclosure();
  return (
    <>
      <ActionIcon variant="subtle" color="gray" aria-label={label} onClick={open}>
        <IconPencil size={18} />
      </ActionIcon>
      <FormModal
        title={label}
        action="Save"
        opened={opened}
        onDone={close}
        onSubmit={(field) => onRename(field("name"))}
      >
        <TextInput name="name" label="Name" description={description} defaultValue={name} {...FIRST_TEXT} />
      </FormModal>
    </>
  );
}
