const PREFIX_KEY = "api-prefix";

const storedPrefix = () => localStorage.getItem(PREFIX_KEY) ?? "";

/** Trade the token in the printed address for the cookie, and take it out of the address bar. */
async function logInFromAddress(): Promise<void> {
  const address = new URL(location.href);
  const token = address.searchParams.get("token");
  if (!token) return;
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
  const response = await fetch("/api/login/token", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ token }),
  });
  if (response.ok) localStorage.setItem(PREFIX_KEY, (await response.json()).api_prefix);
}

await logInFromAddress();

const prefix = storedPrefix();

/** The login cookie is sent only below a secret path, so every address of the API goes through here. */
export const apiUrl = (path: string) => `${location.origin}${prefix}${path}`;

export const hasNewerLogin = () => storedPrefix() !== prefix;

/** Loads the page anew, so that nothing of an earlier login stays in it. */
export function startLogin({ api_prefix }: { api_prefix: string }, address?: string): void {
  localStorage.setItem(PREFIX_KEY, api_prefix);
  address ? location.replace(address) : location.reload();
}

/** Drafts go too, since the computer may be shared. */
export function forgetLogin(): void {
  for (const key of Object.keys(localStorage)) if (!key.startsWith("mantine")) localStorage.removeItem(key);
  location.assign("/");
}
