import { ActionIcon, AppShell, Button, Container, Group, Menu, Text, useMantineColorScheme } from "@mantine/core";
import { IconHelpCircle, IconSunMoon, IconUserCircle } from "@tabler/icons-react";
import { Link, Outlet, useMatchRoute } from "@tanstack/react-router";
import { useRef, useState } from "react";
import { LoginPage } from "./accounts/entry";
import { AccountContext } from "./accounts/useAccount";
import { api, Refusal, type Schemas } from "./api/client";
import { forgetLogin } from "./api/login";
import { Loaded } from "./components/Loaded";
import { ButtonLink } from "./components/links";
import logo from "./logo.svg";
import { MANUAL_TAB } from "./manual/HelpLink";
import { ProjectMenu } from "./projects/ProjectMenu";
import classes from "./Shell.module.css";
import { BackgroundUploads } from "./upload/BackgroundUploads";

export function Shell() {
  const { toggleColorScheme } = useMantineColorScheme();
  const main = useRef<HTMLElement>(null);
  const matchRoute = useMatchRoute();
  const isManual = !!matchRoute({ to: "/manual/$page" });
  const needsNoLogin = isManual || !!matchRoute({ to: "/welcome" });
  const account = api.useQuery(
    "get",
    "/api/account",
    {},
    { enabled: !needsNoLogin, refetchOnWindowFocus: ({ state }) => !state.error },
  );
  // A query without data forgets its error while it is fetched again.
  const [needsLogin, setNeedsLogin] = useState(false);
  if (!needsLogin && account.error instanceof Refusal && account.error.findings[0]?.code === "not_logged_in")
    setNeedsLogin(true);
  const me = needsLogin || needsNoLogin ? undefined : account.data;

  return (
    <AppShell header={{ height: 52 }} bg="var(--page-background)">
      <AppShell.Header>
        <Button className={classes.skip} onClick={() => main.current?.focus()}>
          Skip to the content
        </Button>
        <Container size={1680} h="100%" px="lg">
          <Group h="100%" gap="xs" wrap="nowrap">
            <img src={logo} alt="" width={26} height={26} />
            <Text fw={650} size="lg" mr={me ? "sm" : "auto"}>
              DecodeLab
            </Text>
            {me && <Navigation me={me} />}
            {isManual ? (
              <ButtonLink to="/" variant="subtle" size="compact-md">
                Go to your project
              </ButtonLink>
            ) : (
              <ButtonLink
                to="/manual/$page"
                params={{ page: "tutorial" }}
                target={MANUAL_TAB}
                variant="subtle"
                size="compact-md"
                leftSection={<IconHelpCircle size={18} />}
              >
                Manual
              </ButtonLink>
            )}
            <ActionIcon variant="subtle" color="gray" size="lg" aria-label="Light or dark" onClick={toggleColorScheme}>
              <IconSunMoon size={20} />
            </ActionIcon>
          </Group>
        </Container>
      </AppShell.Header>
      <AppShell.Main ref={main} tabIndex={-1} style={{ outline: 0 }}>
        <Container size={1680} p="lg">
          {me && <BackgroundUploads />}
          <AccountContext value={me}>
            {needsNoLogin ? (
              <Outlet />
            ) : needsLogin ? (
              <LoginPage />
            ) : (
              <Loaded query={account}>{() => <Outlet />}</Loaded>
            )}
          </AccountContext>
        </Container>
      </AppShell.Main>
    </AppShell>
  );
}

function Navigation({ me }: { me: Schemas["Account"] }) {
  const matchRoute = useMatchRoute();
  const logOut = api.useMutation("post", "/api/logout", { onSuccess: forgetLogin });
  const link = (to: "/" | "/jobs" | "/settings" | "/admin", label: string) => (
    <Button component={Link} to={to} size="compact-md" variant={matchRoute({ to }) ? "light" : "subtle"}>
      {label}
    </Button>
  );
  return (
    <Group component="nav" gap={4} flex={1} wrap="nowrap">
      <ProjectMenu />
      {link("/", "Project")}
      {link("/jobs", "History")}
      {link("/settings", me.username ? "Members and trash" : "Trash")}
      <div style={{ flex: 1 }} />
      {me.is_admin && link("/admin", "Administration")}
      {me.username && (
        <Menu position="bottom-end">
          <Menu.Target>
            <Button variant="subtle" size="compact-md" maw={220} leftSection={<IconUserCircle size={20} />}>
              {me.name}
            </Button>
          </Menu.Target>
          <Menu.Dropdown>
            <Menu.Item component={Link} to="/account">
              Password and API tokens
            </Menu.Item>
            <Menu.Item onClick={() => logOut.mutate({})}>Log out</Menu.Item>
          </Menu.Dropdown>
        </Menu>
      )}
    </Group>
  );
}
