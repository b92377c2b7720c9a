import { Button, CopyButton, Group, Modal, Stack, Text, TextInput } from "@mantine/core";

interface Props {
  title: string;
  help: string;
  secret: string | undefined;
  onClose: () => void;
}

/** For what is shown only once. */
export function SecretModal({ title, help, secret, onClose }: Props) {
  return (
    <Modal opened={!!secret} onClose={onClose} title={title} size="lg" closeOnClickOutside={false}>
      <Stack>
        <Text size="sm">{help}</Text>
        <Group gap="xs">
          <TextInput
            aria-label="Secret"
            value={secret ?? ""}
            onFocus={({ target }) => target.select()}
            readOnly
            flex={1}
            data-autofocus
          />
          <CopyButton value={secret ?? ""}>
            {({ copied, copy }) => <Button onClick={copy}>{copied ? "Copied" : "Copy"}</Button>}
          </CopyButton>
        </Group>
      </Stack>
    </Modal>
  );
}
