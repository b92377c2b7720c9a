import { MutationCache, QueryClient } from "@tanstack/react-query";
import createFetchClient from "openapi-fetch";
import createQueryHooks from "openapi-react-query";
import { apiUrl, hasNewerLogin } from "./login";
import type { components, paths } from "./schema.gen";

export type Schemas = components["schemas"];
export type Finding = Schemas["Finding"];

/** The server said no, and why. Trying again would not help. */
export class Refusal extends Error {
  constructor(readonly findings: Finding[]) {
    super(findings.map((finding) => finding.message).join(" "));
  }
}

/** The server, its disk or its database is away, which may pass. */
export class Outage extends Error {}

const noAnswer = () => new Outage("The server does not answer. Check the network, and that DecodeLab is running.");

const OF_A_PROXY_WITHOUT_SERVER = [502, 503, 504];

export const http = createFetchClient<paths>({ baseUrl: apiUrl("") });

http.use({
  async onResponse({ response, schemaPath }) {
    if (response.ok) return;
    const body = await response.json().catch(() => ({}));
    if (body.findings?.[0]?.code === "not_logged_in") {
      if (hasNewerLogin()) location.reload();
      if (schemaPath !== "/api/account") queryClient.invalidateQueries({ queryKey: ["get", "/api/account"] });
    }
    if (body.findings && response.status >= 500)
      throw new Outage(`${body.findings[0].message} ${body.findings[0].remedy}`);
    if (body.findings) throw new Refusal(body.findings);
    if (response.status === 413) throw new Error("That is too large for the server. Compress it, or send less.");
    if (OF_A_PROXY_WITHOUT_SERVER.includes(response.status)) throw noAnswer();
    throw new Error(`The server failed (status ${response.status}). Its log says more.`);
  },
  onError: noAnswer,
});

export const api = createQueryHooks(http);

/** The body of an answer. Failures have been thrown by then. */
export async function answer<T>(request: Promise<{ data?: T }>): Promise<T> {
  return (await request).data as T;
}

export const queryClient: QueryClient = new QueryClient({
  defaultOptions: {
    // The server is usually on this very computer, so it does not matter whether the browser is online.
    queries: { networkMode: "always", retry: (failures, error) => !(error instanceof Refusal) && failures < 2 },
    mutations: { networkMode: "always" },
  },
  mutationCache: new MutationCache({ onSuccess: () => void queryClient.invalidateQueries() }),
});
