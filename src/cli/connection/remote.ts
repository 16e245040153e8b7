import { readFileSync } from "node:fs";
import { MusterClient } from "../../client/client.ts";
import { transportTrusting } from "../../client/node-transport.ts";
import type { Home } from "../../home/home.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import { quote } from "../../model/wording.ts";
import { UsageError } from "../exit.ts";

export interface Remote {
  readonly url: string;
  readonly token: string;
  /** The authority for the server's certificate, in PEM, in place of the usual ones. */
  readonly ca?: string;
  /** The token's id, if `login` got it from the identity provider. */
  readonly signIn?: string;
}

export function clientOf({ url, token, ca }: Remote): MusterClient {
  return new MusterClient({ url, token, transport: transportTrusting(ca) });
}

/** The server that the environment or a login points at, if any. */
export function findRemote(home: Home): Remote | undefined {
  const { MUSTER_URL: url, MUSTER_TOKEN: token } = process.env;
  if (!url) {
    const login = readLogin(home);
    return login && { ...login, ca: readAuthority() ?? login.ca };
  }
  if (!token) throw new UsageError("MUSTER_URL is set, so MUSTER_TOKEN must be set too");
  return { url: checkUrl(url), token: checkToken(token), ca: readAuthority() };
}

export function readLogin(home: Home): Remote | undefined {
  try {
    const { url, token, ca, signIn } = JSON.parse(readFileSync(home.login, "utf8"));
    return { url: checkUrl(url), token: checkToken(token), ca, signIn };
  } catch (error) {
    if (Object(error).code === "ENOENT") return undefined;
    // Going on without the login would run work on this machine that was meant for another.
    throw new MusterError("Invalid", `${home.login} cannot be read; run "muster login URL" or "muster logout"`);
  }
}

export function readAuthority(file = process.env.MUSTER_CA_FILE): string | undefined {
  if (!file) return undefined;
  try {
    // Only certificates are kept, since the file may hold a key too.
    const certificates = readFileSync(file, "utf8").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
    if (certificates) return certificates.join("\n");
    throw new Error("it holds no certificate in PEM");
  } catch (error) {
    throw new MusterError("Invalid", `cannot read the authority ${file}: ${messageOf(error)}`);
  }
}

export function checkUrl(text: string): string {
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (url?.username || url?.password) throw new UsageError("a server's URL cannot hold a user name or password");
  if (!url || url.search || url.hash) {
    throw new UsageError(`${quote(text)} is not a server's URL; write it like https://muster.example.com`);
  }
  return url.href.replace(/\/+$/, "");
}

export function checkToken(text: string): string {
  const token = text.trim();
  if (!/^[!-~]+$/.test(token)) throw new UsageError("the token is empty, or has spaces or special characters in it");
  return token;
}
