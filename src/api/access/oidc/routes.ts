// The server is the provider's only client. A sign-in ends in a token of Muster's own, like any other.

import type { FastifyReply } from "fastify";
import { z } from "zod";
import { digestOfToken } from "../../../auth/tokens.ts";
import type { Control } from "../../../control/index.ts";
import { parseDuration } from "../../../model/duration.ts";
import { ERROR_STATUS, MusterError } from "../../../model/errors.ts";
import type { OidcConfig } from "../../../model/schemas/access-config.ts";
import * as api from "../../../model/schemas/sign-in.ts";
import { newToken } from "../../../model/schemas/token.ts";
import { validate } from "../../../model/schemas/validate.ts";
import { SMALL } from "../../bounds/bounds.ts";
import type { Tickets } from "../../console/tickets.ts";
import { type App, described } from "../../routes/schemas.ts";
import { type AccessGuard, viaOf } from "../access-guard.ts";
import { openToAll } from "../rules.ts";
import { personOf } from "./claims.ts";
import { Codes } from "./codes.ts";
import { type PendingSignIn, savePendingSignIn, takePendingSignIn } from "./pending-sign-in.ts";
import type { Provider } from "./provider.ts";

export interface Oidc {
  readonly config: OidcConfig;
  /** The URL at which browsers reach this server. */
  readonly serverUrl: string;
  readonly provider: Provider;
  readonly callback: URL;
}

interface OidcRouteOptions {
  readonly guard: AccessGuard;
  readonly tickets: Tickets;
  readonly oidc: Oidc | undefined;
  readonly homeOwner: string;
}

const redirect = z.string().describe("A redirect, or plain text for a person");

export async function loadOidc(config: OidcConfig, advertised: string): Promise<Oidc> {
  const { Provider } = await import("./provider.ts");
  const serverUrl = advertised.replace(/\/+$/, "");
  const callback = new URL(`${serverUrl}/v1/oidc/callback`);
  return { config, serverUrl, callback, provider: new Provider(config, callback.href) };
}

export function oidcRoutes(app: App, { tokens }: Control, { guard, tickets, oidc, homeOwner }: OidcRouteOptions): void {
  const codes = new Codes();
  const open = (schema: object) => ({ config: openToAll(SMALL), schema: { ...schema, security: [] } });
  const configured = (): Oidc => {
    if (oidc) return oidc;
    throw new MusterError("Unsupported", "this server has no identity provider; sign in with a token");
  };

  app.get(
    "/v1/sign-in",
    open(described("getSignInMethods", "The ways to sign in, besides a token", api.signInMethods)),
    (): api.SignInMethods => ({ oidcUrl: oidc && `${oidc.serverUrl}/v1/oidc/start` }),
  );

  app.get(
    "/v1/oidc/start",
    open({
      ...described("startOidc", "Send a browser to the provider", redirect, 302),
      querystring: api.oidcStartQuery,
    }),
    ({ query }, reply) =>
      forBrowser(reply, async () => {
        const { provider, callback } = configured();
        const { url, checks } = await provider.begin();
        savePendingSignIn(reply, callback, { ...validate(api.oidcStartQuery, query), ...checks });
        return reply.redirect(url);
      }),
  );

  app.get(
    "/v1/oidc/callback",
    open(described("finishOidc", "Where the provider sends the browser back", redirect, 302)),
    (request, reply) =>
      forBrowser(reply, async (progress) => {
        const { config, provider, callback, serverUrl } = configured();
        const { search, searchParams } = new URL(request.url, callback);
        const person = await guard.signingInAtProvider(reply, async () => {
          progress.signIn = takePendingSignIn(reply, callback, searchParams.get("state") ?? "");
          return personOf(await provider.finish(search, progress.signIn), config, homeOwner);
        });
        const { challenge, port } = progress.signIn ?? {};
        if (challenge === undefined) {
          const { secret } = await tokens.signIn(person, "console", parseDuration(config.ttl), viaOf(request));
          return reply.redirect(tickets.issue(digestOfToken(secret), serverUrl).url);
        }
        const code = codes.issue(person, challenge);
        if (port !== undefined) return toCommandLine(reply, port, { code });
        const advice = 'Type this code where you ran "muster login". If you did not run it, close this page.';
        return reply.send(`${advice}\nWhoever is given the code can act as ${person.user}.\n\n${code}\n`);
      }),
  );

  app.post(
    "/v1/oidc/token",
    open({ ...described("redeemOidc", "Exchange a code for a token", newToken, 201), body: api.oidcTokenRequest }),
    async (request, reply) => {
      const { config } = configured();
      const person = await guard.signingIn(
        reply,
        () => codes.redeem(validate(api.oidcTokenRequest, request.body)),
        "code",
      );
      const made = await tokens.signIn(person, "command line", parseDuration(config.ttl), viaOf(request));
      return reply.code(201).header("cache-control", "no-store").send(made);
    },
  );
}

/** Answers in plain text, for a person. A command line that waits is told of a refusal, so that it stops waiting. */
async function forBrowser(
  reply: FastifyReply,
  answer: (progress: { signIn?: PendingSignIn }) => Promise<FastifyReply>,
): Promise<FastifyReply> {
  const progress: { signIn?: PendingSignIn } = {};
  reply.type("text/plain; charset=utf-8");
  reply.headers({ "cache-control": "no-store", "x-content-type-options": "nosniff", "referrer-policy": "no-referrer" });
  try {
    return await answer(progress);
  } catch (error) {
    if (!(error instanceof MusterError)) throw error;
    const port = progress.signIn?.port;
    if (port !== undefined) return toCommandLine(reply, port, { refusal: error.message });
    return reply.code(ERROR_STATUS[error.code]).send(`Muster cannot sign you in: ${error.message}\n`);
  }
}

function toCommandLine(reply: FastifyReply, port: number, query: Record<string, string>): FastifyReply {
  return reply.redirect(`http://127.0.0.1:${port}/?${new URLSearchParams(query)}`);
}
