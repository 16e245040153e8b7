// The commands of a transcript. Each is `VERB NAME {YAML}`; pods and Kubernetes objects are written as in manifests.
import { parse } from "yaml";
import { podNeeds } from "../../src/executors/kubernetes/needs/index.ts";
import { showAmount, toAmounts } from "../../src/model/resources.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { contextOf, GPU, toSpec } from "./cluster.ts";

const CLUSTER = "east";

export class Session {
  readonly #scheduler = new Scheduler();
  readonly #objects = [];
  readonly #clusters = new Set<string>();
  readonly #occupants = new Map();
  #holds = [];
  #arrivals = 0;

  /** The lines that the command prints. A name such as `n1..4` repeats it. */
  run(line: string): string[] {
    const [, verb, name = "", yaml = "{}"] = /^(\w+)(?: ([^ {]+))?(?: +(\{.*))?$/s.exec(line);
    const [, stem, first, last] = /^(.*?)(\d+)\.\.(\d+)$/.exec(name) ?? [];
    const names = first ? Array.from({ length: last - first + 1 }, (_, at) => `${stem}${+first + at}`) : [name];
    return names.flatMap((each) => this[verb](each, parse(yaml)) ?? []);
  }

  node(name, { cluster = CLUSTER, labels, taints, cordoned, ready = true, pods = 110, gpu, ...resources }) {
    if (!this.#clusters.has(cluster)) this.cluster(cluster, { open: true });
    const node = {
      metadata: { name, labels: { "kubernetes.io/hostname": name, host: name, ...labels } },
      spec: { taints, unschedulable: cordoned },
      status: {
        allocatable: quantities({ ...resources, pods, gpu }),
        conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
      },
    };
    this.#scheduler.setNode(toSpec(cluster, node));
  }

  remove(name) {
    this.#scheduler.removeNode(CLUSTER, name);
  }

  cluster(name, { open }) {
    this.#clusters.add(name);
    this.#scheduler.setClusterOpen(name, open);
  }

  queue(name, { min, max, weight = 1 }) {
    this.#scheduler.setQueue({ name, min: toAmounts(min), max: toAmounts(max), weight });
  }

  object(name, { kind, metadata, ...rest }) {
    const namespace = kind === "PersistentVolumeClaim" ? "default" : undefined;
    this.#objects.unshift({ kind, metadata: { name, namespace, uid: name, ...metadata }, ...rest });
  }

  submit(job, fields) {
    this.#scheduler.setDemand(this.#demand(job, fields));
  }

  withdraw(job) {
    this.#scheduler.withdraw(job);
  }

  occupy(name, { node, ...fields }) {
    this.#occupants.set(name, this.#scheduler.occupy({ cluster: CLUSTER, node, shape: this.#shape(fields) }));
  }

  vacate(name) {
    this.#scheduler.vacate(this.#occupants.get(name));
  }

  /** Ends the job's oldest tasks, or all that run. */
  finish(job, { tasks }) {
    const ending = this.#holds.filter((hold) => hold.job === job).slice(0, tasks);
    for (const hold of ending) this.#scheduler.release(hold);
    this.#holds = this.#holds.filter((hold) => !ending.includes(hold));
  }

  /** A line for each job that got room, in the order in which they first did. */
  tick() {
    const holds = this.#scheduler.pass(Number.POSITIVE_INFINITY).grants.flatMap((grant) => grant.holds);
    this.#holds.push(...holds);
    const lines = [...new Set(holds.map(({ job }) => job))].map((job) => {
      const counts = new Map();
      for (const { node } of holds.filter((hold) => hold.job === job)) counts.set(node, (counts.get(node) ?? 0) + 1);
      return `${job}: ${[...counts].map(([node, count]) => (count > 1 ? `${node}×${count}` : node)).join(" ")}`;
    });
    return lines.length > 0 ? lines : "nothing starts";
  }

  gpus(job) {
    return this.#holds.filter((hold) => hold.job === job).map(({ node, gpus }) => `${node}: ${gpus.join()}`);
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
    return this.#scheduler.holdQuota(job, cluster) ? "held" : "not held";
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
  #demand(job, { queue = "default", priority = 0, clusters = [CLUSTER], parallelism, groups, ...only }) {
    const toGroup = ({ n = 1, min = n, on = {}, ...fields }) => ({
      shape: this.#shape(fields),
      shapeOn: new Map(Object.entries(on).map(([cluster, its]) => [cluster, this.#shape(its)])),
      waiting: n,
      together: min,
    });
    const arrival = this.#arrivals++;
    return { job, queue, priority, arrival, clusters, parallelism, groups: (groups ?? [only]).map(toGroup) };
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
