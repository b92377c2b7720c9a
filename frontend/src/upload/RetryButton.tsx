import { Button, type ButtonProps } from "@mantine/core";
import { api, type Schemas } from "../api/client";

/** Repeats an import that failed on the server's side. Renders nothing for any other upload. */
export function RetryButton({ upload, ...button }: ButtonProps & { upload: Schemas["UploadPublic"] }) {
  const retry = api.useMutation("post", "/api/uploads/{upload_id}/retry");
  if (!upload.is_server_fault || upload.state !== "choosing") return null;
  return (
    <Button
      {...button}
      loading={retry.isPending}
      onClick={() => retry.mutate({ params: { path: { upload_id: upload.id } } })}
    >
      Try again
    </Button>
  );
}
