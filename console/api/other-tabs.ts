import type { ServerInfo } from "../../src/model/schemas/requests.ts";
import { SESSION_KEY } from "../../src/model/session.ts";
import { cache, signedOut } from "./cache.ts";
import { connection } from "./client.ts";
import { sessionKey } from "./session-key.ts";

/** Makes the page follow a sign-in or a sign-out in another tab, which replaces the session of all. */
export function followOtherTabs(): void {
  addEventListener("storage", follow);
  // A page that the browser has kept for its Back button hears of no change, and finds out by being refused.
  signedOut.subscribe(follow);
}

async function follow(): Promise<void> {
  const key = sessionKey.stored();
  if (key === sessionKey.get()) return;
  // The same person keeps the page as it is, with its open shell and its draft.
  const isSamePerson = key !== undefined && (await isShownUser(key).catch(() => false));
  if (isSamePerson && signedOut.get() === undefined) return sessionKey.set(key);
  if (!isSamePerson) sessionStorage.clear();
  location.reload();
}

async function isShownUser(key: string): Promise<boolean> {
  const headers = { [SESSION_KEY.header]: key };
  const { user, role } = await connection.json<ServerInfo>({ method: "GET", path: ["server"], headers });
  const shown = cache.getQueryData<ServerInfo>(["server"]);
  return user === shown?.user && role === shown.role;
}
