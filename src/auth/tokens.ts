import { createHash, randomBytes } from "node:crypto";
import { formatDuration, parseDuration } from "../model/duration.ts";
import { errorAt, MusterError } from "../model/errors.ts";
import { pageByName } from "../model/paging.ts";
import { includesRole } from "../model/roles.ts";
import type { Page } from "../model/schemas/requests.ts";
import type { NewToken, Token, TokenQuery, TokenRequest } from "../model/schemas/token.ts";
import { toTime } from "../model/time.ts";
import { quote } from "../model/wording.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Committer } from "../store/committer.ts";
import { TOKENS, type TokenRecord } from "../store/token-record.ts";
import type { Actor, Via } from "./actor.ts";
import type { Audit } from "./audit.ts";
import type { Held } from "./held.ts";

/** Somebody whom the identity provider has vouched for. */
export type Person = Pick<TokenRecord, "user" | "role" | "groups">;

type Terms = Omit<TokenRecord, "id" | "digest" | "createdAtMs">;

const DEFAULT_TTL_MS = parseDuration("30d");
const LONGEST_TTL = "3650d";
const MOST_PER_USER = 200;

export function digestOfToken(secret: string): string {
  return createHash("sha256").update(secret).digest("hex");
}

/** Every token but the home's own. Only digests are kept. */
export class Tokens {
  readonly #byId = new Map<string, TokenRecord>();
  readonly #byDigest = new Map<string, TokenRecord>();
  readonly #observers: ((token: TokenRecord) => void)[] = [];

  constructor(
    private readonly deps: { readonly clock: Clock; readonly committer: Committer; readonly audit: Audit },
    stored: readonly TokenRecord[],
  ) {
    for (const token of stored) this.#adopt(token);
  }

  /** Returns undefined for a token that has expired or been revoked, and throws for one that a restore holds. */
  find(digest: string): TokenRecord | undefined {
    const token = this.#byDigest.get(digest);
    if (!token || !this.#isLive(token)) return undefined;
    if (!token.isUnconfirmed) return token;
    const advice = `get a new one, or ask an admin to run: muster confirm token ${token.id}`;
    throw new MusterError("Unauthorized", `the token is older than a restore of the server's database; ${advice}`);
  }

  unconfirmed(): Held[] {
    const release = (token: TokenRecord): void => this.#store({ ...token, isUnconfirmed: undefined });
    return this.#live()
      .filter(({ isUnconfirmed }) => isUnconfirmed)
      .map((token) => {
        const detail = [`of ${token.user} as ${token.role}`, token.description ?? []].flat().join(": ");
        return { kind: "Token", name: token.id, detail, release: () => release(token) };
      });
  }

  onRevoked(observer: (token: TokenRecord) => void): void {
    this.#observers.push(observer);
  }

  list(actor: Actor, query: TokenQuery): Page<Token> {
    const chosen = this.#live().filter(
      ({ user }) => (actor.isAdmin || user === actor.user) && user === (query.user ?? user),
    );
    const oldestFirst = chosen.map((token) => [`${toTime(token.createdAtMs)}/${token.id}`, token] as const);
    return pageByName(query, oldestFirst, viewToken);
  }

  /** The new token has no power that the actor's own token lacks, and does not outlive that one. */
  async create(actor: Actor, request: TokenRequest): Promise<NewToken> {
    const maker = this.#tokenOf(actor);
    const { user = actor.user, role = maker?.role === "viewer" ? "viewer" : "user", description } = request;
    const groups = [...new Set(request.groups ?? (user === actor.user ? maker?.groups : []))];
    if (maker) checkWithin(maker, { user, role, groups });
    if (this.#live().filter((each) => each.user === user && !each.signIn).length >= MOST_PER_USER) {
      throw new MusterError("Conflict", `${user} has ${MOST_PER_USER} tokens already; revoke some`);
    }
    const expiresAtMs = expiryOf(request.ttl, maker, this.deps.clock.now());
    return this.#issue(actor, {
      user,
      role,
      groups,
      description,
      parent: maker?.id,
      createdBy: actor.user,
      expiresAtMs,
    });
  }

  /** A person's oldest sign-ins make way, so that nobody is locked out by having too many. */
  async signIn(person: Person, signIn: TokenRecord["signIn"], ttlMs: number, via: Via): Promise<NewToken> {
    const { user } = person;
    const earlier = this.#live().filter((each) => each.user === user && each.signIn);
    earlier.sort((a, b) => b.createdAtMs - a.createdAtMs);
    for (const token of earlier.slice(MOST_PER_USER - 1)) this.#revoke(token);
    const expiresAtMs = this.deps.clock.now() + Math.min(ttlMs, parseDuration(LONGEST_TTL));
    const description = `signed in to the ${signIn}`;
    return this.#issue({ user, via }, { ...person, signIn, description, createdBy: user, expiresAtMs });
  }

  /** Revokes the token and those that were made with it, and returns them in that order. */
  async revoke(actor: Actor, id: string): Promise<Token[]> {
    const { committer, audit } = this.deps;
    if (committer.failure) throw committer.failure;
    const [own, token] = [this.#tokenOf(actor), this.#byId.get(id)];
    if (!token || !this.#isLive(token) || !(actor.isAdmin || token.user === actor.user)) {
      // The id is not quoted, since it may be a secret that was given by mistake.
      throw new MusterError("NotFound", 'you have no token with that id; "muster token list" shows the ids');
    }
    if (own && !includesRole(own.role, token.role)) {
      throw new MusterError("Forbidden", `a token with the role ${own.role} may not revoke one with ${token.role}`);
    }
    const ended = this.#revoke(token);
    audit.record(actor, ended.map(titleOf), `of ${token.user}`);
    await committer.flush();
    return ended.map(viewToken);
  }

  async #issue(by: Pick<Actor, "user" | "via">, terms: Terms): Promise<NewToken> {
    const { clock, committer, audit } = this.deps;
    if (committer.failure) throw committer.failure;
    for (const token of this.#byId.values()) if (!this.#isLive(token)) this.#forget(token);
    const secret = `muster_${randomBytes(32).toString("base64url")}`;
    const id = randomBytes(6).toString("hex");
    const token = { ...terms, id, digest: digestOfToken(secret), createdAtMs: clock.now() };
    this.#store(token);
    const groups = token.groups.length > 0 ? `, in ${token.groups.join(", ")}` : "";
    audit.record(
      by,
      [titleOf(token)],
      `for ${token.user} as ${token.role} until ${toTime(token.expiresAtMs)}${groups}`,
    );
    await committer.flush();
    return { ...viewToken(token), secret };
  }

  /** Returns the actor's token, or undefined for the home's owner. */
  #tokenOf({ via }: Actor): TokenRecord | undefined {
    if (via?.token === undefined) return undefined;
    const token = this.#byId.get(via.token);
    if (token && this.#isLive(token)) return token;
    throw new MusterError("Unauthorized", "the token has just expired or been revoked");
  }

  #revoke(first: TokenRecord): TokenRecord[] {
    const [ended, live] = [[first], this.#live()];
    for (const token of ended) {
      ended.push(...live.filter(({ parent }) => parent === token.id));
      this.#forget(token);
      for (const observer of this.#observers) observer(token);
    }
    return ended;
  }

  #store(token: TokenRecord): void {
    this.#adopt(token);
    this.deps.committer.changes.collections.set(TOKENS, token.id, token);
  }

  #adopt(token: TokenRecord): void {
    this.#byId.set(token.id, token);
    this.#byDigest.set(token.digest, token);
  }

  #forget({ id, digest }: TokenRecord): void {
    this.#byId.delete(id);
    this.#byDigest.delete(digest);
    this.deps.committer.changes.collections.set(TOKENS, id, undefined);
  }

  #live(): TokenRecord[] {
    return [...this.#byId.values()].filter((token) => this.#isLive(token));
  }

  #isLive({ expiresAtMs }: TokenRecord): boolean {
    return expiresAtMs > this.deps.clock.now();
  }
}

function checkWithin(maker: TokenRecord, { user, role, groups }: Person): void {
  if (maker.role === "admin") return;
  if (user !== maker.user) throw errorAt("Forbidden", ["user"], "only an admin may make a token for someone else");
  if (!includesRole(maker.role, role)) {
    throw errorAt("Forbidden", ["role"], `a token with the role ${maker.role} may not make one with ${role}`);
  }
  const foreign = groups.find((group) => !maker.groups.includes(group));
  if (foreign !== undefined) throw errorAt("Forbidden", ["groups"], `${user} is not in the group ${quote(foreign)}`);
}

/** A requested ttl is refused if it is too long. The default is cut short instead. */
function expiryOf(ttl: string | undefined, maker: TokenRecord | undefined, nowMs: number): number {
  const leftMs = (maker?.expiresAtMs ?? Number.POSITIVE_INFINITY) - nowMs;
  const ttlMs = ttl === undefined ? Math.min(DEFAULT_TTL_MS, leftMs) : parseDuration(ttl);
  if (ttlMs > parseDuration(LONGEST_TTL)) throw errorAt("Invalid", ["ttl"], `ttl may be at most ${LONGEST_TTL}`);
  if (ttlMs <= leftMs) return nowMs + ttlMs;
  const left = formatDuration(leftMs, 2);
  throw errorAt("Forbidden", ["ttl"], `a token cannot outlive the one that makes it, which expires in ${left}`);
}

function titleOf({ id }: TokenRecord): string {
  return `Token/${id}`;
}

function viewToken(record: TokenRecord): Token {
  const { id, user, role, groups, description, parent, createdBy } = record;
  const [createdAt, expiresAt] = [toTime(record.createdAtMs), toTime(record.expiresAtMs)];
  return { id, user, role, groups: [...groups], description, parent, createdBy, createdAt, expiresAt };
}
