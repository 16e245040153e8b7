import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Actor, Via } from "../../auth/actor.ts";
import type { Control } from "../../control/index.ts";
import { MusterError } from "../../model/errors.ts";
import type { RateLimitsConfig } from "../../model/schemas/access-config.ts";
import { authenticator, type Credentials, type Identity } from "./authentication.ts";
import { bearerOf } from "./bearer.ts";
import { OpenRequests } from "./open-requests.ts";
import { type Provenance, tracer } from "./provenance.ts";
import { RateLimit } from "./rate-limit.ts";
import { checkRule } from "./rules.ts";

declare module "fastify" {
  interface FastifyRequest {
    provenance: Provenance;
    /** Neither `identity` nor `actor` is set on a route that is open. */
    identity: Identity;
    actor: Actor;
  }
}

export interface AccessGuardOptions extends Credentials {
  readonly trustedProxies: readonly string[];
  readonly rateLimits: RateLimitsConfig;
}

const PATH_CHARACTERS = 300;
const UNNAMED = "unknown";

/** Authenticates, rate-limits and authorizes every request, on loopback too, since the API runs commands. */
export class AccessGuard {
  readonly openRequests = new OpenRequests();
  /** The action names that audit entries may have. */
  readonly actions = new Set(["configure", UNNAMED]);
  readonly #requests: RateLimit;
  readonly #failures: RateLimit;
  readonly #identify: ReturnType<typeof authenticator>;

  constructor(
    app: FastifyInstance,
    private readonly control: Control,
    options: AccessGuardOptions,
  ) {
    const { requestsPerSecond, burst, failedSignInsPerMinute: failures } = options.rateLimits;
    this.#requests = new RateLimit({ perSecond: requestsPerSecond, most: burst }, "requests");
    this.#failures = new RateLimit({ perSecond: failures / 60, most: failures }, "failed sign-ins from this address");
    this.#identify = authenticator(control, options);
    const trace = tracer(options.trustedProxies, options.replicas);
    control.tokens.onRevoked(({ id }) => this.openRequests.end(id));

    app.decorateRequest("provenance").decorateRequest("identity").decorateRequest("actor");
    app.addHook("onRoute", ({ schema }) => void this.actions.add(schema?.operationId ?? UNNAMED));
    app.addHook("onRequest", async (request, reply) => {
      request.provenance = await trace(request);
      if (!request.routeOptions.config.open) await this.#admit(request, reply);
    });
    app.addHook("onError", async (request, _reply, error) => {
      const isRefusal = error instanceof MusterError && (error.code === "Forbidden" || error.code === "QueuePolicy");
      if (isRefusal && request.identity) this.#record(request, error);
    });
  }

  /**
   * Runs a check of who somebody is. Its failures are audited, up to the address's limit. A good credential passes even
   * then, so that nobody can lock out those who share an address: none is short enough to be guessed.
   */
  async signingIn<Result>(reply: FastifyReply, check: () => Result | Promise<Result>, way = "token"): Promise<Result> {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof MusterError) || (error.code !== "Unauthorized" && error.code !== "Forbidden")) throw error;
      this.#failures.take(`${way} ${reply.request.provenance.address}`, reply);
      this.#record(reply.request, error);
      throw error;
    }
  }

  /** Like `signingIn`, but an address at its limit gets no try, since each costs the identity provider a request. */
  async signingInAtProvider<Result>(reply: FastifyReply, check: () => Promise<Result>): Promise<Result> {
    this.#failures.check(`provider ${reply.request.provenance.address}`, reply);
    return this.signingIn(reply, check, "provider");
  }

  async #admit(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    const identity = await this.signingIn(reply, () => this.#identify(request));
    if (!identity) {
      throw new MusterError("Unauthorized", 'send "Authorization: Bearer TOKEN"; "muster token create" makes one');
    }
    const { user, role, groups, token, ownsHome } = identity;
    if (token) this.#requests.take(user, reply);
    request.identity = identity;
    const onOwnMachine = ownsHome && request.provenance.isLocal;
    request.actor = { user, groups, isAdmin: role === "admin", onOwnMachine, via: viaOf(request) };
    checkRule(request);
    if (!request.routeOptions.config.revokes) this.openRequests.add(identity, reply);
  }

  #record(request: FastifyRequest, { message }: MusterError): void {
    // A query may hold a code, and a path a token that was given in the place of its id.
    const [path = ""] = request.url.slice(0, PATH_CHARACTERS).split("?");
    const route = `${request.method} ${path}`;
    const told = message.startsWith(`${route} `) ? message : `${route}: ${message}`;
    const detail = told.replace(/muster_[\w-]{16,}/g, "muster_…");
    this.control.audit.refusal(request.identity?.user, viaOf(request), detail);
  }
}

/** Names who is asking: a user, a swarm's member, or on any other open route an address. No user's name has a ":". */
export function callerOf(request: FastifyRequest): string {
  const { identity, routeOptions, provenance } = request;
  if (identity) return identity.user;
  return routeOptions.config.forMembers ? `member:${bearerOf(request)}` : `address:${provenance.address}`;
}

export function viaOf({ routeOptions, identity, provenance }: FastifyRequest): Via {
  const action = routeOptions.schema?.operationId ?? UNNAMED;
  return { action, token: identity?.token?.id, address: provenance.address };
}
