// Checks a job against its queue and the clusters. It changes nothing, so a call can be refused as a whole.

import { CAPABILITIES } from "../../model/capabilities.ts";
import { parseDuration } from "../../model/duration.ts";
import { errorAt, formatPath } from "../../model/errors.ts";
import type { Caller, JobSpec, ValidJob } from "../../model/schemas/job.ts";
import { powersIn } from "../../model/schemas/pod-template.ts";
import { list, quote, suggest } from "../../model/wording.ts";
import type { JobDefinition } from "../../store/records.ts";
import type { Catalog } from "../catalog.ts";
import type { Actor } from "../world.ts";

const GRACE_PERIOD = "30s";
const MAX_GRACE_PERIOD = "10m";

export function admit(catalog: Catalog, manifest: ValidJob, actor: Actor, caller?: Caller): JobDefinition {
  checkQueue(catalog, manifest.spec.queue);
  const spec = withLimits(catalog, manifest.spec);
  if (!actor.isAdmin) checkPowers(catalog, spec);
  const definition = {
    labels: manifest.metadata.labels,
    spec,
    afterAsWritten: manifest.spec.after,
    fromOwnMachine: actor.onOwnMachine,
    namespace: catalog.inherited(spec.queue, "namespace"),
  };
  const clusters = usableClusters(catalog, definition);
  // An environment often has secrets in it, so it is kept only where it can be used.
  const needsCaller = actor.onOwnMachine && clusters.some((name) => catalog.capabilities(name).includes("processes"));
  return needsCaller ? { ...definition, caller } : definition;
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

export function checkClusterNames(catalog: Catalog, names: readonly string[] = []): void {
  names.forEach((name, at) => {
    if (catalog.clusters.has(name)) return;
    const message = `unknown cluster ${quote(name)}${suggest(name, catalog.clusters.keys())}`;
    throw errorAt("UnknownCluster", ["spec", "clusters", at], message);
  });
}

function checkQueue(catalog: Catalog, queue: string): void {
  const path = ["spec", "queue"];
  if (!catalog.queues.has(queue)) {
    throw errorAt("UnknownQueue", path, `unknown queue ${quote(queue)}${suggest(queue, catalog.queues.keys())}`);
  }
  const closed = catalog.closedBy(queue);
  if (!closed) return;
  const why = closed.draining ? "is being deleted" : "is closed";
  throw errorAt("QueueClosed", path, `queue ${closed.name} ${why}, and takes no new jobs`);
}

/** Muster makes pods with its own credentials, and must not lend them. */
function checkPowers(catalog: Catalog, { queue, groups }: JobSpec): void {
  const allowed = catalog.inherited(queue, "allow") ?? [];
  for (const [at, { podTemplate = {} }] of groups.entries()) {
    const asked = powersIn(podTemplate).find(({ power }) => !allowed.includes(power));
    if (!asked) continue;
    const message = `${formatPath(asked.path)} needs an admin, or "${asked.power}" in the allow list of queue ${queue}`;
    throw errorAt("QueuePolicy", ["spec", "groups", at, "podTemplate", ...asked.path], message);
  }
}

function usableClusters(catalog: Catalog, job: JobDefinition): string[] {
  const { spec } = job;
  checkClusterNames(catalog, spec.clusters);
  const ofQueue = catalog.inherited(spec.queue, "clusters");
  spec.clusters?.forEach((name, at) => {
    const path = ["spec", "clusters", at];
    if (ofQueue && !ofQueue.includes(name)) {
      throw errorAt("QueuePolicy", path, `queue ${spec.queue} may not use ${name}, only ${list(ofQueue)}`);
    }
    if (catalog.lacking(name, job)) throw errorAt("Unsupported", path, whyNot(catalog, name, job));
  });
  const usable = catalog.clustersFor(job);
  if (usable.length > 0) return usable;
  const causes = (ofQueue ?? [...catalog.clusters.keys()]).map((name) => whyNot(catalog, name, job));
  throw errorAt("Unsupported", ["spec", "groups"], `no cluster can run it: ${causes.join("; ") || "there are none"}`);
}

export function whyNot(catalog: Catalog, cluster: string, job: JobDefinition): string {
  const executor = catalog.clusters.get(cluster)?.spec.executor;
  if (executor === undefined) return `${cluster} does not exist`;
  if (!catalog.executors.find(executor)) return `the executor kind of ${cluster}, "${executor}", is not loaded`;
  const lacking = catalog.lacking(cluster, job) ?? "naming";
  if (lacking === "naming") return `a job from another machine runs on ${cluster} only if it names that cluster`;
  const canIgnoreImage = !catalog.lacking(cluster, { ...job, spec: { ...job.spec, clusters: [cluster] } });
  return `${cluster} cannot ${CAPABILITIES[lacking]}${canIgnoreImage ? " (name it to run the command there)" : ""}`;
}
