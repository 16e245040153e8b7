import type { Actor } from "../../auth/actor.ts";
import type { QueueSpec } from "../../model/schemas/queue.ts";
import type { Forecast } from "../../model/schemas/requests.ts";
import { list } from "../../model/wording.ts";
import { Slice } from "../../runtime/slices.ts";
import { eachStep, type Steps } from "../../runtime/steps.ts";
import type { LiveCluster } from "../clusters/index.ts";
import {
  demandOf,
  type JobLookup,
  type LiveJob,
  type PlannedJob,
  type Queues,
  shapesOn,
  whyNot,
  whyNotServed,
  withUnseenDevices,
} from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { NotificationOptions } from "../notifications/index.ts";
import { endedAmong, findPredecessors, type Predecessors, planJobs } from "../planning/index.ts";
import { noProspects, PATIENCE_MS, type ProspectDeps, type ProspectsView, prospectsOf } from "../reads/index.ts";
import type { PlanningDeps } from "../workloads/swarm/index.ts";
import { deadEndOf } from "./dead-ends.ts";
import type { Submission } from "./submit.ts";

/** So many jobs of a call may be tried on snapshots, and so many are told more than where they fit. */
const MOST_THOROUGH = 20;
const MOST_ESTIMATES = 100;
/** What a job that no cluster takes for now is waiting for, by the reason. */
const AWAITED: Readonly<Record<string, string>> = {
  KindNotServed: "a cluster serves its kind",
  QueuePolicy: "its queue admits it",
  PriorityClassNotFound: "a cluster has its priority class",
};

type ForecastDeps = PlanningDeps &
  NotificationOptions &
  Pick<Kernel, "committer"> &
  ProspectDeps & { readonly lookup: JobLookup; readonly queues: Queues };
type Outlook = Omit<Forecast["clusters"][number], "cluster">;

/** Checks jobs as `submit` would, and says where each would fit, were it the only one. It changes nothing. */
export async function forecast(deps: ForecastDeps, actor: Actor, { items }: Submission): Promise<Forecast[]> {
  const predecessors = await findPredecessors(deps, actor, items);
  const { planned, queues } = await deps.committer.longChanges.make(plan(deps, items, { actor, predecessors }));
  const [untilMs, slice] = [deps.clock.now() + PATIENCE_MS, new Slice(deps.clock)];
  const answer = async <Result>(ask: (isThorough: boolean) => Steps<Result>, position: number): Promise<Result> => {
    if (slice.isOver) await slice.next();
    const withQueues = (isThorough: boolean): Steps<Result> =>
      eachStep(ask(isThorough), (step) => deps.queues.tryWith(queues, step));
    return deps.forecaster.answer(withQueues, position < MOST_THOROUGH ? untilMs : 0);
  };
  // Whether a job starts now matters more than when it does, so that has the time first.
  const fitted: { job: LiveJob; clusters: Forecast["clusters"] }[] = [];
  for (const [at, each] of planned.entries()) {
    const job = deps.jobs.draft(each);
    fitted.push({ job, clusters: await answer((isThorough) => outlooksOf(deps, job, isThorough), at) });
  }
  if (fitted.some(({ clusters }) => clusters.some(({ fits }) => fits === "later"))) await deps.forecaster.provide();
  const forecasts: Forecast[] = [];
  const ended = endedAmong(predecessors);
  for (const [at, { job, clusters }] of fitted.entries()) {
    const fitsNowhere = job.spec.groups.length > 0 && clusters.every(({ fits }) => fits === "never");
    const objection = fitsNowhere
      ? "can never start on any cluster"
      : deadEndOf(deps.parties(), deps.jobs.workloads.wholeSpec(job), ended);
    const found = objection
      ? noProspects("never")
      : await answer((isThorough) => prospects(deps, job, clusters, at, isThorough), at);
    forecasts.push({ name: job.record.name, objection, clusters, ...found });
  }
  return forecasts;
}

/** Also returns the queues that placement rules would make for the jobs. */
function* plan(
  deps: ForecastDeps,
  items: Submission["items"],
  by: { readonly actor: Actor; readonly predecessors: Predecessors },
): Steps<{ readonly planned: PlannedJob[]; readonly queues: Map<string, QueueSpec> }> {
  const { catalog } = deps.clusters;
  deps.queues.provide(catalog.wanted);
  const planned = yield* planJobs(deps, catalog, items, by);
  return { planned, queues: new Map(catalog.wanted) };
}

function* prospects(
  deps: ForecastDeps,
  job: LiveJob,
  outlooks: readonly Outlook[],
  position: number,
  isThorough: boolean,
): Steps<ProspectsView> {
  const awaited = outlooks.map(({ reason = "" }) => AWAITED[reason]).find(Boolean);
  if (awaited && demandOf(deps.clusters, job, false).clusters.length === 0)
    return noProspects(`not known until ${awaited}`);
  if (job.workload.noEstimate) return noProspects(job.workload.noEstimate);
  if (job.record.awaiting.length > 0) return noProspects("not known until the jobs that it waits for have ended");
  if (position >= MOST_ESTIMATES) return noProspects(`worked out only for the first ${MOST_ESTIMATES} jobs of a call`);
  return yield* prospectsOf(deps, demandOf(deps.clusters, job, !job.isArray), isThorough);
}

function* outlooksOf(deps: ForecastDeps, job: LiveJob, isThorough: boolean): Steps<Forecast["clusters"]> {
  const found: Forecast["clusters"] = [];
  for (const cluster of job.spec.groups.length > 0 ? deps.clusters.all() : []) {
    found.push({ cluster: cluster.name, ...(yield* outlook(deps, job, cluster, isThorough)) });
    yield;
  }
  return found;
}

function* outlook(deps: ForecastDeps, job: LiveJob, cluster: LiveCluster, isThorough: boolean): Steps<Outlook> {
  const { catalog } = deps.clusters;
  const allowed = catalog.clustersFor(job.definition);
  if (!allowed.includes(cluster.name)) {
    const message = catalog.lacking(cluster.name, job.definition)
      ? whyNot(catalog, cluster.name, job.definition)
      : `it may run only on ${list(allowed)}`;
    return { fits: "never", reason: "NotAllowed", message };
  }
  if (cluster.state !== "Running") {
    const message = `whether it fits is not known: ${cluster.problem?.message ?? `the cluster is ${cluster.state}`}`;
    return { fits: "later", reason: "ClusterUnavailable", message };
  }
  const unserved = whyNotServed(deps.clusters, job, [cluster.name]);
  if (unserved) return { fits: "later", ...unserved };
  const { fits, reason, message } = yield* fitOn(deps, job, cluster.name, isThorough);
  const caveat = fits === "now" ? shapesOn(job, cluster).find((shape) => shape.caveat)?.caveat : undefined;
  if (caveat) return { fits: "later", reason: caveat.reason, message: `${message}, but ${caveat.message}` };
  if (fits !== "never") return { fits, reason, message };
  if (cluster.executor?.autoscaling && reason !== "OverQueueMax" && reason !== "Unsupported")
    return { fits: "later", reason: "ScaleUp", message: `only if the cluster adds nodes: ${message}` };
  const { isCertain, ...why } = withUnseenDevices(deps.clusters, job, [cluster.name], { reason, message });
  return { fits: isCertain ? "later" : "never", ...why };
}

function* fitOn(deps: ForecastDeps, job: LiveJob, cluster: string, isThorough: boolean): Steps<Outlook> {
  function* fit(whole: boolean): Steps<Outlook> {
    const demand = { ...demandOf(deps.clusters, job, whole), clusters: [cluster] };
    const [found] = yield* deps.scheduler.forecast(demand, isThorough);
    if (!found) throw new Error(`the scheduler has no forecast for ${cluster}`);
    return found;
  }
  const first = yield* fit(!job.isArray);
  if (first.fits !== "never" || job.spec.gang !== "soft") return first;
  const oneByOne = yield* fit(false);
  if (oneByOne.fits === "never") return oneByOne;
  const message = "it cannot start whole, so its tasks start one by one after its gangTimeout";
  return { fits: "later", reason: "GangTimeout", message };
}
