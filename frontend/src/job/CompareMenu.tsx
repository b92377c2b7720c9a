import { Button, Menu, Text } from "@mantine/core";
import { IconColumns } from "@tabler/icons-react";
import { useNavigate } from "@tanstack/react-router";
import type { Schemas } from "../api/client";
import { formatDate } from "../components/format";
import { useJobs } from "../history/JobTable";

/** With one of the latest jobs of the same kind and dataset. The history compares any two. */
export function CompareMenu({ job }: { job: Schemas["JobPublic"] }) {
  const navigate = useNavigate();
  const alike = useJobs({ dataset_id: job.dataset.id, kind: job.kind, state: "done", limit: 8 }).data?.jobs ?? [];
  const others = alike.filter(({ id }) => id !== job.id);
  if (others.length === 0) return null;
  return (
    <Menu position="bottom-end">
      <Menu.Target>
        <Button variant="default" leftSection={<IconColumns size={18} />}>
          Compare
        </Button>
      </Menu.Target>
      <Menu.Dropdown maw={480}>
        {others.map(({ id, name, created_at }) => (
          <Menu.Item
            key={id}
            onClick={() => navigate({ to: "/compare/$firstId/$secondId", params: { firstId: id, secondId: job.id } })}
          >
            <Text size="sm" lineClamp={2}>
              {name}
            </Text>
            <Text size="xs" c="dimmed">
              {formatDate(created_at)}
            </Text>
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
