// While a browser is at the provider, all that is known of its sign-in is in a cookie. So a stranger who starts one
// costs the server no memory, and an answer that was meant for another browser is worth nothing.
import type { FastifyReply } from "fastify";
import { z } from "zod";
import { MusterError } from "../../../model/errors.ts";
import { oidcStartQuery } from "../../../model/schemas/sign-in.ts";

const LIFE_SECONDS = 600;

const pendingSignIn = oidcStartQuery.extend({ state: z.string(), nonce: z.string(), verifier: z.string() });
export type PendingSignIn = z.output<typeof pendingSignIn>;

export function savePendingSignIn(reply: FastifyReply, callback: URL, pending: PendingSignIn): void {
  setCookie(reply, callback, pending.state, Buffer.from(JSON.stringify(pending)).toString("base64url"), LIFE_SECONDS);
}

export function takePendingSignIn(reply: FastifyReply, callback: URL, state: string): PendingSignIn {
  const prefix = `${cookieName(state)}=`;
  const cookie = reply.request.headers.cookie?.split(/; */).find((each) => each.startsWith(prefix)) ?? "";
  try {
    const found = pendingSignIn.parse(JSON.parse(Buffer.from(cookie.slice(prefix.length), "base64url").toString()));
    setCookie(reply, callback, state, "", 0);
    return found;
  } catch {
    throw new MusterError("Unauthorized", "this sign-in began in another browser, or too long ago; start again");
  }
}

/** The cookie is SameSite=Lax, since it is the provider's site that sends the browser back. */
function setCookie(reply: FastifyReply, callback: URL, state: string, value: string, seconds: number): void {
  const attributes = [`Path=${callback.pathname}`, `Max-Age=${seconds}`, "HttpOnly", "SameSite=Lax"];
  if (callback.protocol === "https:") attributes.push("Secure");
  reply.header("set-cookie", [`${cookieName(state)}=${value}`, ...attributes].join("; "));
}

/** Each sign-in has its own cookie, so that two at once do not overwrite each other. */
function cookieName(state: string): string {
  return `muster-sign-in-${state.slice(0, 12)}`;
}
