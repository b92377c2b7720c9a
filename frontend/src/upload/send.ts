import pLimit from "p-limit";
import pRetry from "p-retry";
import { answer, http, Outage, type Schemas } from "../api/client";
import type { Selection } from "./selection";

type Upload = Schemas["UploadPublic"];

const BLOCK_BYTES = 16 * 2 ** 20;
const PARALLEL_FILES = 4;
const POLL_INTERVAL_MS = 200;

export const TABLE_SUFFIXES = ".tsv,.csv,.txt,.xlsx";

export interface UploadObserver {
  signal: AbortSignal;
  onProgress: (upload: Upload, fraction: number) => void;
  /** Called with the cause while a request is being retried, and without one when it has succeeded. */
  onRetry: (cause?: Error) => void;
}

/** Retries without limit during an outage: a suspended laptop, a lost network or a restart of the server. */
async function retryRequest<T>({ signal, onRetry }: UploadObserver, request: () => Promise<{ data?: T }>): Promise<T> {
  const body = await pRetry(() => answer(request()), {
    retries: Number.POSITIVE_INFINITY,
    maxTimeout: 5000,
    signal,
    shouldRetry: ({ error }) => error instanceof Outage,
    onFailedAttempt: ({ error }) => onRetry(error),
  });
  onRetry();
  return body;
}

/** Send the blocks that the server lacks or has with other content, and queue the import. */
export async function sendFiles(
  projectId: string,
  { name, files }: Selection,
  addsTo: string | undefined,
  observer: UploadObserver,
): Promise<Upload> {
  const upload = await answer(
    http.POST("/api/projects/{project_id}/uploads", {
      params: { path: { project_id: projectId } },
      body: {
        name,
        adds_to: addsTo,
        files: files.map(({ path, file }) => ({ path, size: file.size, modified: file.lastModified })),
      },
    }),
  );
  const { signal } = observer;
  const totalBytes = files.reduce((sum, { file }) => sum + file.size, 0);
  let sentBytes = 0;
  observer.onProgress(upload, 0);

  async function verifyBlock(path: { upload_id: string; position: number }, offset: number, block: ArrayBuffer) {
    if (!isSecureContext) return false; // browsers offer no hashing over plain HTTP
    const body = { offset, length: block.byteLength, sha256: await computeSha256(block) };
    const { matches } = await retryRequest(observer, () =>
      http.POST("/api/uploads/{upload_id}/files/{position}/verify", { params: { path }, body, signal }),
    );
    return matches;
  }

  async function sendFile({ file }: Selection["files"][number], position: number) {
    const path = { upload_id: upload.id, position };
    for (let offset = 0; offset < file.size; offset += BLOCK_BYTES) {
      const block = await readBlock(file, offset);
      const isReceived = offset + block.byteLength <= (upload.received[position] ?? 0);
      if (!(isReceived && (await verifyBlock(path, offset, block))))
        await retryRequest(observer, () =>
          http.PUT("/api/uploads/{upload_id}/files/{position}", {
            params: { path, query: { offset } },
            signal,
            ...rawBody(block),
          }),
        );
      sentBytes += block.byteLength;
      observer.onProgress(upload, sentBytes / totalBytes);
    }
  }

  const limit = pLimit(PARALLEL_FILES);
  await limit.map(files, sendFile).finally(limit.clearQueue);
  return retryRequest(observer, () =>
    http.POST("/api/uploads/{upload_id}/import", { params: { path: { upload_id: upload.id } }, signal }),
  );
}

/** If `fetch` read the file itself, an unreadable one would look like a network failure and be retried for ever. */
function readBlock(file: File, offset: number): Promise<ArrayBuffer> {
  return file
    .slice(offset, offset + BLOCK_BYTES)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`${file.name} was changed, moved or disconnected during the upload. Drop the folder again.`);
    });
}

async function computeSha256(content: ArrayBuffer): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", content));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function rawBody(content: Blob | ArrayBuffer) {
  return { body: "", bodySerializer: () => content, headers: { "Content-Type": "application/octet-stream" } };
}

export async function waitUntilImported(upload: Upload, observer: UploadObserver): Promise<Upload> {
  let current = upload;
  while (current.state === "importing") {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    current = await retryRequest(observer, () =>
      http.GET("/api/uploads/{upload_id}", { params: { path: { upload_id: upload.id } } }),
    );
  }
  return current;
}
