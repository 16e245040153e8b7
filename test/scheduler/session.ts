// The commands of a transcript. Each is `VERB NAME {YAML}`; pods and Kubernetes objects are written as in manifests.

import { parse } from "yaml";
import { podNeeds } from "../../src/executors/kubernetes/needs/index.ts";
import { formatDuration, parseDuration } from "../../src/model/duration.ts";
import { showAmount, toAmounts } from "../../src/model/resources.ts";
import { queueManifest } from "../../src/model/schemas/queue.ts";
import { atOnce } from "../../src/runtime/steps.ts";
import { policyOf, rootPolicyOf } from "../../src/scheduler/policy.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { claimOf, classOf, DRIVER, sliceOf } from "../harness/kube/devices.ts";
import { ClusterObjects, GPU } from "./cluster.ts";
import { prospectsOf } from "./estimates.ts";

const CLUSTER = "east";

export class Session {
  readonly #scheduler = new Scheduler({
    halfLifeMs: 3_600_000,
    isPreemptedLast: ({ job }) => this.#shielded.has(job),
  });
  readonly #specs = new Map();
  #objects = new ClusterObjects();
  readonly #nodes = new Map();
  readonly #clusters = new Set<string>();
  readonly #foreignAllocations = new Map();
  #allocations = [];
  #arrivals = 0;
  #nowMs = 0;
  #wakeAtMs: number | undefined;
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

  node(
    name,
    { cluster = CLUSTER, labels, taints, cordoned, ready = true, pods = 110, gpu, models, features, ...resources },
  ) {
    if (!this.#clusters.has(cluster)) this.cluster(cluster, { open: true });
    const node = {
      metadata: { name, labels: { "kubernetes.io/hostname": name, host: name, ...labels } },
      spec: { taints, unschedulable: cordoned },
      status: {
        allocatable: quantities({ ...resources, pods, gpu }),
        conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
      },
    };
    if (features) node.status.declaredFeatures = features;
    this.#nodes.set(name, () => this.#scheduler.setNode(this.#objects.spec(cluster, node, models)));
    this.#nodes.get(name)();
  }

  remove(name) {
    this.#scheduler.removeNode(CLUSTER, name);
  }

  cluster(name, { open = true, levels }) {
    if (levels)
      this.#scheduler.setTopology(
        name,
        levels.map((level) => ({ name: level, label: level })),
      );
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
    const namespace = kind.includes("Claim") ? "default" : undefined;
    const object = { kind, metadata: { name, namespace, uid: name, ...metadata }, ...rest };
    this.#objects = new ClusterObjects([object, ...this.#objects.objects]);
    for (const offer of this.#objects.offers()) if (offer.id === name) this.#scheduler.setStorage(CLUSTER, name, offer);
    if (/Slice|Device|CSINode/.test(kind)) for (const describe of this.#nodes.values()) describe();
  }

  slice(node, fields) {
    this.object(`${node}-${fields.driver ?? DRIVER}`, sliceOf(node, fields));
  }

  class(name, fields) {
    this.object(name, classOf(name, fields));
  }

  claim(name, fields) {
    this.object(name, claimOf(name, { namespace: "default", ...fields }));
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

  /** The GPUs of the job's oldest tasks, or of all that run, have been idle for too long. */
  idle(job, { tasks, is = true }) {
    const own = this.#allocations.filter((allocation) => allocation.job === job);
    for (const allocation of own.slice(0, tasks)) this.#scheduler.setIdle(allocation, is);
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
    const { estimate, ahead, advice = "no advice" } = prospectsOf(this.#scheduler, job);
    const when = estimate.unknown ?? `in ${formatDuration(estimate.atMs - this.#nowMs)}`;
    return `${when}${estimate.isReserved ? ", reserved" : ""}; ahead: ${ahead.jobs.join(" ") || "none"}; ${advice}`;
  }

  /** The running jobs that the job waits for, and its likely start. */
  waitsFor(job) {
    const { inTheWay, estimate } = prospectsOf(this.#scheduler, job);
    const likely =
      estimate.likelyMs === undefined ? "" : `; likely in ${formatDuration(estimate.likelyMs - this.#nowMs)}`;
    return (inTheWay.jobs.map(({ job }) => job).join(" ") || "none") + likely;
  }

  /** The job asks for more tasks, one by one. */
  replace(job, { tasks = 1 }) {
    const demand = this.#demands.get(job);
    this.#scheduler.setDemand({ ...demand, groups: [{ ...demand.groups[0], waiting: tasks, together: 0 }] });
  }

  withdraw(job) {
    this.#scheduler.withdraw(job);
  }

  occupy(name, { node, yields, endsIn, ...fields }) {
    const foreign = {
      cluster: CLUSTER,
      node,
      shape: this.#shape(fields),
      yields: yields === undefined ? undefined : { above: yields, gracePeriodMs: 0 },
      endsAtMs: endsIn && this.#nowMs + parseDuration(endsIn),
    };
    this.#foreignAllocations.set(name, this.#scheduler.addForeign(foreign));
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
    const [allocations, evictions, displacements] = [[], [], []];
    for (let done = false; !done; ) {
      const decisions = this.#scheduler.pass(Number.POSITIVE_INFINITY);
      allocations.push(...decisions.placements.flatMap((placement) => placement.allocations));
      evictions.push(...decisions.evictions);
      displacements.push(...decisions.displacements);
      done = decisions.done;
      this.#wakeAtMs = decisions.wakeAtMs;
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
    for (const { allocation, by } of displacements) {
      lines.push(`${by} displaces ${[...this.#foreignAllocations].find(([, each]) => each === allocation)[0]}`);
    }
    return lines.length > 0 ? lines : "nothing starts";
  }

  /** Prints each task's devices, and the volumes that were chosen for it. */
  given(job) {
    const nameOf = ({ id, offer }) => id?.split("/").at(-1) ?? offer?.volume?.name ?? "new";
    return this.#allocations
      .filter((allocation) => allocation.job === job)
      .map(({ node, devices, volumes = [] }) => `${node}: ${[...devices, ...volumes].map(nameOf)}`);
  }

  /** Prints the nodes of the job's tasks, in the order of their ranks. */
  ranks(job) {
    const allocations = this.#allocations.filter((allocation) => allocation.job === job);
    return allocations
      .sort((a, b) => a.group - b.group)
      .map(({ node }) => node)
      .join(" ");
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
    const forecasts = atOnce(this.#scheduler.forecast(this.#demand("", fields)));
    return forecasts.map(({ cluster, fits, reason, message }) => `${cluster}: ${fits} (${reason}: ${message})`);
  }

  holdQuota(job, { cluster = CLUSTER }) {
    return this.#scheduler.reserveQuota(job, cluster) ? "held" : "not held";
  }

  releaseQuota(job) {
    this.#scheduler.releaseQuota(job);
  }

  budgets(queue) {
    return this.#scheduler.budgetUsage(queue, 10).map(({ holders }) => {
      const shown = holders.map(({ user = queue, usedHours, isSpent, opensAtMs }) => {
        const until = opensAtMs === undefined ? "" : ` for ${formatDuration(opensAtMs - this.#nowMs)}`;
        return `${user} ${Number(usedHours.toFixed(2))}${isSpent ? `, spent${until}` : ""}`;
      });
      return shown.join("; ") || "nobody";
    });
  }

  /** Goes to the time at which the last pass asked for another. */
  wake() {
    if (this.#wakeAtMs === undefined) return "nothing is due";
    this.wait(`${this.#wakeAtMs - this.#nowMs}ms`);
    return [`at ${formatDuration(this.#nowMs)}`, this.tick()].flat();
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
      grace,
      ...only
    },
  ) {
    const toGroup = ({ n = 1, min = n, on = {}, gpuModels, set, ...fields }, at) => ({
      gpuModels,
      topology: set && { name: `${at}`, ...set },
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
      gracePeriodMs: grace && parseDuration(grace),
      minimums,
      isElastic,
      sinceMs: this.#nowMs,
    };
    return { ...terms, clusters, parallelism, topology, groups: all };
  }

  /** `own` makes the pod one of Muster's own tasks. `uses` names templates and resource claims. */
  #shape({ labels, namespace, deleting, spec, status, ports, claim, uses = [], own, ...resources }) {
    const isTemplate = (name) => this.#objects.context.devices.template("default", name);
    const resourceClaims = [uses]
      .flat()
      .map((name) => ({ name, [isTemplate(name) ? "resourceClaimTemplateName" : "resourceClaimName"]: name }));
    const containers = [{ name: "main", ports, resources: { requests: quantities(resources) } }];
    const volumes = claim && [{ name: "data", persistentVolumeClaim: { claimName: claim } }];
    const metadata = { name: "pod", namespace, labels, deletionTimestamp: deleting && "2030-01-01T00:00:00Z" };
    const written = JSON.stringify({ metadata, spec: { containers, volumes, resourceClaims, ...spec }, status })
      .replaceAll('"required":', '"requiredDuringSchedulingIgnoredDuringExecution":')
      .replaceAll('"preferred":', '"preferredDuringSchedulingIgnoredDuringExecution":');
    return podNeeds(JSON.parse(written), this.#objects.context, own).needs;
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
