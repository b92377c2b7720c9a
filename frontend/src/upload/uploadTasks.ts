/** Uploads in progress. They live outside React, so that they continue when their view is unmounted. */
import { useSyncExternalStore } from "react";
import { queryClient, type Schemas } from "../api/client";
import { type UploadObserver, waitUntilImported } from "./send";

type Upload = Schemas["UploadPublic"];

export type StartUpload = (observer: UploadObserver) => Promise<Upload>;

export interface UploadTask {
  /** Identifies the control that started it, which runs one task at a time. */
  origin: string;
  controller: AbortController;
  isPending: boolean;
  upload?: Upload;
  fraction: number;
  retryCause?: Error;
  error?: unknown;
}

interface State {
  tasks: UploadTask[];
  /** Origins whose control is mounted, and shows its own task. */
  visibleOrigins: string[];
}

let state: State = { tasks: [], visibleOrigins: [] };
const listeners = new Set<() => void>();
const completionHandlers = new Map<string, (upload: Upload) => void>();

function setState(changes: Partial<State>) {
  state = { ...state, ...changes };
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useUploadTasks = () => useSyncExternalStore(subscribe, () => state);

export const isSending = ({ isPending, upload }: UploadTask) => isPending && upload?.state === "receiving";

/** Returns the function that unregisters the control. */
export function registerOrigin(origin: string, onComplete: (upload: Upload) => void) {
  completionHandlers.set(origin, onComplete);
  setState({ visibleOrigins: [...completionHandlers.keys()] });
  return () => {
    completionHandlers.delete(origin);
    // The control has shown how its task ended.
    const tasks = state.tasks.filter((task) => task.origin !== origin || task.isPending);
    setState({ tasks, visibleOrigins: [...completionHandlers.keys()] });
  };
}

/** Abort the origin's task and forget it. The server keeps what it has received. */
export function removeTask(origin: string) {
  state.tasks.find((task) => task.origin === origin)?.controller.abort();
  setState({ tasks: state.tasks.filter((task) => task.origin !== origin) });
}

export async function runTask(origin: string, start: StartUpload) {
  removeTask(origin);
  const controller = new AbortController();
  const update = (changes: Partial<UploadTask>) =>
    setState({ tasks: state.tasks.map((task) => (task.controller === controller ? { ...task, ...changes } : task)) });
  const observer: UploadObserver = {
    signal: controller.signal,
    onProgress: (upload, fraction) => update({ upload, fraction }),
    onRetry: (retryCause) => update({ retryCause }),
  };
  setState({ tasks: [...state.tasks, { origin, controller, isPending: true, fraction: 0 }] });
  try {
    const queued = await start(observer);
    observer.onProgress(queued, 1);
    const upload = await waitUntilImported(queued, observer);
    update({ upload, isPending: false });
    completionHandlers.get(origin)?.(upload);
  } catch (error) {
    controller.abort(); // the other files' requests
    update({ error, isPending: false, retryCause: undefined });
  }
  void queryClient.invalidateQueries();
}

addEventListener("beforeunload", (event) => state.tasks.some(isSending) && event.preventDefault());
