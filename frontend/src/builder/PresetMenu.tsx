import { Button, Menu } from "@mantine/core";
import { IconChevronDown } from "@tabler/icons-react";
import type { Schema } from "../form/fields";

export function PresetMenu({ schema, onChoose }: { schema: Schema; onChoose: (name: string) => void }) {
  return (
    <Menu position="bottom-end">
      <Menu.Target>
        <Button variant="default" rightSection={<IconChevronDown size={16} />}>
          Presets
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>Sets the model, scaling, balancing and measure</Menu.Label>
        {Object.entries(schema.properties?.preset?.["x-options"] ?? {}).map(([name, label]) => (
          <Menu.Item key={name} onClick={() => onChoose(name)}>
            {label}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
