import { Button, type ButtonProps } from "@mantine/core";
import { IconDownload } from "@tabler/icons-react";
import { apiUrl } from "../api/login";

export function DownloadButton({ jobId, ...button }: ButtonProps & { jobId: string }) {
  const href = apiUrl(`/api/jobs/${jobId}/download`);
  return (
    <Button component="a" href={href} download leftSection={<IconDownload size={18} />} {...button}>
      Download
    </Button>
  );
}
