import { type Actor, requireAdmin } from "../../auth/actor.ts";
import { checkQueueExists, type PartyServices } from "../../control/index.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import { DEFAULT_TERMS, type JoinRequest } from "../../model/schemas/link.ts";
import type { LeaveNoticeRecord, LinkRecord } from "../../store/federation-records.ts";
import type { PartyIdentity } from "../identity.ts";
import type { Channel, Dial } from "../wire/channel.ts";
import { type DialPurpose, handshakeAsMember } from "../wire/handshake.ts";
import { Refused } from "../wire/messages.ts";
import { type InvitationContents, readInvitation } from "./invitation.ts";
import { LeaveNotices } from "./leave-notices.ts";
import { type Links, whyUnconfirmed } from "./links.ts";

type Host = Pick<LeaveNoticeRecord, "url" | "key" | "party">;

/** The member's end of links: it joins hosts, keeps dialling them, and tells them when it has left. */
export class Membership {
  readonly #leaveNotices: LeaveNotices;
  readonly #closed = new AbortController();

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer" | "audit" | "catalog">,
    private readonly identity: PartyIdentity,
    private readonly links: Links,
    private readonly dial: Dial,
  ) {
    this.#leaveNotices = new LeaveNotices(services, (host, signal) => this.#call(host, { isLeaving: true }, signal));
  }

  /** Starts dialling. The outboxes must be complete by now, since a host drops whatever the first index leaves out. */
  start(leaveNotices: readonly LeaveNoticeRecord[]): void {
    for (const { name, hostUrl } of this.links.all()) if (hostUrl !== undefined) void this.#keepDialling(name);
    for (const notice of leaveNotices) this.#leaveNotices.resume(notice);
  }

  /** Joins a host. Nothing is stored unless the host has accepted the invitation. */
  async join(actor: Actor, { invitation, ...terms }: JoinRequest): Promise<LinkRecord> {
    requireAdmin(actor, "join a host");
    const contents = readInvitation(invitation);
    return this.#leaveNotices.beforeJoin(contents.host, () => this.#join(actor, contents, terms));
  }

  async #join(
    actor: Actor,
    invitation: InvitationContents,
    terms: Omit<JoinRequest, "invitation">,
  ): Promise<LinkRecord> {
    const { services, identity, links } = this;
    const { url, host, hostKey: key, party, secret } = invitation;
    const check = (): void => {
      if ((identity.name ?? party) !== party) {
        throw new MusterError("Conflict", `the invitation is for ${party}, and this installation is ${identity.name}`);
      }
      if (key === identity.key || host === party)
        throw new MusterError("Conflict", "this installation made that invitation; it is for another");
      if ((links.get(host)?.key ?? key) !== key) {
        throw new MusterError("Conflict", `${host} is known here by another key; first run: muster link leave ${host}`);
      }
    };
    check();
    if (terms.queue !== undefined) checkQueueExists(services.catalog, terms.queue, ["queue"]);
    const channel = await this.#call({ url, key, party }, { secret }, this.#closed.signal).catch((error: unknown) => {
      if (error instanceof Refused) throw new MusterError("Conflict", `cannot join ${host}: ${error.message}`);
      throw new MusterError("Unavailable", `cannot reach ${host} at ${url}: ${messageOf(error)}`);
    });
    try {
      return await services.committer.durably(() => {
        check();
        const old = links.get(host) ?? { name: host, spec: DEFAULT_TERMS, createdAtMs: services.clock.now() };
        const given = Object.entries(terms).filter(([, value]) => value !== undefined);
        const record = {
          ...old,
          key,
          hostUrl: url,
          isUnconfirmed: undefined,
          spec: { ...old.spec, ...Object.fromEntries(given) },
        };
        const isNew = !links.peer(host, "host");
        this.#leaveNotices.forget(host);
        identity.update({ name: party });
        links.put(record, { reason: "Joined", message: `joined by ${actor.user}` });
        services.audit.record(actor, [`Link/${host}`]);
        services.committer.afterCommit(() => void (isNew && this.#keepDialling(host, channel)));
        if (!isNew) channel.close("there is a connection already");
        return record;
      });
    } catch (error) {
      channel.close("the link could not be stored");
      throw error;
    }
  }

  async sendLeaveNotice({ name: host, key = "", hostUrl: url }: LinkRecord): Promise<void> {
    if (url !== undefined) await this.#leaveNotices.send({ host, key, url, party: this.identity.name ?? "" });
  }

  close(): void {
    this.#closed.abort();
    this.#leaveNotices.close();
  }

  async #keepDialling(host: string, first?: Channel): Promise<void> {
    const { identity, links } = this;
    const waiting = first ? [first] : [];
    const end = await links.peer(host, "host")?.keepDialling(async (signal) => {
      const { hostUrl: url = "", key = "", isUnconfirmed } = links.get(host) ?? {};
      if (isUnconfirmed) throw new Refused("Unconfirmed", whyUnconfirmed(host).message);
      return waiting.pop() ?? this.#call({ url, key, party: identity.name ?? "" }, {}, signal);
    });
    waiting.pop()?.close("the link is closed");
    const record = links.get(host);
    if (end !== "revoked" || !record) return;
    links.put({ ...record, hostUrl: undefined }, { reason: "Revoked", message: `${host} has removed the link` });
  }

  async #call({ url, key, party }: Host, purpose: DialPurpose, signal: AbortSignal): Promise<Channel> {
    const channel = await this.dial(url, signal);
    const hangUp = (): void => channel.close("the link is closed");
    signal.addEventListener("abort", hangUp);
    if (signal.aborted) hangUp();
    try {
      await handshakeAsMember(
        channel,
        { clock: this.services.clock, identity: this.identity },
        { party, hostKey: key, ...purpose },
      );
      return channel;
    } finally {
      signal.removeEventListener("abort", hangUp);
    }
  }
}
