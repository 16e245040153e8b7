import { z } from "zod";
import type { PartyServices } from "../../control/index.ts";
import { MusterError } from "../../model/errors.ts";
import { datasetDescription, type SignedGrant, signedGrant } from "../../model/schemas/dataset.ts";
import { validate } from "../../model/schemas/validate.ts";
import { digestOf } from "../../runtime/digest.ts";
import { HELD_GRANTS, type HeldGrantRecord } from "../../store/federation-records.ts";
import { isSignedBy } from "../identity.ts";
import type { Links, SyncHandler } from "../links/links.ts";
import { MOST_OBJECTS } from "../wire/messages.ts";
import { statementOf, stateOf } from "./signing.ts";

const sharedGrant = z.strictObject({ grant: signedGrant, dataset: datasetDescription, used: z.int32().min(0) });

export type SharedGrant = z.output<typeof sharedGrant>;

/** The grants that members have given this party. One that is revoked stays until another takes its place. */
export class HeldGrants implements SyncHandler {
  readonly #byOwner = new Map<string, Map<string, HeldGrantRecord>>();

  readonly inboxes: SyncHandler["inboxes"] = {
    member: {
      grant: {
        names: (owner) => this.#of(owner).keys(),
        take: (owner, id, value) => this.#take(owner, id, validate(sharedGrant, value)),
        drop: (owner, id, cause) => {
          const record = this.#of(owner).get(id);
          if (cause !== "Withdrawn" && record) this.#set(owner, id, undefined);
          else if (record && !record.isRevoked)
            this.#set(owner, id, { ...record, isRevoked: true, revokedAtMs: this.services.clock.now() });
        },
      },
    },
  };

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer">,
    private readonly links: Links,
    stored: readonly HeldGrantRecord[],
    private readonly onChange: (owner: string) => void,
  ) {
    for (const record of stored) this.#of(record.owner).set(record.grant.id, record);
  }

  all(): HeldGrantRecord[] {
    return [...this.#byOwner.values()].flatMap((records) => [...records.values()]);
  }

  /** Returns all grants for these datasets, newest first, since only their owner can say which are valid. */
  toShow(owner: string, datasets: ReadonlySet<string>): SignedGrant[] {
    return [...this.#of(owner).values()]
      .filter(({ grant }) => datasets.has(grant.terms.dataset))
      .sort((a, b) => b.createdAtMs - a.createdAtMs)
      .map(({ grant }) => grant);
  }

  hasValid(owner: string, dataset: string): boolean {
    return [...this.#of(owner).values()].some(
      ({ grant: { terms }, used, isRevoked }) =>
        !isRevoked && terms.dataset === dataset && stateOf(terms, used, this.services.clock.now()) === "Valid",
    );
  }

  #take(owner: string, id: string, shared: SharedGrant): void {
    const { grant } = shared;
    if (grant.id !== id || !isSignedBy(this.links.get(owner)?.key ?? "", statementOf(grant), grant.signature)) {
      throw new MusterError("Invalid", `the grant is not signed with the key of ${owner}`);
    }
    const records = this.#of(owner);
    for (const [other, { isRevoked, grant: old }] of records) {
      const isReplaced =
        old.terms.dataset === grant.terms.dataset || old.name === grant.name || records.size >= MOST_OBJECTS;
      if (isRevoked && isReplaced && !records.has(id)) this.#set(owner, other, undefined);
    }
    if (!records.has(id) && records.size >= MOST_OBJECTS)
      throw new MusterError("Unavailable", "too many grants have been given");
    this.#set(owner, id, { ...shared, owner, createdAtMs: records.get(id)?.createdAtMs ?? this.services.clock.now() });
  }

  #set(owner: string, id: string, record: HeldGrantRecord | undefined): void {
    const records = this.#of(owner);
    const old = records.get(id);
    if (old && record && digestOf(old) === digestOf(record)) return;
    if (record) records.set(id, record);
    else records.delete(id);
    const event = record ? (record.isRevoked ? "Revoked" : old ? "Updated" : "Created") : "Deleted";
    this.services.committer.record({ kind: "Grant", name: `${owner}/${(record ?? old)?.grant.name}`, event });
    this.services.committer.changes.collections.set(HELD_GRANTS, `${owner}/${id}`, record);
    this.onChange(owner);
  }

  #of(owner: string): Map<string, HeldGrantRecord> {
    const records = this.#byOwner.get(owner) ?? new Map<string, HeldGrantRecord>();
    this.#byOwner.set(owner, records);
    return records;
  }
}
