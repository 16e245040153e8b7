import type { Held } from "../../auth/held.ts";
import type { PartyServices } from "../../control/index.ts";
import { API_VERSION } from "../../model/schemas/fields.ts";
import type { Link } from "../../model/schemas/link.ts";
import type { LinkState } from "../../model/schemas/party.ts";
import { toTime } from "../../model/time.ts";
import type { Reason } from "../../scheduler/types.ts";
import { LINKS, type LinkRecord } from "../../store/federation-records.ts";
import { fingerprintOf } from "../identity.ts";
import { type Inbox, type LinkRole, Peer, type PeerOptions } from "./peer.ts";

const WORST_FIRST: readonly LinkState[] = ["Unreachable", "Connecting", "Syncing", "Synced"];

/** A part of federation that syncs objects over links. */
export interface SyncHandler {
  /** The inboxes, by the role of the sending party and by the kind of object. */
  readonly inboxes?: Partial<Record<LinkRole, Readonly<Record<string, Inbox>>>>;
  /** Called when a peer is created, at a join or as the server starts. */
  opened?(party: string, role: LinkRole): void;
  removed?(party: string, role: LinkRole): void;
  /** Called when the link's terms or its state have changed. */
  changed?(party: string): void;
}

interface Entry {
  record: LinkRecord;
  readonly peers: Map<LinkRole, Peer>;
  /** The peers' states when an event was last recorded. */
  recordedStates?: string;
}

/** Every link, and its peers. Each peer runs by itself, so one that is slow or down delays no other. */
export class Links {
  readonly #entries = new Map<string, Entry>();
  readonly #handlers: SyncHandler[] = [];

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "log" | "committer">,
    private readonly logReader: (party: string, role: LinkRole) => PeerOptions["logReader"],
  ) {}

  addHandlers(...handlers: SyncHandler[]): void {
    this.#handlers.push(...handlers);
  }

  get(party: string): LinkRecord | undefined {
    return this.#entries.get(party)?.record;
  }

  all(): LinkRecord[] {
    return [...this.#entries.values()].map(({ record }) => record);
  }

  peer(party: string, role: LinkRole): Peer | undefined {
    return this.#entries.get(party)?.peers.get(role);
  }

  /** Creates and removes a link's peers until they match its record. */
  adopt(record: LinkRecord): void {
    const { name } = record;
    const entry = this.#entries.get(name) ?? { record, peers: new Map<LinkRole, Peer>() };
    entry.record = record;
    this.#entries.set(name, entry);
    this.#setPeer(entry, "host", record.hostUrl !== undefined);
    this.#setPeer(entry, "member", record.isMember ?? false);
    for (const handler of this.#handlers) handler.changed?.(name);
  }

  /** Stores a link, or deletes it if it has no role and no invitation left. */
  put(record: LinkRecord, why?: Reason): void {
    const { name, hostUrl, isMember, invitation } = record;
    const isLinked = hostUrl !== undefined || isMember;
    const kept = isLinked ? record : invitation && { ...record, key: undefined };
    const event = kept ? (this.#entries.has(name) ? "Updated" : "Created") : "Deleted";
    this.services.committer.record({ kind: "Link", name, event, ...why });
    this.services.committer.changes.collections.set(LINKS, name, kept);
    this.adopt(kept ?? record);
    if (!kept) this.#entries.delete(name);
  }

  unconfirmed(): Held[] {
    return this.all().flatMap((record) => {
      const release: Held["release"] = ({ user }) =>
        this.put({ ...record, isUnconfirmed: undefined }, { reason: "Confirmed", message: `confirmed by ${user}` });
      return record.isUnconfirmed
        ? { kind: "Link", name: record.name, detail: `with the key ${fingerprintOf(record.key ?? "")}`, release }
        : [];
    });
  }

  view({ name, labels, spec, createdAtMs, key, hostUrl, invitation, isUnconfirmed }: LinkRecord): Link {
    const peers = this.#entries.get(name)?.peers ?? new Map<LinkRole, Peer>();
    const isOpen = invitation && invitation.expiresAtMs > this.services.clock.now();
    const notJoined = isOpen
      ? { reason: "Invited", message: `${name} has not joined yet` }
      : { reason: "InvitationExpired", message: `${name} did not join in time; invite it again` };
    const worst = worstOf([...peers.values()]);
    return {
      apiVersion: API_VERSION,
      kind: "Link",
      metadata: { name, labels, createdAt: toTime(createdAtMs) },
      spec,
      status: {
        state: worst?.state ?? "Connecting",
        ...(isUnconfirmed ? whyUnconfirmed(name) : worst ? worst.problem : notJoined),
        roles: [...new Set<LinkRole>([...peers.keys(), ...(invitation ? ["member" as const] : [])])].sort(),
        fingerprint: key && fingerprintOf(key),
        url: hostUrl,
        invitationExpiresAt: toTime(invitation?.expiresAtMs),
      },
    };
  }

  close(): void {
    for (const { peers } of this.#entries.values()) for (const peer of peers.values()) peer.close();
  }

  #setPeer(entry: Entry, role: LinkRole, isWanted: boolean): void {
    const party = entry.record.name;
    const old = entry.peers.get(role);
    if (old && !isWanted) {
      entry.peers.delete(role);
      old.remove();
      for (const handler of this.#handlers) handler.removed?.(party, role);
    }
    if (old || !isWanted) return;
    const peer = new Peer(this.services, {
      party,
      inboxes: new Map(this.#handlers.flatMap(({ inboxes }) => Object.entries(inboxes?.[role] ?? {}))),
      workers: () => entry.record.spec.workers,
      logReader: this.logReader(party, role),
      onChange: () => this.#noticeState(entry),
    });
    entry.peers.set(role, peer);
    if (role === "member") peer.awaitDial();
    for (const handler of this.#handlers) handler.opened?.(party, role);
  }

  #noticeState(entry: Entry): void {
    const { name } = entry.record;
    const peers = [...entry.peers.values()];
    const states = peers.map(({ state }) => state).join();
    const worst = worstOf(peers);
    if (!worst || states === entry.recordedStates) return;
    entry.recordedStates = states;
    const { state, problem } = worst;
    this.services.committer.record({ kind: "Link", name, event: state, state, ...problem });
    if (state === "Unreachable")
      this.services.log.warn({ party: name, cause: problem?.message }, "no contact with a party");
    for (const handler of this.#handlers) handler.changed?.(name);
  }
}

export function whyUnconfirmed(party: string): Reason {
  return {
    reason: "Restored",
    message: `it may have been removed since the backup; to use it: muster confirm link ${party}`,
  };
}

function worstOf(peers: Peer[]): Peer | undefined {
  return peers.sort((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state))[0];
}
