import { Counter, Histogram, type Registry } from "prom-client";
import type { Meters } from "../../control/index.ts";

/**
 * The most queues, or clusters, that get their own label. A series lasts as long as the process, whereas they come and
 * go.
 */
export const MOST_NAMES = 100;
const QUICK = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10];
const WAITS = [0.1, 1, 10, 60, 300, 900, 3600, 4 * 3600, 12 * 3600, 24 * 3600, 72 * 3600];

/** Registers the counters and histograms, and returns the functions by which control updates them. */
export function metersIn(registry: Registry): Meters {
  const registers = [registry];
  const histogram = (name: string, help: string, buckets: number[], ...labelNames: string[]): Histogram =>
    new Histogram({ name: `muster_${name}_seconds`, help, buckets, labelNames, registers });
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name: `muster_${name}_total`, help, labelNames, registers });

  const passes = histogram("pass_duration", "One pass of the scheduler, with the jobs' steps around it", QUICK);
  const commits = histogram("commit_duration", "One commit to the database", QUICK);
  const binds = histogram("bind_duration", "A cluster's time to bind a pod, or to start a task", QUICK, "cluster");
  const waits = histogram("job_wait", "From joining the queue to being started, for each attempt", WAITS, "queue");
  const failures = counter("commit_failures", "Tries at a commit that failed");
  const ends = counter("jobs_finished", "Jobs that have ended", "queue", "state");
  const preemptions = counter("preemptions", "Tasks that were stopped to make room for others", "queue");
  const losses = counter("cluster_disconnects", "Times that contact with a cluster was lost", "cluster");
  const [queueLabel, clusterLabel] = [boundedNames(), boundedNames()];
  return {
    pass: (ms) => passes.observe(ms / 1000),
    commit: (ms) => commits.observe(ms / 1000),
    commitFailed: () => failures.inc(),
    bind: (cluster, ms) => binds.observe({ cluster: clusterLabel(cluster) }, ms / 1000),
    jobStarted: (queue, ms) => waits.observe({ queue: queueLabel(queue) }, ms / 1000),
    jobEnded: (queue, state) => ends.inc({ queue: queueLabel(queue), state }),
    taskPreempted: (queue) => preemptions.inc({ queue: queueLabel(queue) }),
    contactLost: (cluster) => losses.inc({ cluster: clusterLabel(cluster) }),
  };
}

/**
 * Bounds a label's values. The first names stand for themselves, and all later ones share a value that no name can be.
 */
function boundedNames(): (name: string) => string {
  const seen = new Set<string>();
  return (name) => {
    if (seen.size < MOST_NAMES) seen.add(name);
    return seen.has(name) ? name : "(other)";
  };
}
