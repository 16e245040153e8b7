import { createHash } from "node:crypto";
import { z } from "zod";
import { MusterError } from "../../model/errors.ts";
import { isLoopback } from "../../model/loopback.ts";
import { partyName } from "../../model/schemas/party.ts";
import { quote } from "../../model/wording.ts";
import { PROTOCOL, token } from "../wire/messages.ts";

const contents = z.object({
  url: z.string().max(2048),
  host: partyName,
  hostKey: token,
  party: partyName,
  secret: token,
});

export type InvitationContents = z.output<typeof contents>;

/** Encodes an invitation as one word, so that it survives a mail program and a shell. */
export function writeInvitation(invitation: InvitationContents): string {
  return `muster${PROTOCOL}.${Buffer.from(JSON.stringify(invitation)).toString("base64url")}`;
}

export function readInvitation(text: string): InvitationContents {
  const [, version, body = ""] = /^muster(\d{1,9})\.([\w-]*)$/.exec(text.replace(/\s/g, "")) ?? [];
  if (version === undefined)
    throw new MusterError("Invalid", `that is not an invitation; one starts with "muster${PROTOCOL}."`);
  if (Number(version) !== PROTOCOL) {
    const why = `the invitation is for version ${version} of the link protocol, and this server speaks version ${PROTOCOL}`;
    throw new MusterError("Unsupported", `${why}; upgrade the older of the two`);
  }
  let invitation: InvitationContents;
  try {
    invitation = contents.parse(JSON.parse(Buffer.from(body, "base64url").toString()));
  } catch {
    throw new MusterError("Invalid", "the invitation is damaged; was all of it copied?");
  }
  return { ...invitation, url: checkLinkUrl(invitation.url) };
}

export function hashOf(secret: string): string {
  return createHash("sha256").update(secret).digest("base64url");
}

export function checkLinkUrl(text: string): string {
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url || url.search || url.hash || url.username || url.password) {
    throw new MusterError(
      "Invalid",
      `${quote(text)} is not a server's URL; write it like https://muster.example.com:7420`,
    );
  }
  if (url.hostname === "0.0.0.0" || url.hostname === "[::]") {
    const advice = "say where others reach this server, with serve --advertise URL or link invite --url URL";
    throw new MusterError("Invalid", `${url.origin} cannot be dialled; ${advice}`);
  }
  if (url.protocol === "http:" && !isLoopback(url.hostname)) {
    throw new MusterError(
      "Invalid",
      `${url.origin} is not on loopback, so a link needs TLS; use https, and serve --tls-cert`,
    );
  }
  return url.href.replace(/\/+$/, "");
}
