import type { NamespaceFacts } from "../../executors/pods.ts";
import type { ExecutorRegistry } from "../../executors/registry.ts";
import type { Capability } from "../../model/capabilities.ts";
import { gpusIn, isShare } from "../../model/gpus.ts";
import { lineage } from "../../model/queue-path.ts";
import { usesFiles } from "../../model/schemas/files.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import { DEFAULT_QUEUE, type QueueDefaults, type QueueSpec } from "../../model/schemas/queue.ts";
import type { ClusterRecord, JobDefinition, QueueRecord } from "../../store/records.ts";

type Access = NonNullable<QueueSpec["access"]>;
type Placeable = Pick<JobDefinition, "spec" | "fromOwnMachine" | "byUser" | "requires">;

/** The queues and clusters that exist. A copy shows how a call would leave them, before anything is changed. */
export class Catalog {
  constructor(
    readonly executors: ExecutorRegistry,
    readonly queues = new Map<string, QueueRecord>(),
    readonly clusters = new Map<string, ClusterRecord>(),
    /** What each cluster last said of its namespaces. */
    readonly namespaces = new Map<string, ReadonlyMap<string, NamespaceFacts>>(),
    /**
     * The queues that placement rules have chosen since the last turn, and that must be made or brought up to date.
     * The turn does so for those that have got a job. Copies share this.
     */
    readonly wanted = new Map<string, QueueSpec>(),
    /** The users whose submissions those are wanted for. Copies share this too. */
    readonly wantedFor = new Map<string, string>(),
  ) {}

  copy(): Catalog {
    return new Catalog(
      this.executors,
      new Map(this.queues),
      new Map(this.clusters),
      this.namespaces,
      this.wanted,
      this.wantedFor,
    );
  }

  /** Returns the catalog as it would be with these queues wanted too. */
  wanting(more: ReadonlyMap<string, QueueSpec>): Catalog {
    if (more.size === 0) return this;
    return new Catalog(this.executors, this.queues, this.clusters, this.namespaces, new Map([...this.wanted, ...more]));
  }

  /** How many queues placement rules have made, or are about to make, for a user's submissions. */
  countMadeFor(user: string): number {
    const makers = [...[...this.queues.values()].map(({ madeFor }) => madeFor), ...this.wantedFor.values()];
    return makers.filter((each) => each === user).length;
  }

  get hasPlacementRules(): boolean {
    return this.queues.get(DEFAULT_QUEUE)?.spec.allQueues?.placement !== undefined;
  }

  /** Whether the labels or annotations of a namespace can matter to any work. */
  get readsNamespaces(): boolean {
    return this.hasPlacementRules || [...this.queues.values()].some(({ spec }) => spec.access?.namespaceSelectors);
  }

  /** One of a queue's access lists, or else that of the nearest queue above it. */
  access<Field extends keyof Access>(queue: string, field: Field): Access[Field] | undefined {
    return this.lineageOf(queue).find(({ spec }) => spec.access?.[field])?.spec.access?.[field];
  }

  /** The queue and those above it, nearest first. */
  lineageOf(queue: string): QueueRecord[] {
    return lineage(queue)
      .map((name) => this.queues.get(name) ?? this.#asWanted(name))
      .filter((record) => record !== undefined);
  }

  #asWanted(name: string): QueueRecord | undefined {
    const spec = this.wanted.get(name);
    return spec && { name, spec, createdAtMs: 0 };
  }

  /** A queue's own setting, or else that of the nearest queue above it. */
  inherited<Field extends keyof QueueSpec>(queue: string, field: Field): QueueSpec[Field] | undefined {
    return this.lineageOf(queue).find(({ spec }) => spec[field] !== undefined)?.spec[field];
  }

  /** Each of the queue's defaults for jobs is its own, or else that of the nearest queue above it. */
  defaultsOf(queue: string): QueueDefaults | undefined {
    const given = this.lineageOf(queue).flatMap(({ spec }) => spec.defaults ?? []);
    if (given.length === 0) return undefined;
    const nearest = <Field extends keyof QueueDefaults>(field: Field): QueueDefaults[Field] =>
      given.find((each) => each[field] !== undefined)?.[field];
    return { image: nearest("image"), volumes: nearest("volumes"), workingDir: nearest("workingDir") };
  }

  /** The queue, this one or one above it, that keeps new jobs out. */
  closedBy(queue: string): QueueRecord | undefined {
    return this.lineageOf(queue).find(({ draining, spec }) => draining || spec.state === "closed");
  }

  capabilities(cluster: string): readonly Capability[] {
    return this.executors.find(this.clusters.get(cluster)?.spec.executor ?? "")?.capabilities ?? [];
  }

  /** Where a job may run, best first. */
  clustersFor(job: Placeable): string[] {
    const ofQueue = this.inherited(job.spec.queue, "clusters");
    const allowed = new Set(job.spec.clusters ?? ofQueue ?? [...this.clusters.keys()].sort());
    return [...allowed].filter((cluster) => (ofQueue?.includes(cluster) ?? true) && !this.lacking(cluster, job));
  }

  /** What keeps a job off a cluster: a capability, that it is not open to users, or that the job must name it. */
  lacking(
    cluster: string,
    { spec, fromOwnMachine, byUser, requires }: Placeable,
  ): Capability | "opening" | "naming" | undefined {
    const can = this.capabilities(cluster);
    if (spec.object) return can.includes("podTemplates") ? undefined : "images";
    const isNamed = spec.clusters?.includes(cluster) ?? false;
    for (const { image, command } of spec.groups) {
      if (image !== undefined && can.includes("images")) continue;
      // Naming a cluster of processes runs the command there, and ignores the image.
      if (image !== undefined && !(isNamed && (command || spec.interactive) && can.includes("processes")))
        return "images";
      if (!can.includes("processes")) return "processes";
      if (byUser && !this.clusters.get(cluster)?.spec.openToUsers) return "opening";
      if (!isNamed && !fromOwnMachine) return "naming";
    }
    if (requires && !can.includes(requires)) return requires;
    return extrasOf(spec).find((capability) => !can.includes(capability));
  }
}

function extrasOf(spec: JobSpec): Capability[] {
  const { interactive, ssh, signal, hangTimeout, volumes = [], groups } = spec;
  const extras = volumes.map(({ claim }): Capability => (claim === undefined ? "volumes" : "claims"));
  if (interactive) extras.push("exec");
  if (usesFiles(spec)) extras.push("files");
  if (ssh) extras.push("ssh");
  if (signal !== undefined) extras.push("signals");
  if (hangTimeout !== undefined) extras.push("silence");
  for (const { env = {}, podTemplate, resources } of groups) {
    if (isShare(gpusIn(resources).amount)) extras.push("gpuShares");
    if (Object.values(env).some((value) => typeof value !== "string")) extras.push("secrets");
    if (podTemplate && Object.keys(podTemplate).length > 0) extras.push("podTemplates");
  }
  return extras;
}
