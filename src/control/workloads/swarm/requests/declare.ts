// What `apply` does with a Swarm. Planning changes nothing, so a call can be refused as a whole.

import { isDeepStrictEqual } from "node:util";
import type { Actor } from "../../../../auth/actor.ts";
import { CAPABILITIES } from "../../../../model/capabilities.ts";
import { errorAt, MusterError, type Path } from "../../../../model/errors.ts";
import type { ValidJob } from "../../../../model/schemas/job.ts";
import type { ValidSwarm } from "../../../../model/schemas/swarm.ts";
import { MEMBER_GROUP, swarmJobName } from "../../../../model/swarm-names.ts";
import { digestOf } from "../../../../runtime/digest.ts";
import type { StoredCaller } from "../../../../store/callers.ts";
import type { JobDefinition } from "../../../../store/records.ts";
import { checkMayDrive, HIDDEN } from "../../../access/index.ts";
import type { Catalog, Clusters } from "../../../clusters/index.ts";
import { admit, type Jobs, judge, type PlannedChange, type PlannedJob } from "../../../jobs/index.ts";
import type { Kernel } from "../../../kernel/index.ts";
import type { PartiesRef } from "../../../parties/index.ts";
import { recountSwarm } from "../footprint.ts";
import type { LiveSwarm } from "../live-swarm.ts";
import { checkSwarmParties } from "../parties.ts";
import { reviseTemplates } from "../templates.ts";
import { refuseIfBeingDeleted, refuseIfCopy, resize } from "./actions.ts";

export interface PlanningDeps extends Pick<Kernel, "scheduler"> {
  readonly jobs: Jobs;
  readonly clusters: Clusters;
  readonly parties: PartiesRef;
}

export interface Applicant {
  readonly actor: Actor;
  readonly caller?: StoredCaller;
}

/** The job that runs the swarm's members. */
export function jobManifestOf({ apiVersion, metadata, spec }: ValidSwarm): ValidJob {
  const { queue, priority, preemptOwn, gracePeriod, after, clusters, replicas } = spec;
  const { ready: _, ports: __, ...program } = spec.template;
  const groups = [{ ...program, name: MEMBER_GROUP, replicas: Math.max(replicas, 1) }];
  return {
    apiVersion,
    kind: "Job",
    metadata: { name: swarmJobName(metadata.name) },
    spec: { queue, priority, preemptOwn, gracePeriod, after, clusters, gang: "none", retries: 0, groups },
  };
}

/** Checks a swarm against its queue and the clusters, and gives the definition of its job. */
export function admitSwarm(deps: PlanningDeps, catalog: Catalog, manifest: ValidSwarm, by: Applicant): JobDefinition {
  const { name } = manifest.metadata;
  const { handover, template } = manifest.spec;
  const { caller, ...admitted } = asTemplate(() => admit(catalog, jobManifestOf(manifest), by.actor, by.caller));
  checkSwarmParties(deps.parties(), name, manifest.spec);
  // The manifest may have named it by an alias.
  const { queue } = admitted.spec;
  const limit = catalog.inherited(queue, "maxTimeLimit");
  if (limit !== undefined) {
    const message = `a swarm never ends, and queue ${queue} allows no work longer than ${limit}`;
    throw errorAt("QueuePolicy", ["spec", "queue"], message);
  }
  const plain = { ...admitted, spec: { ...admitted.spec, timeLimit: undefined } };
  const digest = digestOf([template, handover]);
  const templates = [{ digest, handover, ready: template.ready, ports: template.ports, caller }];
  const definition = { ...plain, kind: "swarm", requires: "swarms", swarm: { name, templates } } as const;
  if (catalog.clustersFor(definition).length === 0) {
    const message = `no cluster can run it: ${catalog.clustersFor(plain).join(", ")} cannot ${CAPABILITIES.swarms}`;
    throw errorAt("Unsupported", ["spec", "template"], message);
  }
  // The scheduler does not know yet of queues and clusters that this same call changes.
  if (!isDeepStrictEqual(catalog, deps.clusters.catalog)) return definition;
  const one = { id: "", name: `a member of ${name}`, owner: by.actor.user, definition: plain, awaiting: [] };
  const verdict = judge(deps, deps.jobs.draft(one));
  if (verdict.type === "never") throw errorAt("Conflict", ["spec", "template", "resources"], verdict.message);
  return definition;
}

/** The plan of a swarm's job, with the definition that `admitSwarm` gave. Only its `after` is the plan's own. */
export function asSwarm(plan: PlannedJob, definition: JobDefinition): PlannedJob {
  return { ...plan, definition: { ...definition, spec: { ...definition.spec, after: plan.definition.spec.after } } };
}

export function planSwarmUpdate(
  deps: PlanningDeps,
  catalog: Catalog,
  swarm: LiveSwarm,
  manifest: ValidSwarm,
  by: Applicant,
): PlannedChange {
  refuseIfBeingDeleted(swarm);
  refuseIfCopy(by.actor, swarm);
  const { record, job, name } = swarm;
  const { labels } = manifest.metadata;
  const { items = [], ...spec } = manifest.spec;
  const differs = (...fields: (keyof typeof spec)[]): boolean =>
    fields.some((field) => digestOf([spec[field]]) !== digestOf([record.spec[field]]));
  const refuse = (field: string, why: string): Error => errorAt("Conflict", ["spec", field], `swarm ${name} ${why}`);
  if (differs("template") && Object.values(spec.template.env ?? {}).includes(HIDDEN)) {
    throw refuse("template", `would get "${HIDDEN}" for its variables; apply its own manifest, or use scale`);
  }
  if (differs("queue"))
    throw refuse("queue", `is in queue ${record.spec.queue}; to move it, delete it and apply again`);
  if (differs("after") && job.state === "New") {
    throw refuse("after", "already waits for others; to change which, delete it and apply again");
  }
  const hasNewItems = !isDeepStrictEqual(items, swarm.items.items);
  if (!hasNewItems && digestOf([spec, labels ?? {}]) === digestOf([record.spec, record.labels ?? {}])) return undefined;

  if (differs("parties")) checkSwarmParties(deps.parties(), name, manifest.spec);
  const isRedefined = differs("template", "handover", "priority", "preemptOwn", "gracePeriod", "clusters");
  const definition = isRedefined ? admitSwarm(deps, catalog, manifest, by) : undefined;
  if (!definition && (hasNewItems || spec.replicas > record.spec.replicas)) checkMayDrive(catalog, by.actor, job);
  const { cluster = "" } = job.record;
  if (definition && swarm.isPlaced && !catalog.clustersFor(definition).includes(cluster)) {
    const field = differs("clusters") ? "clusters" : "template";
    throw refuse(field, `runs on ${cluster}, where it no longer could; scale it to 0 first`);
  }
  return () => {
    swarm.note("Updated", { message: `by ${by.actor.user}` });
    if (definition) reviseTemplates(deps.jobs, swarm, definition);
    if (spec.replicas !== record.spec.replicas) resize(swarm, spec.replicas);
    Object.assign(record, { spec, labels });
    if (hasNewItems) swarm.items.set(swarm.collections, items);
    swarm.isSpread &&= !hasNewItems;
    recountSwarm(deps.jobs, swarm);
    swarm.save();
  };
}

/** Makes errors about the job's one group point at the template. */
function asTemplate<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof MusterError)) throw error;
    const moved = (path: Path): Path => (path[1] === "groups" ? ["spec", "template", ...path.slice(3)] : path);
    const issues = error.issues.map(({ path, message }) => ({ path: moved(path), message }));
    throw new MusterError(error.code, error.message, issues);
  }
}
