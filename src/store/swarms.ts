// What is stored of swarms, beside the job that runs each one's members.

import type { Swarm, SwarmSpec, SwarmTemplate } from "../model/schemas/swarm.ts";
import type { StoredCaller } from "./callers.ts";
import type { Collection } from "./collections.ts";
import type { JobDefinition } from "./records.ts";

/** What a template has beyond a job's group. */
export interface TemplateRecord extends Pick<SwarmTemplate, "ready" | "ports"> {
  /** The digest is the same for two templates that differ in nothing that needs a rollout. */
  readonly digest: string;
  readonly handover: SwarmSpec["handover"];
  readonly caller?: StoredCaller;
}

/** The swarm's part of its job's definition. Each template in use is the group at the same position. */
export interface SwarmDefinition {
  readonly name: string;
  readonly templates: readonly TemplateRecord[];
}

export interface SwarmJobDefinition extends JobDefinition {
  readonly swarm?: SwarmDefinition;
}

export interface SwarmRecord {
  /** The id of the swarm's job. */
  readonly id: string;
  readonly name: string;
  labels?: Readonly<Record<string, string>>;
  /** The spec as it was applied. The items are stored as a list of their own. */
  spec: Omit<SwarmSpec, "items">;
  /** The position of the newest template. */
  template: number;
  version: number;
  /** The state and the reason that the swarm's last event had. */
  state?: Swarm["status"]["state"];
  reason?: string;
}

export interface SiteRecord {
  /** The swarm's id. */
  readonly id: string;
  readonly cluster: string;
  readonly addresses: readonly string[];
  readonly service?: string;
}

export interface SwarmMemberRecord {
  readonly swarm: string;
  readonly index: number;
  /** The position of the template that the member should run. */
  template: number;
  /** Since when a rollout has waited for the member. */
  rolledAtMs?: number;
  attempt: number;
  /** The id of the member's task, until that task's end has been dealt with. */
  task?: string;
  /**
   * The version of the task's assignment. It is absent until the task is started, and until then the member has no
   * items.
   */
  version?: number;
  /** How many peers the task's assignment has. */
  peerCount?: number;
  token?: string;
  owesAnswer?: boolean;
  readySinceMs?: number;
  /** Items are spread over the members that have a share. */
  hasShare?: boolean;
  shareUntilMs?: number;
  restarts: number;
  /** How many runs in a row ended soon after their start, without being stopped. */
  failures: number;
  /** How the member's last task ended, if the swarm had not planned that. */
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
export const MEMBERS: Collection<SwarmMemberRecord> = { kind: "swarm-members" };
export const LISTS: Collection<ListRecord> = { kind: "swarm-lists" };
export const PIECES: Collection<PieceRecord> = { kind: "swarm-list-pieces" };
