// Checks a job against its queue and the clusters. It changes nothing, so a call can be refused as a whole.

import { type Actor, isNamespace, isParty } from "../../auth/actor.ts";
import { CAPABILITIES } from "../../model/capabilities.ts";
import { formatDuration, parseDuration } from "../../model/duration.ts";
import { checkAll, type ErrorCode, errorAt, mapAll, type Path } from "../../model/errors.ts";
import type { Caller, JobSpec, ValidJob } from "../../model/schemas/job.ts";
import { parseWarning } from "../../model/warning.ts";
import { list, quote, suggest } from "../../model/wording.ts";
import { encryptCaller, type Keyring, type StoredCaller } from "../../store/callers.ts";
import type { JobDefinition } from "../../store/records.ts";
import { checkMaySubmit, checkPowers, checkPriority, maySubmit, notOpen } from "../access/index.ts";
import { type Catalog, nameIfAny, placeInQueue, queuesCalled, whyUnplaced } from "../clusters/index.ts";

const GRACE_PERIOD = "30s";
const MAX_GRACE_PERIOD = "10m";

export function admit(catalog: Catalog, written: ValidJob, actor: Actor, caller?: StoredCaller): JobDefinition {
  const manifest = inItsQueue(catalog, written);
  checkAll(
    () => checkPolicy(catalog, actor, manifest.spec),
    () => checkLaunchers(manifest.spec),
    () => checkClusterNames(catalog, manifest.spec.clusters),
  );
  const spec = withLimits(catalog, manifest.spec);
  checkWarning(spec);
  const definition = {
    kind: "batch",
    labels: manifest.metadata.labels,
    annotations: manifest.metadata.annotations,
    spec,
    afterAsWritten: manifest.spec.after,
    fromOwnMachine: actor.onOwnMachine,
    byUser: actor.isAdmin || isParty(actor) ? undefined : true,
    person: actor.groups?.length ? { user: actor.user, groups: actor.groups } : undefined,
    namespace: catalog.inherited(spec.queue, "namespace"),
  };
  const clusters = usableClusters(catalog, definition);
  // An environment often has secrets in it, so it is kept only where it can be used.
  const needsCaller = clusters.some((name) => catalog.capabilities(name).includes("processes"));
  return needsCaller ? { ...definition, caller } : definition;
}

/** Returns new work in the queue that the placement rules give it, or as it is if there are no rules. */
export function placed<Work extends { readonly spec: Pick<JobSpec, "queue" | "object"> }>(
  catalog: Catalog,
  work: Work,
  actor: Actor,
): Work {
  if (!catalog.hasPlacementRules || isNamespace(actor)) return work;
  const { spec } = work;
  const namespace = spec.object && `${spec.object.metadata?.namespace ?? "default"}`;
  const arrival = { person: actor, submitter: actor.user, named: nameIfAny(spec.queue), namespace };
  const queue = placeInQueue(catalog, arrival, (draft, name) => maySubmit(draft, actor, name));
  if (queue === undefined) throw errorAt("QueuePolicy", ["spec", "queue"], whyUnplaced(arrival).message);
  // The namespace has served its purpose, and must not make an alias of the name that the rules have chosen.
  const { namespace: _, ...metadata } = spec.object?.metadata ?? {};
  return { ...work, spec: { ...spec, queue, ...(spec.object && { object: { ...spec.object, metadata } }) } };
}

function checkPolicy(catalog: Catalog, actor: Actor, spec: JobSpec): void {
  checkQueue(catalog, spec.queue);
  checkMaySubmit(catalog, actor, spec.queue);
  checkAll(
    () => withLimits(catalog, { ...spec, gracePeriod: undefined }),
    () => withLimits(catalog, { ...spec, timeLimit: undefined }),
    () => checkPriority(catalog, actor, spec),
    () => checkPowers(catalog, actor, spec),
  );
}

/** Only the home's owner, on the server's machine, passes a directory and an environment to tasks. */
export function keptCaller(keyring: Keyring, actor: Actor, caller: Caller | undefined): StoredCaller | undefined {
  return caller && actor.onOwnMachine ? encryptCaller(keyring, caller) : undefined;
}

/** Replaces an alias by the queue's own name. An object's namespace serves to look that up, and is then dropped. */
export function inItsQueue(catalog: Catalog, manifest: ValidJob): ValidJob {
  const { spec } = manifest;
  const { namespace, ...metadata } = spec.object?.metadata ?? {};
  const within = typeof namespace === "string" ? namespace : undefined;
  const found = catalog.wanted.has(spec.queue) ? [] : queuesCalled(catalog, spec.queue, within);
  if (found.length > 1) {
    throw errorAt("UnknownQueue", ["spec", "queue"], `queue ${quote(spec.queue)} could mean ${list(found, "or")}`);
  }
  const object = spec.object && { object: { ...spec.object, metadata } };
  return { ...manifest, spec: { ...spec, queue: found[0] ?? spec.queue, ...object } };
}

/** Fills in the time limit and grace period, within what the queue allows. */
export function withLimits(catalog: Catalog, spec: JobSpec): JobSpec {
  const { queue } = spec;
  const timeLimit = limited(spec, "timeLimit", {
    fallback: catalog.inherited(queue, "defaultTimeLimit"),
    most: catalog.inherited(queue, "maxTimeLimit"),
  });
  const gracePeriod = limited(spec, "gracePeriod", {
    fallback: GRACE_PERIOD,
    most: catalog.inherited(queue, "maxGracePeriod") ?? MAX_GRACE_PERIOD,
  });
  return { ...spec, timeLimit, gracePeriod };
}

/** A duration that was asked for is refused if it is too long. A fallback is cut short instead. */
function limited(
  spec: JobSpec,
  field: "timeLimit" | "gracePeriod",
  { fallback, most }: { fallback?: string; most?: string },
): string | undefined {
  const asked = spec[field];
  const value = asked ?? fallback ?? most;
  if (value === undefined || most === undefined || parseDuration(value) <= parseDuration(most)) return value;
  if (asked === undefined) return most;
  throw errorAt("QueuePolicy", ["spec", field], `${field} ${asked} is more than queue ${spec.queue} allows (${most})`);
}

export function checkWarning({ signal, timeLimit }: JobSpec): void {
  if (signal === undefined || timeLimit === undefined) return;
  const { leadMs } = parseWarning(signal);
  if (leadMs < parseDuration(timeLimit)) return;
  const message = `a warning ${formatDuration(leadMs)} before a time limit of ${timeLimit} would come before the start`;
  throw errorAt("Invalid", ["spec", "signal"], message);
}

/** DeepSpeed's own launcher reads no variables. With no hostfile, each task of a gang would train by itself. */
function checkLaunchers({ gang, groups }: JobSpec): void {
  const at = groups.findIndex(
    ({ replicas, command: [program = "", ...args] = [] }) =>
      replicas > 1 && /(^|\/)deepspeed$/.test(program) && !args.some((arg) => /^(-H|--hostfile|--no_ssh)/.test(arg)),
  );
  if (gang === "none" || at < 0) return;
  const message = "deepspeed would train in each task by itself; start the script with torchrun, which joins them";
  throw errorAt("Invalid", ["spec", "groups", at, "command"], message);
}

export function checkClusterNames(catalog: Catalog, names: readonly string[] = []): void {
  mapAll(names, (name, at) => {
    if (catalog.clusters.has(name)) return;
    const message = `unknown cluster ${quote(name)}${suggest(name, catalog.clusters.keys())}`;
    throw errorAt("UnknownCluster", ["spec", "clusters", at], message);
  });
}

export function checkQueueExists({ queues }: Catalog, queue: string, path: Path): void {
  if (queues.has(queue)) return;
  throw errorAt("UnknownQueue", path, `unknown queue ${quote(queue)}${suggest(queue, queues.keys())}`);
}

function checkQueue(catalog: Catalog, queue: string): void {
  const path = ["spec", "queue"];
  if (!catalog.wanted.has(queue)) checkQueueExists(catalog, queue, path);
  const closed = catalog.closedBy(queue);
  if (!closed) return;
  const why = closed.draining ? "is being deleted" : "is closed";
  throw errorAt("QueueClosed", path, `queue ${closed.name} ${why}, and takes no new jobs`);
}

function usableClusters(catalog: Catalog, job: JobDefinition): string[] {
  const { spec } = job;
  const ofQueue = catalog.inherited(spec.queue, "clusters");
  const codeFor = (names: readonly string[]): ErrorCode =>
    names.some((name) => catalog.lacking(name, job) === "opening") ? "Forbidden" : "Unsupported";
  spec.clusters?.forEach((name, at) => {
    const path = ["spec", "clusters", at];
    if (ofQueue && !ofQueue.includes(name)) {
      throw errorAt("QueuePolicy", path, `queue ${spec.queue} may not use ${name}, only ${list(ofQueue)}`);
    }
    if (catalog.lacking(name, job)) throw errorAt(codeFor([name]), path, whyNot(catalog, name, job));
  });
  const usable = catalog.clustersFor(job);
  // A joint job may have no group that runs here.
  if (usable.length > 0 || spec.groups.length === 0) return usable;
  const candidates = ofQueue ?? [...catalog.clusters.keys()];
  const causes = candidates.map((name) => whyNot(catalog, name, job));
  throw errorAt(
    codeFor(candidates),
    ["spec", "groups"],
    `no cluster can run it: ${causes.join("; ") || "there are none"}`,
  );
}

export function whyNot(catalog: Catalog, cluster: string, job: JobDefinition): string {
  const executor = catalog.clusters.get(cluster)?.spec.executor;
  if (executor === undefined) return `${cluster} does not exist`;
  if (!catalog.executors.find(executor)) return `the executor kind of ${cluster}, "${executor}", is not loaded`;
  const lacking = catalog.lacking(cluster, job) ?? "naming";
  if (lacking === "opening") return notOpen(cluster);
  if (lacking === "naming")
    return `a job from another machine runs on ${cluster} only if it names that cluster, as with --cluster ${cluster}`;
  const canIgnoreImage =
    job.spec.object?.kind === "Job"
      ? cluster === "local"
      : !catalog.lacking(cluster, { ...job, spec: { ...job.spec, clusters: [cluster] } });
  return `${cluster} cannot ${CAPABILITIES[lacking]}${canIgnoreImage ? " (name it to run the command there)" : ""}`;
}
