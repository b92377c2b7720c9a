import { Center, Loader } from "@mantine/core";
import type { ReactNode } from "react";
import { Problem } from "./Findings";

interface Props<T> {
  query: { data: T | undefined; error: unknown };
  children: (data: T) => ReactNode;
}

/** A query's loading and failed states. */
export function Loaded<T>({ query, children }: Props<T>) {
  if (query.data !== undefined) return children(query.data);
  if (query.error) return <Problem error={query.error} />;
  return (
    <Center p="xl">
      <Loader size="sm" aria-label="Loading" />
    </Center>
  );
}
