import { MusterClient } from "../../src/client/client.ts";
import type { Session } from "../../src/model/schemas/session.ts";
import type { SignInMethods } from "../../src/model/schemas/sign-in.ts";
import { connection, SERVER_URL } from "./client.ts";
import { sessionKey } from "./session-key.ts";

const WANTED_PAGE = "muster.wanted-page";

/** Spends the ticket in the address, if there is one, having first taken it out of the address and its history. */
export async function redeemTicketInAddress(): Promise<void> {
  const ticket = ticketIn(location.hash);
  if (ticket === null) return;
  history.replaceState(null, "", sessionStorage.getItem(WANTED_PAGE) ?? location.pathname + location.search);
  sessionStorage.removeItem(WANTED_PAGE);
  await redeem(ticket);
}

/** The identity provider sends everyone back to the overview, so this tab keeps the page that it was opened at. */
export function rememberWantedPage(): void {
  sessionStorage.setItem(WANTED_PAGE, location.pathname + location.search);
}

export function signInMethods(): Promise<SignInMethods> {
  return connection.json({ method: "GET", path: ["sign-in"] });
}

/** The token is used for one request, and is kept nowhere. */
export async function signInWithToken(token: string): Promise<void> {
  if (!/^[!-~]+$/.test(token)) throw new Error("a token has no spaces or special characters in it");
  const { url } = await new MusterClient({ url: SERVER_URL.href, token }).ticket();
  await redeem(ticketIn(new URL(url).hash) ?? "");
}

export async function signOut(): Promise<void> {
  await connection.json({ method: "DELETE", path: ["session"] });
  sessionKey.clear();
  sessionStorage.clear();
  location.reload();
}

export function ticketIn(fragment: string): string | null {
  return new URLSearchParams(fragment.slice(1)).get("ticket");
}

async function redeem(ticket: string): Promise<void> {
  const { key } = await connection.json<Session>({ method: "POST", path: ["session"], body: { ticket } });
  sessionKey.set(key);
}
