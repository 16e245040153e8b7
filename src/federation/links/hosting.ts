import { type Actor, requireAdmin } from "../../auth/actor.ts";
import type { PartyServices } from "../../control/index.ts";
import { parseDuration } from "../../model/duration.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import { DEFAULT_TERMS, type Invitation } from "../../model/schemas/link.ts";
import { toTime } from "../../model/time.ts";
import type { PartyIdentity } from "../identity.ts";
import type { Channel } from "../wire/channel.ts";
import { type CallingParty, handshakeAsHost, newToken } from "../wire/handshake.ts";
import { encode, Refused } from "../wire/messages.ts";
import { checkLinkUrl, hashOf, writeInvitation } from "./invitation.ts";
import type { Links } from "./links.ts";

/** The most callers that may be waiting to prove who they are. */
const MOST_HANDSHAKES = 256;

/** Where members reach this server. */
export interface HostAddress {
  readonly url: string;
  /**
   * The port, if the system chose it. It is asked for again at the next start, so that members still find the server.
   */
  readonly chosenPort?: number;
}

/** The host's end of links: it invites, and answers those that dial. */
export class Hosting {
  address: HostAddress | undefined;
  readonly #handshakes = new Set<Channel>();

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "log" | "committer" | "audit">,
    private readonly identity: PartyIdentity,
    private readonly links: Links,
  ) {}

  /** Makes an invitation, which replaces any earlier one to that party. */
  async invite(actor: Actor, party: string, request: { ttl: string; url?: string }): Promise<Invitation> {
    requireAdmin(actor, "invite a party");
    const { services, identity, links, address } = this;
    const host = identity.name;
    if (host === undefined) {
      throw new MusterError("Conflict", "this installation has no name yet; start it with serve --party NAME");
    }
    if (party === host) throw new MusterError("Conflict", `${party} is this installation's own name`);
    const url = checkLinkUrl(request.url ?? address?.url ?? "");
    const secret = newToken();
    const now = services.clock.now();
    const expiresAtMs = now + parseDuration(request.ttl);
    await services.committer.durably(() => {
      const record = links.get(party) ?? { name: party, spec: DEFAULT_TERMS, createdAtMs: now };
      const why = { reason: "Invited", message: `invited by ${actor.user}` };
      links.put({ ...record, invitation: { secretHash: hashOf(secret), expiresAtMs } }, why);
      identity.update({ port: address?.chosenPort });
      services.audit.record(actor, [`Link/${party}`]);
    });
    const invitation = writeInvitation({ url, host, hostKey: identity.key, party, secret });
    return { party, invitation, url, expiresAt: toTime(expiresAtMs) };
  }

  /** Serves a connection that a member has dialled, and resolves once it is over. */
  async answer(channel: Channel): Promise<void> {
    const { services, identity, links } = this;
    // The oldest handshake is dropped, since an honest caller finishes in a moment.
    const [oldest] = this.#handshakes.size >= MOST_HANDSHAKES ? this.#handshakes : [];
    oldest?.send(encode({ type: "refusal", code: "Busy", message: "too many are dialling at once" }));
    oldest?.close("too many are dialling at once");
    this.#handshakes.add(channel);
    const caller = await handshakeAsHost(channel, { clock: services.clock, identity }, (each) => this.#admit(each))
      .catch((error: unknown) => services.log.debug({ cause: messageOf(error) }, "a caller was not let in"))
      .finally(() => this.#handshakes.delete(channel));
    const isKnown = caller && !caller.isLeaving && links.get(caller.party)?.key === caller.key;
    const peer = isKnown ? links.peer(caller.party, "member") : undefined;
    if (peer) await peer.run(channel);
    else channel.close("there is no link");
  }

  close(): void {
    for (const channel of this.#handshakes) channel.close("the server is stopping");
  }

  /** A refusal waits for the commit too: a member that hears "Revoked" ends its work for good. */
  async #admit(caller: CallingParty): Promise<void> {
    const refusal = await this.services.committer.durably(() =>
      caller.secret === undefined ? this.#checkMember(caller) : this.#redeem(caller),
    );
    if (refusal) throw refusal;
  }

  #checkMember({ party, key, isLeaving }: CallingParty): Refused | undefined {
    const record = this.links.get(party);
    if (!record?.isMember || record.key !== key)
      return new Refused("Revoked", `${this.identity.name} has no link with ${party}`);
    if (isLeaving) this.links.put({ ...record, isMember: undefined }, { reason: "Left", message: `${party} has left` });
    // The code must not be "Revoked", on which the member would end its work for good.
    else if (record.isUnconfirmed)
      return new Refused(
        "Unconfirmed",
        `${this.identity.name} has been restored from a backup, and has yet to confirm the link`,
      );
    return undefined;
  }

  #redeem({ party, key, secret = "" }: CallingParty): Refused | undefined {
    const { name: host } = this.identity;
    const record = this.links.get(party);
    if (!record?.invitation || record.invitation.secretHash !== hashOf(secret)) {
      return new Refused("InvitationUsed", `the invitation has been used, or was withdrawn; ask ${host} for a new one`);
    }
    if (record.invitation.expiresAtMs <= this.services.clock.now()) {
      return new Refused("InvitationExpired", `the invitation has expired; ask ${host} for a new one`);
    }
    if (record.key !== undefined && record.key !== key) {
      return new Refused(
        "KeyChanged",
        `${host} knows ${party} by another key, and must first run: muster link leave ${party}`,
      );
    }
    this.links.put(
      { ...record, key, isMember: true, invitation: undefined, isUnconfirmed: undefined },
      { reason: "Joined", message: `${party} has joined` },
    );
    return undefined;
  }
}
