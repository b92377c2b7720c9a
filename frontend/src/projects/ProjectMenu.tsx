import { Button, Menu, ScrollArea, Text, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconPlus, IconSelector } from "@tabler/icons-react";
import { useNavigate } from "@tanstack/react-router";
import { answer, http } from "../api/client";
import { FIRST_TEXT, FormModal } from "../components/FormModal";
import { useCurrentProject } from "./context";

export function ProjectMenu() {
  const navigate = useNavigate();
  const { query, current, choose } = useCurrentProject();
  const [isAdding, { open, close }] = useDisclosure();
  const goTo = (id: string) => navigate({ to: "/" }).then(() => choose(id));

  async function create(name: string) {
    const { id } = await answer(http.POST("/api/projects", { body: { name } }));
    await query.refetch();
    await goTo(id);
  }

  return (
    <>
      {current ? (
        <Menu position="bottom-start">
          <Menu.Target>
            <Button
              variant="default"
              size="compact-md"
              maw={260}
              rightSection={<IconSelector size={16} />}
              aria-label={`${current.name}: switch project`}
            >
              <Text span size="sm" fw={500} truncate>
                {current.name}
              </Text>
            </Button>
          </Menu.Target>
          <Menu.Dropdown maw={420}>
            <ScrollArea.Autosize mah="60vh">
              {query.data?.map(({ id, name, role }) => (
                <Menu.Item
                  key={id}
                  onClick={() => goTo(id)}
                  fw={id === current.id ? 600 : undefined}
                  rightSection={
                    <Text size="xs" c="dimmed">
                      {role}
                    </Text>
                  }
                >
                  {name}
                </Menu.Item>
              ))}
            </ScrollArea.Autosize>
            <Menu.Divider />
            <Menu.Item leftSection={<IconPlus size={16} />} onClick={open}>
              New project
            </Menu.Item>
          </Menu.Dropdown>
        </Menu>
      ) : (
        query.data && (
          <Button size="compact-md" leftSection={<IconPlus size={16} />} onClick={open}>
            New project
          </Button>
        )
      )}
      <FormModal
        title="A new project"
        action="Create"
        opened={isAdding}
        onDone={close}
        onSubmit={(field) => create(field("name"))}
      >
        <TextInput name="name" label="Name" description="Only you see it, until you add members." {...FIRST_TEXT} />
      </FormModal>
    </>
  );
}
