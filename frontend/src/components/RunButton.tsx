import { Button, type ButtonProps } from "@mantine/core";
import { IconPlayerPlayFilled } from "@tabler/icons-react";

export function RunButton({ children = "Run", ...button }: ButtonProps & { onClick: () => void }) {
  return (
    <Button leftSection={<IconPlayerPlayFilled size={16} />} px="xl" {...button}>
      {children}
    </Button>
  );
}
