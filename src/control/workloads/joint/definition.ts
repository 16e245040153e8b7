// A joint job is split when it is submitted, so that the rest of control sees only the groups that run here.

import { MusterError } from "../../../model/errors.ts";
import type { Group } from "../../../model/schemas/job.ts";
import type { Offer } from "../../../model/schemas/joint.ts";
import { digestOf } from "../../../runtime/digest.ts";
import type { JobDefinition } from "../../../store/records.ts";
import type { JointJob, StoredJointJob } from "./joint-job.ts";

type Definition = JointJob["definition"];

/** The host's definition, with every party's groups replaced. */
export function withGroups(definition: Definition, groups: readonly Group[]): Definition {
  const parties = definition.joint?.parties ?? [];
  const own = groupsAt(groups, parties);
  const spec = { ...definition.spec, groups: own };
  return { ...definition, spec, joint: { groups, parties }, ranks: ranksOf(groups, own) };
}

/** The groups that run at none of the other parties. */
export function groupsAt(groups: readonly Group[], others: readonly string[]): Group[] {
  return groups.filter(({ party = "" }) => !others.includes(party));
}

export function offerTo(party: string, name: string, { spec, joint }: Definition): Offer {
  const { gang, parallelism, timeLimit, retries, gracePeriod, pendingTtl } = spec;
  const all = joint?.groups ?? [];
  const theirs = all.filter((group) => group.party === party);
  const groups = theirs.map(({ party: _, ...group }) => group);
  const terms = { parallelism, timeLimit, retries, gracePeriod, pendingTtl };
  return { name, spec: { ...terms, gang: gang === "none" ? gang : "hard", groups }, ranks: ranksOf(all, theirs) };
}

const digests = new WeakMap<JobDefinition, string>();

/** The digest changes whenever the offer to any party does. */
export function digestOfOffers(definition: Definition): string {
  const digest =
    digests.get(definition) ?? digestOf(definition.joint?.parties.map((party) => offerTo(party, "", definition)));
  digests.set(definition, digest);
  return digest;
}

/** Only a member can exec into its tasks or kill them. */
export function refuseIfElsewhere({ definition: { joint } }: StoredJointJob, task: string | undefined): void {
  const { groups = [], parties = [] } = joint ?? {};
  const meant = groups.filter(({ name }) => task === undefined || task.replace(/-\d+$/, "") === name);
  if (meant.length === 0 || groupsAt(meant, parties).length > 0) return;
  const message = `${task ?? "the job"} runs at ${meant[0]?.party}, and only that party can reach its tasks`;
  throw new MusterError("Unsupported", message);
}

function ranksOf(all: readonly Group[], some: readonly Group[]): Offer["ranks"] {
  const count = (groups: readonly Group[]): number => groups.reduce((sum, { replicas }) => sum + replicas, 0);
  return {
    first: some.map((group) => count(all.slice(0, all.indexOf(group)))),
    size: count(all),
    least: all.reduce((sum, { replicas, minReplicas = replicas }) => sum + minReplicas, 0),
  };
}
