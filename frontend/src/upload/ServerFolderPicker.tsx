import { Anchor, Breadcrumbs, Button, Modal, NavLink, ScrollArea, Stack, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconFolder, IconServer } from "@tabler/icons-react";
import { useState } from "react";
import { api } from "../api/client";
import { Loaded } from "../components/Loaded";

/** Nothing, unless the administrator has allowed a folder. */
export function ServerFolderPicker({ onChoose }: { onChoose: (path: string) => void }) {
  const [opened, { open, close }] = useDisclosure();
  const [parts, setParts] = useState<string[]>([]);
  const path = parts.join("/");
  const root = api.useQuery("get", "/api/server-folders");
  const folders = api.useQuery(
    "get",
    "/api/server-folders",
    { params: { query: { path: path || undefined } } },
    { enabled: opened },
  );
  if (!root.data?.is_enabled) return null;

  return (
    <>
      <Button variant="default" leftSection={<IconServer size={18} />} onClick={open}>
        Folder on the server
      </Button>
      <Modal opened={opened} onClose={close} title="A folder on the server">
        <Stack gap="sm">
          <Breadcrumbs style={{ flexWrap: "wrap" }}>
            {["Top", ...parts].map((name, depth) => (
              <Anchor
                key={parts.slice(0, depth).join("/")}
                component="button"
                size="sm"
                onClick={() => setParts(parts.slice(0, depth))}
              >
                {name}
              </Anchor>
            ))}
          </Breadcrumbs>
          <ScrollArea h={280} type="auto">
            <Loaded query={folders}>
              {({ names }) =>
                names.length === 0 ? (
                  <Text size="sm" c="dimmed">
                    It holds no further folders.
                  </Text>
                ) : (
                  names.map((name) => (
                    <NavLink
                      key={name}
                      component="button"
                      label={name}
                      leftSection={<IconFolder size={18} />}
                      onClick={() => setParts([...parts, name])}
                    />
                  ))
                )
              }
            </Loaded>
          </ScrollArea>
          <Button disabled={!path} onClick={() => onChoose(path)} ml="auto">
            Import this folder
          </Button>
        </Stack>
      </Modal>
    </>
  );
}
