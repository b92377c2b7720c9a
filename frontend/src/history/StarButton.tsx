import { ActionIcon } from "@mantine/core";
import { IconStar, IconStarFilled } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { http, type Schemas } from "../api/client";

export function StarButton({ job: { id, name, is_starred } }: { job: Schemas["JobPublic"] }) {
  const request = { params: { path: { job_id: id } } };
  const toggle = useMutation({
    mutationFn: () =>
      is_starred ? http.DELETE("/api/jobs/{job_id}/star", request) : http.PUT("/api/jobs/{job_id}/star", request),
  });
  return (
    <ActionIcon
      variant="subtle"
      color={is_starred ? "yellow.7" : "gray"}
      aria-label={`Star ${name}`}
      aria-pressed={is_starred}
      onClick={() => toggle.mutate()}
    >
      {is_starred ? <IconStarFilled size={18} /> : <IconStar size={18} />}
    </ActionIcon>
  );
}
