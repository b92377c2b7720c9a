import { createContext, use } from "react";
import type { Schemas } from "../api/client";

export const AccountContext = createContext<Schemas["Account"] | undefined>(undefined);

/** Its username is null on a server without accounts. */
export function useAccount() {
  const account = use(AccountContext);
  if (!account) throw new Error("This view needs a login.");
  return account;
}
