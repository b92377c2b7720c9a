import { ActionIcon, Button, Group, Modal, Stack, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconTrash } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { Problem } from "./Findings";

interface Props {
  what: string;
  consequence: string;
  size?: number;
  /** Otherwise it is gone for good. */
  toTrash?: boolean;
  /** In place of the icon. */
  label?: string;
  onDelete: () => Promise<unknown>;
}

export function DeleteButton({ what, consequence, size = 36, toTrash, label, onDelete }: Props) {
  const [opened, { open, close }] = useDisclosure();
  const deletion = useMutation({ mutationFn: onDelete, onSuccess: close });
  return (
    <>
      {label ? (
        <Button variant="default" size="xs" onClick={open}>
          {label}
        </Button>
      ) : (
        <ActionIcon variant="default" size={size} aria-label={`Delete ${what}`} onClick={open}>
          <IconTrash size={18} />
        </ActionIcon>
      )}
      <Modal opened={opened} onClose={close} title={`Delete ${what}?`}>
        <Stack>
          <Text size="sm">
            {consequence}{" "}
            {toTrash ? "It can be restored from the project’s trash for a while." : "This cannot be undone."}
          </Text>
          <Problem error={deletion.error} />
          <Group justify="flex-end" gap="xs">
            <Button variant="default" onClick={close} data-autofocus>
              Keep
            </Button>
            <Button color="red" loading={deletion.isPending} onClick={() => deletion.mutate()}>
              Delete
            </Button>
          </Group>
        </Stack>
      </Modal>
    </>
  );
}
