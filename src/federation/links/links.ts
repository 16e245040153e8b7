import type { Held } from "../../auth/held.ts";
import type { PartyServices } from "../../control/index.ts";
import { API_VERSION } from "../../model/schemas/fields.ts";
import type { Link } from "../../model/schemas/link.ts";
import type { LinkState } from "../../model/schemas/party.ts";
import { toTime } from "../../model/time.ts";
import type { Reason } from "../../scheduler/types.ts";
import { LINKS, type LinkRecord } from "../../store/federation-records.ts";
import { fingerprintOf } from "../identity.ts";
import { type Inbox, Line, type LineOptions, type LinkRole } from "./line.ts";

const WORST_FIRST: readonly LinkState[] = ["Unreachable", "Connecting", "Syncing", "Synced"];

/** A part of this room that shares objects over links. */
export interface Sharer {
  /** By the role of the party that sends them, and by kind. */
  readonly inboxes?: Partial<Record<LinkRole, Readonly<Record<string, Inbox>>>>;
  /** A line was made, at a join or as the server starts. */
  opened?(party: string, role: LinkRole): void;
  removed?(party: string, role: LinkRole): void;
  /** The link's terms or its state have changed. */
  changed?(party: string): void;
}

interface Entry {
  record: LinkRecord;
  readonly lines: Map<LinkRole, Line>;
  /** The last that an event was recorded for. */
  told?: string;
}

/** Every link, and its lines. Each runs by itself, so one that is slow or down delays no other. */
export class Links {
  readonly #entries = new Map<string, Entry>();
  readonly #sharers: Sharer[] = [];

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "log" | "committer">,
    private readonly logReader: (party: string, role: LinkRole) => LineOptions["logReader"],
  ) {}

  addSharers(...sharers: Sharer[]): void {
    this.#sharers.push(...sharers);
  }

  get(party: string): LinkRecord | undefined {
    return this.#entries.get(party)?.record;
  }

  all(): LinkRecord[] {
    return [...this.#entries.values()].map(({ record }) => record);
  }

  line(party: string, role: LinkRole): Line | undefined {
    return this.#entries.get(party)?.lines.get(role);
  }

  /** Makes and removes lines until they are those of the record. */
  adopt(record: LinkRecord): void {
    const { name } = record;
    const entry = this.#entries.get(name) ?? { record, lines: new Map<LinkRole, Line>() };
    entry.record = record;
    this.#entries.set(name, entry);
    this.#setLine(entry, "host", record.hostUrl !== undefined);
    this.#setLine(entry, "member", record.isMember ?? false);
    for (const sharer of this.#sharers) sharer.changed?.(name);
  }

  /** A link that has no role and no invitation left is deleted. */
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
    const lines = this.#entries.get(name)?.lines ?? new Map<LinkRole, Line>();
    const isOpen = invitation && invitation.expiresAtMs > this.services.clock.now();
    const uncalled = isOpen
      ? { reason: "Invited", message: `${name} has not joined yet` }
      : { reason: "InvitationExpired", message: `${name} did not join in time; invite it again` };
    const worst = worstOf([...lines.values()]);
    return {
      apiVersion: API_VERSION,
      kind: "Link",
      metadata: { name, labels, createdAt: toTime(createdAtMs) },
      spec,
      status: {
        state: worst?.state ?? "Connecting",
        ...(isUnconfirmed ? whyUnconfirmed(name) : worst ? worst.problem : uncalled),
        roles: [...new Set<LinkRole>([...lines.keys(), ...(invitation ? ["member" as const] : [])])].sort(),
        fingerprint: key && fingerprintOf(key),
        url: hostUrl,
        invitationExpiresAt: toTime(invitation?.expiresAtMs),
      },
    };
  }

  close(): void {
    for (const { lines } of this.#entries.values()) for (const line of lines.values()) line.close();
  }

  #setLine(entry: Entry, role: LinkRole, isWanted: boolean): void {
    const party = entry.record.name;
    const old = entry.lines.get(role);
    if (old && !isWanted) {
      entry.lines.delete(role);
      old.remove();
      for (const sharer of this.#sharers) sharer.removed?.(party, role);
    }
    if (old || !isWanted) return;
    const line = new Line(this.services, {
      party,
      inboxes: new Map(this.#sharers.flatMap(({ inboxes }) => Object.entries(inboxes?.[role] ?? {}))),
      workers: () => entry.record.spec.workers,
      logReader: this.logReader(party, role),
      onChange: () => this.#noticeState(entry),
    });
    entry.lines.set(role, line);
    if (role === "member") line.awaitCall();
    for (const sharer of this.#sharers) sharer.opened?.(party, role);
  }

  #noticeState(entry: Entry): void {
    const { name } = entry.record;
    const lines = [...entry.lines.values()];
    const states = lines.map(({ state }) => state).join();
    const worst = worstOf(lines);
    if (!worst || states === entry.told) return;
    entry.told = states;
    const { state, problem } = worst;
    this.services.committer.record({ kind: "Link", name, event: state, state, ...problem });
    if (state === "Unreachable")
      this.services.log.warn({ party: name, cause: problem?.message }, "no contact with a party");
    for (const sharer of this.#sharers) sharer.changed?.(name);
  }
}

export function whyUnconfirmed(party: string): Reason {
  return {
    reason: "Restored",
    message: `it may have been removed since the backup; to use it: muster confirm link ${party}`,
  };
}

function worstOf(lines: Line[]): Line | undefined {
  return lines.sort((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state))[0];
}
