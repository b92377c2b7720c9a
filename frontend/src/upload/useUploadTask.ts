import { useNavigate } from "@tanstack/react-router";
import { useEffect, useEffectEvent } from "react";
import type { Schemas } from "../api/client";
import { registerOrigin, runTask, type StartUpload, useUploadTasks } from "./uploadTasks";

/** The task of one control. If it ends while the control is mounted, this opens its dataset or its options. */
export function useUploadTask(origin: string, onImported?: () => void) {
  const navigate = useNavigate();
  const task = useUploadTasks().tasks.find((candidate) => candidate.origin === origin);
  const onComplete = useEffectEvent(({ id, state, adds_to }: Schemas["UploadPublic"]) => {
    if (state === "choosing") navigate({ to: "/uploads/$uploadId", params: { uploadId: id } });
    if (state !== "done") return;
    navigate({ to: "/datasets/$datasetId", params: { datasetId: adds_to ?? id } });
    onImported?.();
  });
  useEffect(() => registerOrigin(origin, (upload) => onComplete(upload)), [origin]);

  return { task, start: (start: StartUpload) => void runTask(origin, start) };
}
