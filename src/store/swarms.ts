// What is stored of swarms, beside the job that runs each one's members.

import type { Swarm, SwarmSpec, SwarmTemplate } from "../model/schemas/swarm.ts";
import type { StoredCaller } from "./callers.ts";
import type { Collection } from "./shelves.ts";

/** What a template has beyond a job's group. */
export interface TemplateRecord extends Pick<SwarmTemplate, "ready" | "ports"> {
  /** The same for two templates whose members need no rolling. */
  readonly digest: string;
  readonly handover: SwarmSpec["handover"];
  readonly caller?: StoredCaller;
}

/** In the definition of a swarm's job. Each template in use is the group at the same position. */
export interface SwarmDefinition {
  readonly name: string;
  readonly templates: readonly TemplateRecord[];
}

export interface SwarmRecord {
  /** Its job's. */
  readonly id: string;
  readonly name: string;
  labels?: Readonly<Record<string, string>>;
  /** As it was applied. The items are a list of their own. */
  spec: Omit<SwarmSpec, "items">;
  /** The position of the newest template. */
  template: number;
  version: number;
  /** As its last event had them. */
  state?: Swarm["status"]["state"];
  reason?: string;
}

export interface SiteRecord {
  /** The swarm's. */
  readonly id: string;
  readonly cluster: string;
  readonly addresses: readonly string[];
  readonly service?: string;
}

export interface MemberRecord {
  readonly swarm: string;
  readonly index: number;
  /** The position of the template that it should run. */
  template: number;
  /** Since when a rollout has waited for it. */
  rolledAtMs?: number;
  attempt: number;
  /** The id of its task, until the end of that has been dealt with. */
  task?: string;
  /** Of that task's assignment. Absent until the task is started, and until then the member holds nothing. */
  version?: number;
  /** How many peers that assignment has. */
  peerCount?: number;
  token?: string;
  owesAnswer?: boolean;
  readySinceMs?: number;
  /** Items are spread over those that have a share. */
  hasShare?: boolean;
  shareUntilMs?: number;
  restarts: number;
  /** Runs in a row that ended soon and unasked. */
  failures: number;
  /** How its last task ended, if that was no plan of the swarm's. */
  lastEnd?: { readonly reason: string; readonly message: string };
}

/** A long list is stored in pieces, so that a small change writes little. */
export interface ListRecord {
  readonly name: string;
  readonly pieces: readonly string[];
}

export interface PieceRecord {
  readonly name: string;
  readonly items: readonly string[];
}

export const SWARMS: Collection<SwarmRecord> = { kind: "swarms" };
export const SITES: Collection<SiteRecord> = { kind: "swarm-sites" };
export const MEMBERS: Collection<MemberRecord> = { kind: "swarm-members" };
export const LISTS: Collection<ListRecord> = { kind: "swarm-lists" };
export const PIECES: Collection<PieceRecord> = { kind: "swarm-list-pieces" };
