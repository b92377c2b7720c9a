import { Button, NumberInput, PasswordInput, SimpleGrid, Stack, Table, Text, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useState } from "react";
import { answer, api, http } from "../api/client";
import { startLogin } from "../api/login";
import { ACTIONS } from "../components/actions";
import { DeleteButton } from "../components/DeleteButton";
import { FIRST_TEXT, Form, FormModal } from "../components/FormModal";
import { formatDate } from "../components/format";
import { Loaded } from "../components/Loaded";
import { PageHeader } from "../components/PageHeader";
import { SecretModal } from "../components/SecretModal";
import { Section } from "../components/Section";
import { NewPassword } from "./entry";
import { useAccount } from "./useAccount";

export function AccountPage() {
  const me = useAccount();
  const changePassword = async (password: string, new_password: string) =>
    startLogin(await answer(http.PUT("/api/account/password", { body: { password, new_password } })), "/");
  return (
    <Stack>
      <PageHeader
        title={me.name}
        subtitle={`You log in as ${me.username}`}
        onRename={(name) => http.PATCH("/api/account", { body: { name } })}
      />
      <SimpleGrid cols={{ base: 1, md: 2 }} style={{ alignItems: "start" }}>
        <ApiTokens />
        <Section title="Password">
          <Form action="Change the password" onSubmit={(field) => changePassword(field("present"), field("new"))}>
            <input hidden readOnly autoComplete="username" value={me.username ?? ""} />
            <PasswordInput
              name="present"
              label="Present password"
              autoComplete="current-password"
              required
              withAsterisk={false}
            />
            <NewPassword />
            <Text size="sm" c="dimmed">
              This logs you out everywhere else.
            </Text>
          </Form>
        </Section>
      </SimpleGrid>
    </Stack>
  );
}

function ApiTokens() {
  const tokens = api.useQuery("get", "/api/account/tokens");
  const [isAdding, { open, close }] = useDisclosure();
  const [secret, setSecret] = useState<string>();
  const create = async (name: string, days: number) =>
    setSecret((await answer(http.POST("/api/account/tokens", { body: { name, days } }))).token);

  const revokeButton = (id: string, name: string) => (
    <DeleteButton
      what={`the token “${name}”`}
      size={28}
      consequence="Scripts that use it stop working."
      onDelete={() => http.DELETE("/api/account/tokens/{token_id}", { params: { path: { token_id: id } } })}
    />
  );

  return (
    <Section
      title="API tokens"
      aside={
        <Button size="xs" variant="default" onClick={open}>
          New token
        </Button>
      }
    >
      <Text size="sm" c="dimmed">
        A script with one of these can do in your projects what you can.
      </Text>
      <Loaded query={tokens}>
        {(tokens) =>
          tokens.length > 0 && (
            <Table
              verticalSpacing={4}
              data={{
                head: ["Name", "Runs out", ACTIONS],
                body: tokens.map(({ id, name, expires_at }) => [name, formatDate(expires_at), revokeButton(id, name)]),
              }}
            />
          )
        }
      </Loaded>
      <FormModal
        title="A new API token"
        action="Create"
        opened={isAdding}
        onDone={close}
        onSubmit={(field) => create(field("name"), Number(field("days")))}
      >
        <TextInput name="name" label="What it is for" {...FIRST_TEXT} />
        <NumberInput
          name="days"
          label="Days until it runs out"
          defaultValue={365}
          min={1}
          max={3650}
          allowDecimal={false}
          required
        />
      </FormModal>
      <SecretModal
        title="Your new token"
        help="It is shown only now. Scripts send it as “Authorization: Bearer …”."
        secret={secret}
        onClose={() => setSecret(undefined)}
      />
    </Section>
  );
}
