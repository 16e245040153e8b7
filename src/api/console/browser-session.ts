// A session has two halves, and a request needs both. The cookie is out of every script's reach, but browsers send it
// to every port of the host. The key is kept by the page, so it stays within one origin.

import { createHash, randomBytes } from "node:crypto";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Sessions } from "../../auth/sessions.ts";
import { MusterError } from "../../model/errors.ts";
import type { Session } from "../../model/schemas/session.ts";
import { SESSION_KEY } from "../../model/session.ts";
import type { SessionRecord } from "../../store/session-record.ts";

/** Signs in the page that sent the request. The caller has checked that it may have this credential. */
export async function openSession(sessions: Sessions, reply: FastifyReply, credential: string): Promise<Session> {
  const { request } = reply;
  const [cookie, key] = [randomBytes(32).toString("base64url"), randomBytes(32).toString("base64url")];
  const place = { origin: originOf(request), host: request.headers.host ?? "" };
  const session = await sessions.open({ id: digest(`${cookie}.${key}`), credential, ...place });
  setCookie(reply, session, cookie, session.expiresAtMs);
  return { key, expiresAt: new Date(session.expiresAtMs).toISOString() };
}

export async function closeSession(sessions: Sessions, reply: FastifyReply): Promise<void> {
  const session = sessionOf(sessions, reply.request);
  if (!session) throw new MusterError("Invalid", "only a browser has a session to end");
  await sessions.close(session.id);
  setCookie(reply, session, "", 0);
}

/** Returns the request's session, or undefined if it claims none. Throws if the claim is false. */
export function sessionOf(sessions: Sessions, request: FastifyRequest): SessionRecord | undefined {
  const { headers, method } = request;
  const key = keyOf(request);
  if (key === undefined) return undefined;
  const cookies = [...(headers.cookie ?? "").matchAll(/(?:^|; *)muster-\w+=([\w-]+)/g)];
  const [session] = cookies.flatMap(([, cookie]) => sessions.find(digest(`${cookie}.${key}`)) ?? []);
  if (!session) throw new MusterError("Unauthorized", 'the session has ended; "muster console" signs in again');
  // Browsers leave the origin out only when a page reads from its own. A name that was rebound to this address
  // passes for the page's own, but it shows in Host.
  const mayOmitOrigin = method === "GET" && headers.upgrade === undefined;
  const isFromPage = headers.origin === undefined ? mayOmitOrigin : headers.origin === session.origin;
  if (isFromPage && (headers.host ?? "") === session.host) return session;
  throw new MusterError("Unauthorized", "a session works only from the page that signed in");
}

export function originOf({ headers: { origin } }: FastifyRequest): string {
  if (origin !== undefined && /^https?:\/\//.test(origin)) return origin;
  throw new MusterError("Invalid", "only a page in a browser can sign in, and this request names no origin");
}

function keyOf({ headers }: FastifyRequest): string | undefined {
  const offered = headers["sec-websocket-protocol"]?.split(/ *, */);
  const protocol = offered?.find((each) => each.startsWith(SESSION_KEY.protocol));
  return headers[SESSION_KEY.header]?.toString() ?? protocol?.slice(SESSION_KEY.protocol.length);
}

/** The cookie is named for the origin, so that servers on several ports of one host do not replace each other's. */
function setCookie(reply: FastifyReply, { origin }: SessionRecord, value: string, expiresAtMs: number): void {
  const attributes = ["Path=/", `Expires=${new Date(expiresAtMs).toUTCString()}`, "HttpOnly", "SameSite=Strict"];
  if (origin.startsWith("https:")) attributes.push("Secure");
  reply.header("set-cookie", [`muster-${digest(origin).slice(0, 8)}=${value}`, ...attributes].join("; "));
  reply.header("cache-control", "no-store");
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
