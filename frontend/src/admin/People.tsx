import { Badge, Button, Checkbox, Table, Text, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useState } from "react";
import { useAccount } from "../accounts/useAccount";
import { answer, api, http, type Schemas } from "../api/client";
import { ACTIONS } from "../components/actions";
import { Problem } from "../components/Findings";
import { FIRST_TEXT, FormModal } from "../components/FormModal";
import { formatDate } from "../components/format";
import { Loaded } from "../components/Loaded";
import { SecretModal } from "../components/SecretModal";
import { Section } from "../components/Section";

type Person = Schemas["AccountDetail"];
type Right = keyof Schemas["AccountChange"];

export function People({ hasImportRoot }: { hasImportRoot: boolean }) {
  const me = useAccount();
  const people = api.useQuery("get", "/api/admin/people");
  const [isInviting, { open, close }] = useDisclosure();
  const [link, setLink] = useState<Schemas["PasswordLink"]>();
  const change = api.useMutation("patch", "/api/admin/people/{person_id}");
  const newLink = api.useMutation("post", "/api/admin/people/{person_id}/link", { onSuccess: setLink });
  const invite = async (username: string, name: string) =>
    setLink(await answer(http.POST("/api/admin/people", { body: { username, name } })));

  const rights = Object.entries({
    is_active: "Active",
    is_admin: "Administrator",
    ...(hasImportRoot && { may_import: "Server folders" }),
  }) as [Right, string][];

  function rowOf(person: Person) {
    const params = { path: { person_id: person.id } };
    const isImplied = (right: Right) => right === "may_import" && person.is_admin;
    return [
      <>
        {person.name} {!person.has_password && <Badge color="gray">Invited</Badge>}
      </>,
      person.username,
      ...rights.map(([right, label]) => (
        <Checkbox
          key={right}
          size="xs"
          aria-label={`${label}: ${person.name}`}
          checked={person[right] || isImplied(right)}
          disabled={person.id === me.id || isImplied(right)}
          onChange={({ target }) => change.mutate({ params, body: { [right]: target.checked } })}
        />
      )),
      person.is_active && (
        <Button key="link" size="compact-xs" variant="light" onClick={() => newLink.mutate({ params })}>
          {person.has_password ? "Link to reset the password" : "New invitation link"}
        </Button>
      ),
    ];
  }

  if (!me.username) {
    return (
      <Section title="People">
        <Text size="sm">
          This server has no accounts, and serves only this computer. To share it, run “decodelab add-admin USERNAME”.
        </Text>
      </Section>
    );
  }
  return (
    <Section
      title="People"
      aside={
        <Button size="xs" onClick={open}>
          Invite
        </Button>
      }
    >
      <Problem error={change.error ?? newLink.error} />
      <Loaded query={people}>
        {(people) => (
          <Table
            verticalSpacing={4}
            data={{ head: ["Name", "Username", ...rights.map(([, label]) => label), ACTIONS], body: people.map(rowOf) }}
          />
        )}
      </Loaded>
      <FormModal
        title="Invite somebody"
        action="Make the link"
        opened={isInviting}
        onDone={close}
        onSubmit={(field) => invite(field("username"), field("name"))}
      >
        <TextInput name="name" label="Full name" {...FIRST_TEXT} />
        <TextInput
          name="username"
          label="Username"
          description="Letters, digits and . _ - @"
          pattern="\s*[A-Za-z0-9][A-Za-z0-9._@+\-]*\s*"
          required
        />
      </FormModal>
      <SecretModal
        title="Send them this link"
        help={`Whoever opens it chooses the password, so send it to them alone. It works once, until ${link && formatDate(link.expires_at)}.`}
        secret={link && location.origin + link.path}
        onClose={() => setLink(undefined)}
      />
    </Section>
  );
}
