import { readFile } from "node:fs/promises";
import * as client from "openid-client";
import { MusterError, messageOf } from "../../../model/errors.ts";
import type { OidcConfig } from "../../../model/schemas/access-config.ts";
import { type Claims, claimOf } from "./claims.ts";

const TIMEOUT_SECONDS = 10;
/** After this long, the provider's metadata and the client secret's file are read again. */
const FRESH_MS = 60_000;
const RETRY_DISCOVERY_MS = 1000;

/** The values that tie the provider's answer to the browser that asked. */
export interface Checks {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
}

/**
 * A client of the identity provider, by the code flow with PKCE. The provider is first contacted at a sign-in, so the
 * server starts without it.
 */
export class Provider {
  #known: { readonly settings: Promise<client.Configuration>; untilMs: number } | undefined;

  constructor(
    private readonly config: OidcConfig,
    private readonly callbackUrl: string,
  ) {}

  async begin(): Promise<{ url: string; checks: Checks }> {
    const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
    const url = client.buildAuthorizationUrl(await this.#settings(), {
      redirect_uri: this.callbackUrl,
      scope: [...new Set(["openid", ...this.config.scopes])].join(" "),
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
      state,
      nonce,
    });
    return { url: url.href, checks: { state, nonce, verifier } };
  }

  /** Completes a sign-in, given the query with which the provider sent the browser back. */
  async finish(query: string, { state, nonce, verifier }: Checks): Promise<Claims> {
    const settings = await this.#settings();
    try {
      const expected = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await client.authorizationCodeGrant(settings, new URL(query, this.callbackUrl), expected);
      const claims = tokens.claims();
      if (!claims) throw new Error("it sent no ID token");
      // Some providers keep all but the subject out of the ID token.
      const isWhole = [this.config.userClaim, this.config.groupsClaim].every((name) => claimOf(claims, name));
      if (isWhole || !settings.serverMetadata().userinfo_endpoint) return claims;
      return { ...(await client.fetchUserInfo(settings, tokens.access_token, claims.sub)), ...claims };
    } catch (error) {
      throw new MusterError("Unauthorized", `the provider did not sign you in: ${causeOf(error)}`);
    }
  }

  #settings(): Promise<client.Configuration> {
    if (this.#known && this.#known.untilMs > Date.now()) return this.#known.settings;
    const known = {
      untilMs: Date.now() + FRESH_MS,
      settings: this.#discover().catch((error: unknown) => {
        known.untilMs = Date.now() + RETRY_DISCOVERY_MS;
        throw new MusterError("Unavailable", `cannot use the provider ${this.config.issuer}: ${causeOf(error)}`);
      }),
    };
    this.#known = known;
    return known.settings;
  }

  async #discover(): Promise<client.Configuration> {
    const { clientId, clientSecretFile } = this.config;
    const issuer = new URL(this.config.issuer);
    const secret = clientSecretFile && (await readFile(clientSecretFile, "utf8")).trim();
    // The configuration allows plain HTTP only on loopback.
    const execute = [
      client.enableNonRepudiationChecks,
      ...(issuer.protocol === "http:" ? [client.allowInsecureRequests] : []),
    ];
    const proof = secret ? proofBy(secret) : client.None();
    return client.discovery(issuer, clientId, undefined, proof, { execute, timeout: TIMEOUT_SECONDS });
  }
}

/** Providers disagree on how a secret is escaped in a header, so it goes in the body where that is offered. */
function proofBy(secret: string): client.ClientAuth {
  return (server, ...rest) => {
    const takesBody = server.token_endpoint_auth_methods_supported?.includes("client_secret_post");
    return (takesBody ? client.ClientSecretPost : client.ClientSecretBasic)(secret)(server, ...rest);
  };
}

function causeOf(thrown: unknown): string {
  const { error, error_description: description, cause } = Object(thrown);
  if (typeof error === "string") return description ? `${error}: ${description}` : error;
  return cause instanceof Error ? `${messageOf(thrown)}: ${cause.message}` : messageOf(thrown);
}
