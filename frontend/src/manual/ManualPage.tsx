import { Box, Flex, NavLink, type NavLinkProps, Paper, Stack, Text, TextInput } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { createLink, getRouteApi } from "@tanstack/react-router";
import { type ComponentProps, useState } from "react";
import { Problem } from "../components/Findings";
import { Article } from "./Article";
import { CONTENTS, PAGES, PASSAGES, search } from "./content";

const route = getRouteApi("/manual/$page");

const MOST_MATCHES = 20;

const Entry = createLink((props: NavLinkProps & ComponentProps<"a">) => <NavLink py={4} bdrs="md" {...props} />);

export function ManualPage() {
  const { page } = route.useParams();
  const [query, setQuery] = useState("");
  const markdown = PAGES.get(page);
  useDocumentTitle(`${PASSAGES.find((passage) => passage.page === page)?.pageTitle ?? "Manual"} · DecodeLab`);
  return (
    <Flex gap="lg" align="flex-start" maw={1240} mx="auto">
      <Stack component="nav" aria-label="Manual" gap="xs" w={270} flex="none" pos="sticky" top={72}>
        <TextInput
          type="search"
          aria-label="Search the manual"
          placeholder="Search the manual"
          leftSection={<IconSearch size={16} />}
          value={query}
          onChange={({ target }) => setQuery(target.value)}
        />
        <Box mah="calc(100vh - 135px)" style={{ overflowY: "auto" }}>
          {query.trim() ? <Matches query={query} /> : <Contents />}
        </Box>
      </Stack>
      <Paper component="article" p="xl" flex={1} miw={0}>
        {markdown ? <Article markdown={markdown} /> : <Problem error="The manual has no such page." />}
      </Paper>
    </Flex>
  );
}

function Contents() {
  return CONTENTS.map(({ title, pages }) => (
    <Box key={title} mb="sm">
      <Text size="xs" fw={600} c="dimmed" px="sm" py={4}>
        {title}
      </Text>
      {pages.map(({ page, title }) => (
        <Entry key={page} to="/manual/$page" params={{ page }} label={title} />
      ))}
    </Box>
  ));
}

function Matches({ query }: { query: string }) {
  const matches = search(query).slice(0, MOST_MATCHES);
  if (matches.length === 0)
    return (
      <Text size="sm" c="dimmed" px="sm">
        No passage has all of these words.
      </Text>
    );
  return matches.map(({ page, pageTitle, heading, anchor }) => (
    <Entry
      key={`${page}#${anchor}`}
      to="/manual/$page"
      params={{ page }}
      hash={anchor}
      activeOptions={{ includeHash: true }}
      label={heading}
      description={heading !== pageTitle && pageTitle}
    />
  ));
}
