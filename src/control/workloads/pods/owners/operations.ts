// Has a cluster make, stop, suspend and resume a job's objects. Each is stored before it is asked for.
import type { ObjectActions, Refusal } from "../../../../executors/pods.ts";
import { noteJob } from "../../../jobs/moves.ts";
import { failJob, killJob } from "../../../jobs/stopping.ts";
import type { World } from "../../../world.ts";
import { backToQueue } from "../../object/phases.ts";
import { ObservedJob } from "../observed-job.ts";

/** `find`: it was told to end while its object may have been on its way. */
type Errand = "create" | "find" | "stop" | "suspend" | "resume";

function errandOf(job: ObservedJob): Errand | undefined {
  const { leavesObjects, intent, objects } = job.record;
  if (!job.isEnding) return job.isUnborn ? "create" : intent;
  if (leavesObjects) return undefined;
  if (job.isUnborn) return "find";
  // They are not known until the cluster has been read.
  const mayBeActive = (job.objects?.activeOwners ?? objects ?? []).length > 0;
  return mayBeActive ? "stop" : undefined;
}

/** Says whether there is one that is not done. */
export function sendErrand(world: World, job: ObservedJob): boolean {
  if (job.source.name === undefined) return false;
  const errand = errandOf(job);
  const link = world.clusters.link(job.source.cluster);
  if (job.isEnding) stopChildren(world, job);
  if (!errand || !link) return false;
  if (job.errand?.name !== errand && link.dispatcher) {
    job.errand = { name: errand, isDone: false };
    world.ledger.afterCommit(() => link.dispatcher?.objects.add(job.id));
  }
  return true;
}

/** A Workflow that is stopped leaves the objects that it has made, and they would go on. */
function stopChildren(world: World, job: ObservedJob): void {
  const { children = [], leavesObjects, name } = job.record;
  if (leavesObjects || !job.objects?.activeOwners.length) return;
  for (const child of children.flatMap((id) => world.jobs.get(id) ?? [])) {
    if (!(child instanceof ObservedJob) || child.isEnding || child.record.finishedAtMs !== undefined) continue;
    killJob(world, child, { reason: "ParentStopped", message: `its Workflow, ${name}, was stopped` });
  }
}

/** `isCurrent` says whether the connection that was asked is still the cluster's. */
export async function runErrand(
  world: World,
  actions: ObjectActions,
  id: string,
  isCurrent: () => boolean,
): Promise<void> {
  const job = world.jobs.get(id);
  const errand = job instanceof ObservedJob && job.record.finishedAtMs === undefined ? errandOf(job) : undefined;
  if (!(job instanceof ObservedJob) || !errand || errand !== job.errand?.name) return;
  const asked = job.errand;
  const submission = {
    jobId: id,
    queue: job.record.queue,
    namespace: job.source.namespace,
    object: job.spec.object ?? {},
    companions: job.spec.companions ?? [],
  };
  let refusal: Refusal | undefined;
  if (errand === "create") refusal = await actions.create(submission);
  else if (errand === "find") await actions.find(submission);
  else {
    for (const { ref } of job.objects?.activeOwners ?? []) refusal = (await actions.change(ref, errand)) ?? refusal;
  }
  if (!isCurrent() || errandOf(job) !== errand) return;
  if (refusal) return refused(world, job, errand, refusal);
  asked.isDone = true;
  // If it is unborn still, there is no object, or that was deleted as soon as it was made.
  job.record.objects ??= [];
  world.jobs.save(job);
}

function refused(world: World, job: ObservedJob, errand: Errand, { type, message }: Refusal): void {
  const { record, source } = job;
  const why = `cannot ${errand} its ${source.kind}: ${message}`;
  if (errand === "create" && type === "refused") return backToQueue(world, job, why);
  if (errand === "create") {
    record.objects = [];
    failJob(world, job, { reason: "CannotStart", message: why });
  } else if (errand === "stop") {
    record.leavesObjects = true;
    noteJob(world, job, "Refused", { reason: record.reason, message: `${record.message}; ${why}` });
  } else {
    record.intent = job.errand = undefined;
    noteJob(world, job, "Refused", { reason: "ClusterRefused", message: why });
  }
}
