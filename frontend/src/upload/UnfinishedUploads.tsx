import { Button, Group, Stack, Text } from "@mantine/core";
import { useEffect } from "react";
import { api, queryClient, type Schemas } from "../api/client";
import { DeleteButton } from "../components/DeleteButton";
import { Findings, Problem } from "../components/Findings";
import { Hindrance } from "../components/Hindrance";
import { ButtonLink } from "../components/links";
import { Section } from "../components/Section";
import { HelpLink } from "../manual/HelpLink";
import { useProject } from "../projects/context";
import { RetryButton } from "./RetryButton";
import { useUploadTasks } from "./uploadTasks";

const DESCRIPTIONS = {
  receiving: { title: "is not complete", text: "Drop the same folder again to resume the upload." },
  importing: { title: "is being read", text: "It will appear among the datasets in a moment." },
  choosing: { title: "waits for your choices", text: "Its files are on the server." },
  interrupted: { title: "was interrupted by the server", text: "Its files are kept, so you need not upload again." },
  failed: { title: "could not be imported", text: "Nothing of it was kept." },
};

/** The project's unfinished uploads, except those that this tab is working on. */
export function UnfinishedUploads({ addsTo }: { addsTo?: string }) {
  const { path } = useProject();
  const activeIds = useUploadTasks().tasks.map(({ isPending, upload }) => isPending && upload?.id);
  const { data: uploads = [] } = api.useQuery(
    "get",
    "/api/projects/{project_id}/uploads",
    { params: { path } },
    {
      refetchInterval: ({ state }) =>
        state.data?.some(({ state }) => state === "receiving" || state === "importing") && 1000,
    },
  );

  const count = uploads.length;
  useEffect(() => {
    // An upload that leaves the list may have become a dataset, or added to one.
    return () => {
      for (const route of count ? ["/api/projects/{project_id}/datasets", "/api/datasets/{dataset_id}"] : [])
        void queryClient.invalidateQueries({ queryKey: ["get", route] });
    };
  }, [count]);

  return uploads
    .filter(({ id, adds_to }) => !activeIds.includes(id) && (!addsTo || adds_to === addsTo))
    .map((upload) => <UnfinishedUpload key={upload.id} upload={upload} />);
}

function UnfinishedUpload({ upload }: { upload: Schemas["UploadPublic"] }) {
  const { id, name, state, findings } = upload;
  const discard = api.useMutation("delete", "/api/uploads/{upload_id}");
  const request = { params: { path: { upload_id: id } } };
  if (state === "done") return null;
  const isInterrupted = state === "choosing" && upload.is_server_fault;
  const { title, text } = DESCRIPTIONS[isInterrupted ? "interrupted" : state];
  return (
    <Section
      title={`“${name}” ${title}`}
      aside={
        <Group gap="xs">
          <RetryButton upload={upload} size="xs" />
          {state === "choosing" && (
            <ButtonLink
              to="/uploads/$uploadId"
              params={{ uploadId: id }}
              size="xs"
              variant={isInterrupted ? "default" : "filled"}
            >
              {isInterrupted ? "Options" : "Continue"}
            </ButtonLink>
          )}
          {state === "failed" ? (
            <Button variant="default" size="xs" onClick={() => discard.mutate(request)}>
              Dismiss
            </Button>
          ) : (
            <DeleteButton
              what="this upload"
              label="Discard"
              consequence="Its files are removed from the server."
              onDelete={() => discard.mutateAsync(request)}
            />
          )}
        </Group>
      }
    >
      <Stack gap="xs">
        <Findings findings={state === "importing" ? [] : findings} />
        <Text size="sm" c="dimmed">
          {text} {state === "failed" && <HelpLink topic="data">What to drop</HelpLink>}
        </Text>
        <Problem error={state === "failed" && discard.error} />
        {state === "importing" && <Hindrance />}
      </Stack>
    </Section>
  );
}
