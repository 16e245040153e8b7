import type { Labels } from "../model/rules.ts";
import type { DatasetDescription, SignedGrant, ValidDataset } from "../model/schemas/dataset.ts";
import type { Report } from "../model/schemas/joint.ts";
import type { Approval, LinkSpec } from "../model/schemas/link.ts";
import type { SwarmOffer } from "../model/schemas/shared-swarm.ts";
import type { Collection } from "./collections.ts";
import type { PartRecord } from "./joint-records.ts";

export interface IdentityRecord {
  readonly name?: string;
  /** The party's Ed25519 key, as PKCS #8 in PEM. */
  readonly privateKey: string;
  /** Where the last invitation pointed, if that was a port which the system had chosen. */
  readonly port?: number;
}

export interface LinkRecord {
  readonly name: string;
  readonly labels?: Labels;
  readonly spec: LinkSpec;
  readonly createdAtMs: number;
  /** The other party's public key, which is its whole credential. It is absent until that party has joined. */
  readonly key?: string;
  readonly invitation?: { readonly secretHash: string; readonly expiresAtMs: number };
  /** True if the other party has joined this one. */
  readonly isMember?: boolean;
  /** The URL at which this party dials the other, if it has joined that party. */
  readonly hostUrl?: string;
  /** True if the link came from a backup, and no admin has said yet that it is still wanted. */
  readonly isUnconfirmed?: boolean;
}

/** A host that has yet to hear that this party has left it. */
export interface LeaveNoticeRecord {
  readonly host: string;
  readonly key: string;
  readonly url: string;
  /** The name that this party had at that host. */
  readonly party: string;
  readonly untilMs: number;
}

/** A part that has ended, kept until its host withdraws the job so that it is not run again. */
export interface EndedPartRecord {
  readonly host: string;
  readonly job: string;
  readonly digest: string;
  readonly report: Report;
  readonly refusal?: { readonly reason: string; readonly message: string };
}

/** One state of a host's swarm, which is approved or rejected as a whole. */
export interface SwarmVersion extends Pick<PartRecord, "approval" | "refusal"> {
  readonly id: string;
  readonly offer: SwarmOffer;
  readonly createdAtMs: number;
  /** The queue and clusters in which this version runs. They are absent while it could not run here. */
  placement?: { readonly queue: string; readonly clusters?: string[] };
}

/** A host's swarm that is to have members here. */
export interface GuestSwarmRecord {
  readonly host: string;
  /** The swarm's id at the host. */
  readonly id: string;
  readonly revision: string;
  readonly wanted: SwarmVersion;
  /** The last version that was approved. */
  running?: SwarmVersion;
  /** The id of the local swarm that runs the members here. */
  copy?: string;
  /** The words of the rejection that left nothing running. No rule approves a version until a person has approved one. */
  stoppedFor?: string;
}

/** Work that a host has asked to run here, as the person who decides on it is shown it. */
export interface ProposedWork {
  readonly of: "Job" | "Swarm";
  readonly id: string;
  readonly name: string;
  readonly host: string;
  /** The work's id at the host, by which the host's users will refer to it. */
  readonly idAtHost: string;
  readonly createdAtMs: number;
  readonly spec: Approval["spec"];
}

/** The last that a person decided on a host's work. It outlives the work. */
export interface DecisionRecord {
  readonly work: ProposedWork;
  readonly state: "Approved" | "Rejected";
  readonly by: string;
  readonly atMs: number;
  /** The reason for a rejection. */
  readonly message?: string;
}

export interface DatasetRecord {
  readonly name: string;
  readonly labels?: Labels;
  readonly spec: ValidDataset["spec"];
  readonly createdAtMs: number;
}

export interface GrantRecord extends SignedGrant {
  readonly labels?: Labels;
  readonly createdAtMs: number;
  readonly used: number;
  /** True if the grant came from a backup, and no admin has said yet that it is still wanted. */
  readonly isUnconfirmed?: boolean;
}

export interface RevocationRecord {
  readonly grant: GrantRecord;
  /** Absent if the host removed the link. */
  readonly by?: string;
  readonly atMs: number;
  readonly message?: string;
}

/** A grant that a member gave to this party. */
export interface HeldGrantRecord {
  readonly owner: string;
  readonly grant: SignedGrant;
  readonly dataset: DatasetDescription;
  readonly used: number;
  readonly createdAtMs: number;
  readonly isRevoked?: boolean;
  /** When this party heard that it was revoked. */
  readonly revokedAtMs?: number;
}

export const IDENTITY: Collection<IdentityRecord> = { kind: "identity" };
export const LINKS: Collection<LinkRecord> = { kind: "links" };
export const LEAVE_NOTICES: Collection<LeaveNoticeRecord> = { kind: "farewells" };
export const ENDED_PARTS: Collection<EndedPartRecord> = { kind: "ended-parts" };
export const GUEST_SWARMS: Collection<GuestSwarmRecord> = { kind: "guest-swarms" };
export const DECISIONS: Collection<DecisionRecord> = { kind: "decisions" };
export const DATASETS: Collection<DatasetRecord> = { kind: "datasets" };
export const GRANTS: Collection<GrantRecord> = { kind: "grants" };
export const REVOCATIONS: Collection<RevocationRecord> = { kind: "revocations" };
export const HELD_GRANTS: Collection<HeldGrantRecord> = { kind: "held-grants" };
