import { Anchor } from "@mantine/core";

export function TableLink({ href }: { href?: string }) {
  return (
    <Anchor href={href} download size="sm">
      Save as TSV
    </Anchor>
  );
}
