// Signs in through the server's identity provider. The browser brings back a code, by loopback or by hand.
import { createHash, randomBytes } from "node:crypto";
import { on, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { HttpConnection } from "../../client/connection.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import type { NewToken } from "../../model/schemas/token.ts";
import { openBrowser } from "../browser.ts";
import { note } from "../output/terminal.ts";
import { askForSecret } from "./prompt.ts";

const PATIENCE_MS = 600_000;

type Redeem = (code: string) => Promise<NewToken>;

export async function signInWithOidc(connection: HttpConnection, oidcUrl: string, mayOpen: boolean): Promise<NewToken> {
  const verifier = randomBytes(32).toString("base64url");
  const url = `${oidcUrl}?challenge=${createHash("sha256").update(verifier).digest("base64url")}`;
  const redeem: Redeem = (code) =>
    connection.json({ method: "POST", path: ["oidc", "token"], body: { code, verifier } });
  const token = mayOpen ? await throughBrowser(url, redeem) : undefined;
  if (token) return token;
  note("open this in a browser on any machine, sign in, and type the code that it shows:");
  note(url);
  return redeem((await askForSecret("Code")).trim());
}

/** Signs in through a browser on this machine. Returns undefined where there is no browser to open. */
async function throughBrowser(url: string, redeem: Redeem): Promise<NewToken | undefined> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const requests = on(server, "request", { signal }) as AsyncIterable<[IncomingMessage, ServerResponse]>;
  try {
    if (!(await openBrowser({ url: `${url}&port=${(server.address() as AddressInfo).port}` }))) return undefined;
    note("sign in in your browser; if none has opened, log in again with --no-browser");
    for await (const [request, response] of requests) {
      const token = await answer(new URLSearchParams(request.url?.split("?")[1]), response, redeem);
      if (token) return token;
    }
    return undefined;
  } catch (error) {
    throw signal.aborted ? new MusterError("Unauthorized", "nobody has signed in; log in again") : error;
  } finally {
    server.close().closeAllConnections();
  }
}

/** Answers one request from the browser. Returns undefined if it brings no code, as a request for an icon does not. */
async function answer(query: URLSearchParams, response: ServerResponse, redeem: Redeem): Promise<NewToken | undefined> {
  const [code, refusal] = [query.get("code"), query.get("refusal")];
  const say = (status: number, text: string): Promise<unknown> => {
    response.writeHead(status, { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" });
    return response.destroyed ? Promise.resolve() : once(response.end(`${text}\n`), "close");
  };
  try {
    if (refusal !== null) throw new MusterError("Unauthorized", refusal);
    const token = code === null ? undefined : await redeem(code);
    await (token ? say(200, `You are logged in as ${token.user}. This page can be closed.`) : say(404, "Not found"));
    return token;
  } catch (error) {
    await say(401, `Muster cannot sign you in: ${messageOf(error)}`);
    throw error;
  }
}
