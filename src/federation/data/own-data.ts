import { randomBytes } from "node:crypto";
import type { Held } from "../../auth/held.ts";
import type { PartyServices } from "../../control/index.ts";
import type { ValidGrant } from "../../model/schemas/dataset.ts";
import { plural } from "../../model/wording.ts";
import { Alarms } from "../../runtime/alarms.ts";
import type { Collections } from "../../store/collections.ts";
import {
  DATASETS,
  type DatasetRecord,
  GRANTS,
  type GrantRecord,
  REVOCATIONS,
  type RevocationRecord,
} from "../../store/federation-records.ts";
import type { PartyIdentity } from "../identity.ts";
import { Ledger } from "../ledger.ts";
import type { Links, SyncHandler } from "../links/links.ts";
import type { LinkRole } from "../links/peer.ts";
import type { SharedGrant } from "./held-grants.ts";
import { statementOf } from "./signing.ts";

type Revoker = Pick<RevocationRecord, "by" | "message">;

/** This party's datasets and grants. A host is sent the grants that are for it, each with its dataset's description. */
export class OwnData implements SyncHandler {
  readonly datasets: Map<string, DatasetRecord>;
  readonly grants = new Map<string, GrantRecord>();
  /** The latest revocations, by the grant's name. One goes when a grant of its name is given again. */
  readonly revocations: Ledger<RevocationRecord>;
  readonly #grantsByDataset = new Map<string, Map<string, GrantRecord>>();
  /** Jobs that wait with a grant are refused as it expires, and not when they are next looked at. */
  readonly #expiries: Alarms<string>;

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer">,
    private readonly identity: PartyIdentity,
    private readonly links: Links,
    collections: Collections,
    private readonly onChange: (party: string) => void,
  ) {
    this.datasets = new Map(collections.all(DATASETS).map((record) => [record.name, record]));
    this.revocations = new Ledger(services.committer, REVOCATIONS, collections, ({ grant }) => grant.name);
    this.#expiries = new Alarms(services.clock, (name) => {
      const grant = this.grants.get(name);
      if (grant) onChange(grant.terms.party);
    });
    for (const record of collections.all(GRANTS)) this.#file(record);
  }

  grantsFor(dataset: string): GrantRecord[] {
    return [...(this.#grantsByDataset.get(dataset)?.values() ?? [])];
  }

  grantsTo(party: string): GrantRecord[] {
    return [...this.grants.values()].filter(({ terms }) => terms.party === party);
  }

  opened(party: string, role: LinkRole): void {
    if (role === "host") for (const grant of this.grantsTo(party)) this.#publish(grant);
  }

  removed(party: string, role: LinkRole): void {
    if (role === "host") this.revokeAllTo(party);
  }

  /** Revokes the grants to a host whose link is removed, since another organisation might take its name next. */
  revokeAllTo(host: string, by?: string): void {
    for (const grant of this.grantsTo(host)) this.revoke(grant, { by, message: `the link with ${host} was removed` });
  }

  putDataset(record: DatasetRecord): void {
    const { name } = record;
    this.services.committer.record({ kind: "Dataset", name, event: this.datasets.has(name) ? "Updated" : "Created" });
    this.services.committer.changes.collections.set(DATASETS, name, record);
    this.datasets.set(name, record);
    for (const grant of this.grantsFor(name)) this.#publish(grant);
  }

  deleteDataset(name: string, by: string): void {
    for (const grant of this.grantsFor(name)) this.revoke(grant, { by, message: "its dataset was deleted" });
    this.services.committer.record({ kind: "Dataset", name, event: "Deleted" });
    this.services.committer.changes.collections.set(DATASETS, name, undefined);
    this.datasets.delete(name);
    this.#grantsByDataset.delete(name);
  }

  /** A new expiry or number of uses amends a grant, which keeps its count. Another dataset or party replaces it. */
  putGrant({ metadata: { name, labels }, spec: terms }: ValidGrant, by: string): void {
    const before = this.grants.get(name);
    const old = before?.terms.dataset === terms.dataset && before.terms.party === terms.party ? before : undefined;
    if (before && !old) this.revoke(before, { by, message: "another grant took its name" });
    this.revocations.delete(name);
    const { id = randomBytes(12).toString("base64url"), used = 0, createdAtMs = this.services.clock.now() } = old ?? {};
    const signature = this.identity.sign(statementOf({ id, name, terms }));
    this.#store({ id, name, terms, signature, labels, used, createdAtMs }, old ? "Updated" : "Created");
  }

  unconfirmed(): Held[] {
    return [...this.grants.values()].flatMap((grant) => {
      const detail = `of ${grant.terms.dataset} to ${grant.terms.party}, used ${plural(grant.used, "time")} by the backup`;
      const release = (): void => this.#store({ ...grant, isUnconfirmed: undefined }, "Confirmed");
      return grant.isUnconfirmed ? { kind: "Grant", name: grant.name, detail, release } : [];
    });
  }

  spend(grant: GrantRecord, job: string): void {
    this.#store({ ...grant, used: grant.used + 1 }, "Used", `by ${job}`);
  }

  revoke(grant: GrantRecord, { by, message }: Revoker): void {
    const { id, name } = grant;
    const { party, dataset } = grant.terms;
    const words = [by && `by ${by}`, message].filter(Boolean).join(": ");
    this.services.committer.record({ kind: "Grant", name, event: "Deleted", reason: "Revoked", message: words });
    this.revocations.add({ grant, by, message, atMs: this.services.clock.now() });
    this.#expiries.set(name, undefined);
    this.services.committer.changes.collections.set(GRANTS, name, undefined);
    this.grants.delete(name);
    this.#grantsByDataset.get(dataset)?.delete(name);
    this.links.peer(party, "host")?.publish(`grant/${id}`, undefined);
    this.onChange(party);
  }

  close(): void {
    this.#expiries.clear();
  }

  #store(record: GrantRecord, event: string, message?: string): void {
    const { name } = record;
    this.services.committer.record({ kind: "Grant", name, event, message });
    this.services.committer.changes.collections.set(GRANTS, name, record);
    this.#file(record);
    this.#publish(record);
    this.onChange(record.terms.party);
  }

  #file(record: GrantRecord): void {
    const { name, terms } = record;
    this.grants.set(name, record);
    this.#expiries.set(name, terms.expiresAt === undefined ? undefined : Date.parse(terms.expiresAt));
    this.#grantsByDataset.set(terms.dataset, (this.#grantsByDataset.get(terms.dataset) ?? new Map()).set(name, record));
  }

  #publish({ id, name, terms, signature, used, isUnconfirmed }: GrantRecord): void {
    const { type, columns } = (isUnconfirmed ? undefined : this.datasets.get(terms.dataset)?.spec) ?? {};
    const shared: SharedGrant = { grant: { id, name, terms, signature }, dataset: { type, columns }, used };
    this.links.peer(terms.party, "host")?.publish(`grant/${id}`, shared);
  }
}
