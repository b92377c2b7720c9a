/** The two ways in: with a password, or with a link that sets one. */

import { Center, Paper, PasswordInput, Stack, Text, TextInput, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import { answer, api, http } from "../api/client";
import { startLogin } from "../api/login";
import { Form } from "../components/FormModal";
import { Loaded } from "../components/Loaded";

function Entry({ title, children }: { title: string; children: ReactNode }) {
  useDocumentTitle(`${title} · DecodeLab`);
  return (
    <Center mt="10vh">
      <Paper w={400} p="xl">
        <Stack>
          <Title order={1}>{title}</Title>
          {children}
        </Stack>
      </Paper>
    </Center>
  );
}

export function LoginPage() {
  const logIn = async (username: string, password: string) =>
    startLogin(await answer(http.POST("/api/login", { body: { username, password } })));
  return (
    <Entry title="Log in">
      <Form action="Log in" onSubmit={(field) => logIn(field("username"), field("password"))}>
        <TextInput
          name="username"
          label="Username"
          autoComplete="username"
          autoCapitalize="none"
          required
          withAsterisk={false}
          autoFocus
        />
        <PasswordInput name="password" label="Password" autoComplete="current-password" required withAsterisk={false} />
      </Form>
      <Text size="sm" c="dimmed">
        No account, or forgot the password? The administrator can send you a link.
      </Text>
    </Entry>
  );
}

export function NewPassword() {
  return (
    <PasswordInput
      name="new"
      label="New password"
      description="12 characters or more. A few words do well."
      autoComplete="new-password"
      minLength={12}
      maxLength={200}
      required
      withAsterisk={false}
    />
  );
}

export function WelcomePage() {
  const token = location.hash.slice(1);
  const link = api.useQuery("post", "/api/login/link", { body: { token } }, { staleTime: "static" });
  const setPassword = async (password: string) =>
    startLogin(await answer(http.POST("/api/login/password", { body: { token, password } })), "/");
  return (
    <Entry title="Choose your password">
      <Loaded query={link}>
        {({ username }) => (
          <Form action="Save and log in" onSubmit={(field) => setPassword(field("new"))}>
            <TextInput label="Your username" value={username ?? ""} autoComplete="username" readOnly variant="filled" />
            <NewPassword />
          </Form>
        )}
      </Loaded>
    </Entry>
  );
}
