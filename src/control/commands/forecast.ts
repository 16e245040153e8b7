import type { Forecast } from "../../model/schemas/requests.ts";
import { list } from "../../model/wording.ts";
import { whyNot } from "../jobs/admission.ts";
import { demandOf } from "../jobs/demand.ts";
import { firstRecord } from "../jobs/first-record.ts";
import { LiveJob } from "../jobs/live-job.ts";
import type { ClusterLink } from "../loop/cluster-watcher.ts";
import { findPredecessors, planJobs } from "../planning/new-jobs.ts";
import { noProspects, type Prospects, prospectsOf } from "../reads/prospects.ts";
import { whyNotServed } from "../workloads/object/workload.ts";
import type { Actor, World } from "../world.ts";
import type { Submission } from "./submit.ts";

const MOST_ESTIMATES = 20;

type Outlook = Omit<Forecast["clusters"][number], "cluster">;

/** Checks jobs as `submit` would, and says where each would fit, were it the only one. It changes nothing. */
export async function forecast(world: World, actor: Actor, { items }: Submission): Promise<Forecast[]> {
  const predecessors = await findPredecessors(world, actor, items);
  const planned = planJobs(world, world.clusters.catalog, items, { actor, predecessors });
  return planned.map((plan, at) => {
    const job = new LiveJob({ definition: plan.definition, record: firstRecord(world, plan) });
    const links = job.spec.groups.length > 0 ? world.clusters.all() : [];
    const clusters = links.map((link) => ({ cluster: link.name, ...outlook(world, job, link, at < MOST_ESTIMATES) }));
    return { name: plan.name, clusters, ...prospects(world, job, clusters, at) };
  });
}

function prospects(world: World, job: LiveJob, outlooks: readonly Outlook[], position: number): Prospects {
  if (job.spec.groups.length > 0 && outlooks.every(({ fits }) => fits === "never")) return noProspects("never");
  if (outlooks.some(({ reason }) => reason === "KindNotServed") && demandOf(world, job, false).clusters.length === 0) {
    return noProspects("not known until a cluster serves its kind");
  }
  if (job.definition.joint) return noProspects("not known: other parties must approve it, and have room");
  if (job.record.awaiting.length > 0) return noProspects("not known until the jobs that it waits for have ended");
  if (position >= MOST_ESTIMATES) return noProspects(`worked out only for the first ${MOST_ESTIMATES} jobs of a call`);
  return prospectsOf(world, demandOf(world, job, !job.isArray));
}

function outlook(world: World, job: LiveJob, link: ClusterLink, isThorough: boolean): Outlook {
  const { catalog } = world.clusters;
  const allowed = catalog.clustersFor(job.definition);
  if (!allowed.includes(link.name)) {
    const message = catalog.lacking(link.name, job.definition)
      ? whyNot(catalog, link.name, job.definition)
      : `it may run only on ${list(allowed)}`;
    return { fits: "never", reason: "NotAllowed", message };
  }
  if (link.state !== "Running") {
    const message = `whether it fits is not known: ${link.problem?.message ?? `the cluster is ${link.state}`}`;
    return { fits: "later", reason: "ClusterUnavailable", message };
  }
  const unserved = whyNotServed(world, job, [link.name]);
  if (unserved) return { fits: "later", ...unserved };
  const { fits, reason, message } = roomFor(world, job, link.name, isThorough);
  if (fits !== "never" || reason === "OverQueueMax" || !link.executor?.autoscaling) return { fits, reason, message };
  return { fits: "later", reason: "ScaleUp", message: `only if the cluster adds nodes: ${message}` };
}

function roomFor(world: World, job: LiveJob, cluster: string, isThorough: boolean): Outlook {
  const ask = (whole: boolean): Outlook => {
    const [found] = world.scheduler.forecast({ ...demandOf(world, job, whole), clusters: [cluster] }, isThorough);
    if (!found) throw new Error(`the scheduler has no forecast for ${cluster}`);
    return found;
  };
  const first = ask(!job.isArray);
  if (first.fits !== "never" || job.spec.gang !== "soft") return first;
  const oneByOne = ask(false);
  if (oneByOne.fits === "never") return oneByOne;
  const message = "it cannot start whole, so its tasks start one by one after its gangTimeout";
  return { fits: "later", reason: "GangTimeout", message };
}
