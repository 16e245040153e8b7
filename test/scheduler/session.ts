// The commands of a transcript. Each is `VERB NAME {YAML}`; pods and Kubernetes objects are written as in manifests.

import { parse } from "yaml";
import { podNeeds } from "../../src/executors/kubernetes/needs/index.ts";
import { formatDuration, parseDuration } from "../../src/model/duration.ts";
import { showAmount, toAmounts } from "../../src/model/resources.ts";
import { queueManifest } from "../../src/model/schemas/queue.ts";
import { policyOf, rootPolicyOf } from "../../src/scheduler/policy.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { contextOf, GPU, toSpec } from "./cluster.ts";

const CLUSTER = "east";

export class Session {
  readonly #scheduler = new Scheduler({
    halfLifeMs: 3_600_000,
    isPreemptedLast: ({ job }) => this.#shielded.has(job),
  });
  readonly #specs = new Map();
  readonly #objects = [];
  readonly #clusters = new Set<string>();
  readonly #foreignAllocations = new Map();
  #allocations = [];
  #arrivals = 0;
  #nowMs = 0;
  readonly #demands = new Map();
  readonly #shielded = new Set();
  #evicted = [];

  /** The lines that the command prints. A name such as `n1..4` repeats it. */
  run(line: string): string[] {
    const [, verb, name = "", yaml = "{}"] = /^(\w+)(?: ([^ {]+))?(?: +(\{.*))?$/s.exec(line);
    const [, stem, first, last] = /^(.*?)(\d+)\.\.(\d+)$/.exec(name) ?? [];
    const names = first ? Array.from({ length: last - first + 1 }, (_, at) => `${stem}${+first + at}`) : [name];
    return names.flatMap((each) => this[verb](each, parse(yaml)) ?? []);
  }

  node(name, { cluster = CLUSTER, labels, taints, cordoned, ready = true, pods = 110, gpu, models, ...resources }) {
    if (!this.#clusters.has(cluster)) this.cluster(cluster, { open: true });
    const node = {
      metadata: { name, labels: { "kubernetes.io/hostname": name, host: name, ...labels } },
      spec: { taints, unschedulable: cordoned },
      status: {
        allocatable: quantities({ ...resources, pods, gpu }),
        conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
      },
    };
    const spec = toSpec(cluster, node);
    this.#scheduler.setNode(models ? { ...spec, gpus: models.map((model, at) => ({ id: `${at}`, model })) } : spec);
  }

  remove(name) {
    this.#scheduler.removeNode(CLUSTER, name);
  }

  cluster(name, { open }) {
    this.#clusters.add(name);
    this.#scheduler.setClusterOpen(name, open);
  }

  queue(name, { min, max, weight = 1, perUser, minRuntime = 0, ...rest }) {
    const limits = {
      min: toAmounts(min),
      max: toAmounts(max),
      perUser: perUser && { ...perUser, max: toAmounts(perUser.max) },
    };
    this.#scheduler.setQueue({ name, ...limits, weight, minRuntimeMs: parseDuration(minRuntime), ...rest });
  }

  /** Sets a queue from the spec of its manifest, and with it the queues under it. */
  declare(name, spec) {
    this.#specs.set(name, queueManifest.parse({ metadata: { name }, spec }).spec);
    if (name === "default") this.#scheduler.setQueue(rootPolicyOf(this.#specs.get(name).allQueues));
    for (const each of this.#specs.keys()) this.#scheduler.setQueue(policyOf(each, (queue) => this.#specs.get(queue)));
  }

  object(name, { kind, metadata, ...rest }) {
    const namespace = kind === "PersistentVolumeClaim" ? "default" : undefined;
    this.#objects.unshift({ kind, metadata: { name, namespace, uid: name, ...metadata }, ...rest });
  }

  submit(job, fields) {
    this.#demands.set(job, this.#demand(job, fields));
    this.#scheduler.setDemand(this.#demands.get(job));
  }

  wait(duration) {
    this.#nowMs += parseDuration(duration);
    this.#scheduler.setTime(this.#nowMs);
  }

  /** A disruption budget covers the job. */
  shield(job) {
    this.#shielded.add(job);
  }

  /** The tasks that were evicted end, and their jobs ask again. */
  requeue() {
    for (const { job, allocations, whole } of this.#evicted.splice(0)) {
      for (const allocation of allocations) this.#scheduler.release(allocation);
      this.#allocations = this.#allocations.filter((allocation) => !allocations.includes(allocation));
      const demand = this.#demands.get(job);
      const running = this.#allocations.filter((allocation) => allocation.job === job).length;
      const rest = demand.groups.map((group) => ({ ...group, waiting: group.waiting - running, together: 0 }));
      this.#scheduler.setDemand(whole ? demand : { ...demand, groups: rest });
    }
  }

  prospects(job) {
    const { estimate, ahead, advice = "no advice" } = this.#scheduler.prospects(this.#scheduler.demandOf(job));
    const when = estimate.unknown ?? `in ${formatDuration(estimate.atMs - this.#nowMs)}`;
    return `${when}${estimate.isReserved ? ", reserved" : ""}; ahead: ${ahead.jobs.join(" ") || "none"}; ${advice}`;
  }

  withdraw(job) {
    this.#scheduler.withdraw(job);
  }

  occupy(name, { node, ...fields }) {
    this.#foreignAllocations.set(
      name,
      this.#scheduler.addForeign({ cluster: CLUSTER, node, shape: this.#shape(fields) }),
    );
  }

  vacate(name) {
    this.#scheduler.removeForeign(this.#foreignAllocations.get(name));
  }

  /** Ends the job's oldest tasks, or all that run. */
  finish(job, { tasks }) {
    const ending = this.#allocations.filter((allocation) => allocation.job === job).slice(0, tasks);
    for (const allocation of ending) this.#scheduler.release(allocation);
    this.#allocations = this.#allocations.filter((allocation) => !ending.includes(allocation));
  }

  /** Prints a line for each job that was placed, in the order in which they first were. */
  tick() {
    const [allocations, evictions] = [[], []];
    for (let done = false; !done; ) {
      const decisions = this.#scheduler.pass(Number.POSITIVE_INFINITY);
      allocations.push(...decisions.placements.flatMap((placement) => placement.allocations));
      evictions.push(...decisions.evictions);
      done = decisions.done;
    }
    this.#evicted.push(...evictions);
    this.#allocations.push(...allocations);
    const lines = [...new Set(allocations.map(({ job }) => job))].map((job) => {
      const counts = new Map();
      for (const { node } of allocations.filter((allocation) => allocation.job === job))
        counts.set(node, (counts.get(node) ?? 0) + 1);
      return `${job}: ${[...counts].map(([node, count]) => (count > 1 ? `${node}×${count}` : node)).join(" ")}`;
    });
    for (const { job, allocations, whole, by, cause } of evictions) {
      lines.push(`${by} evicts ${whole ? "all" : allocations.length} of ${job} (${cause})`);
    }
    return lines.length > 0 ? lines : "nothing starts";
  }

  gpus(job) {
    return this.#allocations
      .filter((allocation) => allocation.job === job)
      .map(({ node, gpus }) => `${node}: ${gpus.join()}`);
  }

  explain(job) {
    const why = this.#scheduler.explain(job);
    return why ? `${why.reason}: ${why.message}${why.lacksNodes ? " [lacks nodes]" : ""}` : "does not wait";
  }

  judge(_, fields) {
    const why = this.#scheduler.impossible(this.#demand("", fields));
    return why ? `${why.reason}: ${why.message}` : "possible";
  }

  forecast(_, fields) {
    const forecasts = this.#scheduler.forecast(this.#demand("", fields));
    return forecasts.map(({ cluster, fits, reason, message }) => `${cluster}: ${fits} (${reason}: ${message})`);
  }

  holdQuota(job, { cluster = CLUSTER }) {
    return this.#scheduler.reserveQuota(job, cluster) ? "held" : "not held";
  }

  releaseQuota(job) {
    this.#scheduler.releaseQuota(job);
  }

  usage(queue) {
    const { used, pending } = this.#scheduler.queueUsage(queue);
    return `used ${show(used)}; pending ${show(pending)}`;
  }

  needs(_, fields) {
    return show(this.#shape(fields).resources);
  }

  /** A job has `groups`, or is one. A group has `n` tasks, of which `min` start together: all, unless it says. */
  #demand(
    job,
    {
      queue = "default",
      priority = 0,
      clusters = [CLUSTER],
      parallelism,
      topology,
      groups,
      user,
      userGroups,
      limit,
      endless,
      ...only
    },
  ) {
    const toGroup = ({ n = 1, min = n, on = {}, gpuModels, ...fields }) => ({
      gpuModels,
      shape: this.#shape(fields),
      shapeOn: new Map(Object.entries(on).map(([cluster, its]) => [cluster, this.#shape(its)])),
      waiting: n,
      together: min,
    });
    const arrival = this.#arrivals++;
    const all = (groups ?? [only]).map(toGroup);
    const minimums = all.some(({ together }) => together > 0) ? all.map(({ together }) => together) : undefined;
    const isElastic = minimums && all.some(({ together, waiting }) => together < waiting);
    const timeLimitMs = limit && parseDuration(limit);
    const terms = {
      job,
      queue,
      priority,
      arrival,
      user,
      userGroups,
      endless,
      timeLimitMs,
      minimums,
      isElastic,
      sinceMs: this.#nowMs,
    };
    return { ...terms, clusters, parallelism, topology, groups: all };
  }

  #shape({ labels, namespace, deleting, spec, status, ports, claim, ...resources }) {
    const containers = [{ name: "main", ports, resources: { requests: quantities(resources) } }];
    const volumes = claim && [{ name: "data", persistentVolumeClaim: { claimName: claim } }];
    const metadata = { name: "pod", namespace, labels, deletionTimestamp: deleting && "2030-01-01T00:00:00Z" };
    const written = JSON.stringify({ metadata, spec: { containers, volumes, ...spec }, status })
      .replaceAll('"required":', '"requiredDuringSchedulingIgnoredDuringExecution":')
      .replaceAll('"preferred":', '"preferredDuringSchedulingIgnoredDuringExecution":');
    return podNeeds(JSON.parse(written), contextOf(this.#objects)).needs;
  }
}

function quantities({ gpu, ...others }) {
  const all = Object.entries({ ...others, [GPU]: gpu }).filter(([, amount]) => amount !== undefined);
  return Object.fromEntries(all.map(([name, amount]) => [name, String(amount)]));
}

function show(amounts) {
  return (
    [...amounts]
      .map(([name, amount]) => showAmount(name, amount))
      .sort()
      .join(", ") || "nothing"
  );
}
