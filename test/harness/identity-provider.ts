import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

export const CLIENT = { id: "muster", secret: "a secret: with+marks" };

/** A real OpenID provider on loopback. It demands PKCE, and keeps claims in its user info. */
export class IdentityProvider {
  /** The claims of whoever signs in next. With none, that person declines. */
  person: object | undefined;
  issuer: string;
  readonly #server = createServer();

  /** It is `localhost`, so that to a browser it is another site than 127.0.0.1. */
  async start(redirectUrl: string) {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.issuer = `http://localhost:${this.#server.address().port}`;
    const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
    const provider = new Provider(this.issuer, {
      clients: [
        { client_id: CLIENT.id, client_secret: CLIENT.secret, redirect_uris: [redirectUrl] },
        { client_id: "public", token_endpoint_auth_method: "none", redirect_uris: [redirectUrl] },
      ],
      jwks: { keys: [key] },
      cookies: { keys: ["for tests"] },
      claims: { email: ["email", "email_verified"], groups: ["groups"] },
      pkce: { required: () => true },
      features: { devInteractions: { enabled: false } },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...this.person, sub }) }),
    });
    const answer = provider.callback();
    this.#server.on("request", async (request, response) => {
      if (!request.url.startsWith("/interaction/")) return answer(request, response);
      // A page with a link, so that the way back to Muster begins at this site, as it does after a password.
      if (!request.url.endsWith("/yes")) {
        return response.setHeader("content-type", "text/html").end(`<a href="${request.url}/yes">Continue</a>`);
      }
      if (!this.person) return provider.interactionFinished(request, response, { error: "access_denied" });
      const { params } = await provider.interactionDetails(request, response);
      const grant = new provider.Grant({ accountId: "subject", clientId: params.client_id });
      grant.addOIDCScope("openid email groups");
      const result = { login: { accountId: "subject" }, consent: { grantId: await grant.save() } };
      await provider.interactionFinished(request, response, result);
    });
  }

  stop() {
    this.#server.close().closeAllConnections();
  }
}

/** Follows redirects and the provider's link as a new browser would, until a page or an address with `stopAt` in it. */
export async function browse(start: string, stopAt?: string) {
  const jar = new Map<string, string>();
  for (let url = new URL(start); ; ) {
    const cookie = [...jar].map((pair) => pair.join("=")).join("; ");
    if (stopAt && url.pathname.includes(stopAt)) return { url, cookie };
    const answer = await fetch(url, { redirect: "manual", headers: { cookie } });
    for (const line of answer.headers.getSetCookie()) jar.set(...line.split(";")[0].split("="));
    const text = await answer.text();
    const next = answer.headers.get("location") ?? /href="(.*)">Continue/.exec(text)?.[1];
    if (!next) return { url, status: answer.status, text };
    url = new URL(next, url);
  }
}
