// Kueue's cohorts, ClusterQueues and LocalQueues, which become three levels of one tree.

import { modelResource } from "../../model/gpus.ts";
import { UNIT } from "../../model/quantity.ts";
import type { QueueManifest } from "../../model/schemas/queue.ts";
import { quote } from "../../model/wording.ts";
import { amountIn, GPU_RESOURCE, written } from "../foreign/amounts.ts";
import type { Conversions, Converted } from "../foreign/conversion.ts";
import { ManifestField } from "../foreign/field.ts";
import { readEnvelope } from "../foreign/metadata.ts";
import { mappingAt, textAt } from "../tree.ts";
import { levelFor, NO_POD_COUNT, nameIn, newQueue, type QueueFields } from "./new-queue.ts";

export const KUEUE_KINDS = ["Cohort", "ClusterQueue", "LocalQueue", "ResourceFlavor"];

/** The labels by which nodes say what GPUs they have. */
const MODEL_LABELS = [
  "nvidia.com/gpu.product",
  "cloud.google.com/gke-accelerator",
  "k8s.amazonaws.com/accelerator",
  "accelerator",
];

type Sum = Map<string, bigint>;
type Made = Converted<QueueManifest>;

/** The Kueue objects that are given together, since each refers to others by name. */
export class KueueObjects {
  readonly #byKind = new Map<unknown, unknown[]>();
  readonly #byName = new Map<string, unknown>();

  constructor(objects: readonly unknown[]) {
    for (const object of objects) {
      const kind = textAt(object, ["kind"]);
      this.#byKind.get(kind)?.push(object) ?? this.#byKind.set(kind, [object]);
      this.#byName.set(`${kind}/${nameOf(object)}`, object);
    }
  }

  convert(value: unknown): Conversions<QueueManifest> {
    const object = ManifestField.of(value);
    readEnvelope(object).at("name").requiredText();
    const kind = object.at("kind").text();
    const made =
      kind === "ResourceFlavor"
        ? readFlavor(object, this.#all("ClusterQueue").length + this.#all("Cohort").length > 0)
        : kind === "LocalQueue"
          ? this.#local(object)
          : this.#shared(object);
    return { made, implied: kind === "ClusterQueue" ? this.#impliedCohort(object) : [], warnings: object.warnings() };
  }

  #local(object: ManifestField): Made[] {
    const parent = object.at("spec", "clusterQueue");
    const clusterQueue = this.#byName.get(`ClusterQueue/${parent.requiredText()}`);
    if (!clusterQueue) parent.warn("is not given, so it is taken to be at the top of the tree, in no cohort");
    const above = clusterQueue ? this.#levels(clusterQueue, parent) : [levelFor(parent.requiredText())];
    const name = nameIn(object.at("metadata", "name"));
    const namespace = object.at("metadata", "namespace").text() ?? "default";
    const namesakes = this.#all("LocalQueue").filter(
      (other) => nameOf(other) === name && textAt(other, ["spec", "clusterQueue"]) === parent.value,
    );
    const level = levelFor(namesakes.length > 1 ? `${namespace}_${name}` : name);
    return [queueOf(object, [...above, level], { namespace, aliases: [`${namespace}/${name}`] })];
  }

  /** Converts a ClusterQueue or a Cohort. */
  #shared(object: ManifestField): Made[] {
    const spec = object.at("spec");
    const parent = ["cohortName", "cohort", "parentName", "parent"]
      .map((key) => spec.at(key))
      .find(({ isSet }) => isSet);
    parent?.take();
    const levels = this.#levels(object.value, parent ?? spec);
    const { nominal, borrowing } = this.#quotas(spec);
    const isCohort = object.at("kind").value === "Cohort";
    const min = isCohort ? this.#pooled(nameOf(object.value), nominal) : nominal;
    // What the queue may borrow without a limit is bounded by the cohort's own max.
    const most = [...min].flatMap(([name, amount]): [string, bigint][] => {
      const extra = parent ? borrowing.get(name) : 0n;
      return extra === undefined ? [] : [[name, amount + extra]];
    });
    const quota = { min: written(min), max: written(new Map(most)) };
    return [queueOf(object, levels, isCohort ? quota : { ...quota, ...policyOf(spec) })];
  }

  /** A cohort needs no object of its own. */
  #impliedCohort(clusterQueue: ManifestField): Made[] {
    const name = parentOf(clusterQueue.value);
    if (name === undefined || this.#byName.has(`Cohort/${name}`)) return [];
    if (this.#all("ClusterQueue").filter((each) => parentOf(each) === name).length === 1) {
      const field = clusterQueue.at("spec", clusterQueue.at("spec", "cohort").isSet ? "cohort" : "cohortName");
      field.note("the cohort is limited to the quota of this ClusterQueue; if it has others, give them all together");
    }
    const all = written(this.#pooled(name, new Map()));
    return [newQueue({ name: levelFor(name), spec: { min: all, max: all }, from: { root: ["spec"] } })];
  }

  /** A cohort's own quota, and that of everything in it. */
  #pooled(cohort: string, own: Sum, depth = 0): Sum {
    const cohorts = depth < this.#all("Cohort").length ? this.#all("Cohort") : [];
    for (const member of [...this.#all("ClusterQueue"), ...cohorts].filter((each) => parentOf(each) === cohort)) {
      const nominal = this.#nominalOf(member);
      const all = cohorts.includes(member) ? this.#pooled(nameOf(member), nominal, depth + 1) : nominal;
      for (const [name, amount] of all) add(own, name, amount);
    }
    return own;
  }

  /** A fault in another object is reported at that object, when its turn comes. */
  #nominalOf(object: unknown): Sum {
    try {
      return this.#quotas(ManifestField.of(object).at("spec")).nominal;
    } catch {
      return new Map();
    }
  }

  /** Sums the quotas over all flavors. `borrowing` lacks a resource that any flavor may borrow without a limit. */
  #quotas(spec: ManifestField): { nominal: Sum; borrowing: Sum } {
    const [nominal, borrowing, unlimited] = [new Map(), new Map(), new Set<string>()];
    for (const group of spec.at("resourceGroups").items()) {
      group.at("coveredResources").take();
      const flavors = group.at("flavors").items();
      if (flavors.length > 1) group.at("flavors").note("their quotas are added up; only GPU models are counted apart");
      for (const flavor of flavors) {
        const model = modelOf(this.#byName.get(`ResourceFlavor/${flavor.at("name").text()}`));
        for (const quota of flavor.at("resources").items()) {
          const resource = quota.at("name").requiredText();
          if (resource === "pods") quota.warn(NO_POD_COUNT);
          const limit = quota.at("borrowingLimit");
          for (const name of countedAs(resource, model)) {
            add(nominal, name, amountIn(quota.at("nominalQuota")));
            if (limit.isSet) add(borrowing, name, amountIn(limit));
            else unlimited.add(name);
          }
          quota.at("lendingLimit").warn("is ignored: all of a queue's min is lent out while it is idle");
        }
      }
    }
    for (const name of unlimited) borrowing.delete(name);
    return { nominal, borrowing };
  }

  #levels(object: unknown, blame: ManifestField): string[] {
    const cohorts = new Set<string>();
    for (let name = parentOf(object); name !== undefined; name = parentOf(this.#byName.get(`Cohort/${name}`))) {
      if (cohorts.has(name)) throw blame.fault(`the cohort ${quote(name)} would be above itself`);
      cohorts.add(name);
    }
    return [...[...cohorts].reverse(), nameOf(object)].map(levelFor);
  }

  #all(kind: string): readonly unknown[] {
    return this.#byKind.get(kind) ?? [];
  }
}

function queueOf(object: ManifestField, levels: readonly string[], fields: QueueFields): Made {
  const spec = object.at("spec");
  const stop = spec.at("stopPolicy");
  const isStopped = (stop.choice(["None", "Hold", "HoldAndDrain"]) ?? "None") !== "None";
  if (isStopped) stop.warn("closes the queue: it refuses new jobs, and those that it has go on");
  const share = spec.at("fairSharing", "weight");
  const weight = share.isSet ? Math.max(Number(amountIn(share)), 1) / Number(UNIT) : undefined;
  return newQueue({
    name: levels.join("."),
    labels: object.at("metadata", "labels").strings(),
    spec: { ...fields, weight, state: isStopped ? "closed" : undefined },
  });
}

/** Kueue preempts nothing unless it is told to. */
function policyOf(spec: ManifestField): QueueFields {
  const selector = spec.at("namespaceSelector");
  selector.warn("is ignored: a queue admits the namespaces in its access list, and by default all");
  const strategy = spec.at("queueingStrategy");
  if (strategy.choice(["BestEffortFIFO", "StrictFIFO"]) === "StrictFIFO") {
    strategy.warn("is not strict: a later job may start first if that delays no earlier one");
  }
  // The API server fills in these defaults, so they get no warning.
  const fungibility = JSON.stringify(Object.values(mappingAt(spec.value, ["flavorFungibility"])));
  if (/^\["(Borrow|MayStopSearch)","TryNextFlavor"\]$/.test(fungibility)) spec.at("flavorFungibility").take();
  const borrow = spec.at("preemption", "borrowWithinCohort", "policy");
  if (borrow.value === "Never") borrow.take();
  const [within, reclaim] = ["withinClusterQueue", "reclaimWithinCohort"].map(
    (key) => (spec.at("preemption", key).text() ?? "Never") !== "Never",
  );
  const reclaims = spec.at("preemption", "reclaimWithinCohort");
  if (reclaims.value === "LowerPriority")
    reclaims.warn("takes back what was borrowed whatever the borrower's priority");
  const ownJobs = spec.at("preemption", "withinClusterQueue");
  if (ownJobs.value === "LowerOrNewerEqualPriority") ownJobs.warn("displaces only jobs of lower priority");
  if (within && !reclaim && parentOf({ spec: spec.value })) ownJobs.warn("also lets it take back what it has lent");
  return { preemption: within ? "all" : reclaim ? "reclaim" : "none" };
}

/** A flavor is no queue. It may say which model of GPU a quota is of. */
function readFlavor(flavor: ManifestField, hasQueues: boolean): [] {
  if (!hasQueues) flavor.at("kind").warn("a ResourceFlavor makes nothing by itself; give it with its ClusterQueues");
  for (const part of ["labels", "annotations"]) flavor.at("metadata", part).take();
  const isModel = modelOf(flavor.value) !== undefined;
  for (const label of flavor.at("spec", "nodeLabels").fields()) {
    if (isModel && MODEL_LABELS.includes(label.key)) label.take();
    else label.warn("is not added to pods; give them a nodeSelector");
  }
  flavor.at("spec", "tolerations").warn("are not added to pods; give them their own");
  return [];
}

function modelOf(flavor: unknown): string | undefined {
  return MODEL_LABELS.map((label) => textAt(flavor, ["spec", "nodeLabels", label])).find(Boolean);
}

function countedAs(resource: string, model: string | undefined): string[] {
  if (resource !== GPU_RESOURCE) return resource === "pods" ? [] : [resource];
  return model === undefined ? ["gpu"] : ["gpu", modelResource(model)];
}

/** Unlike `addTo`, it keeps a zero, which as a quota means none. */
function add(sum: Sum, name: string, amount: bigint): void {
  sum.set(name, (sum.get(name) ?? 0n) + amount);
}

function nameOf(object: unknown): string {
  return textAt(object, ["metadata", "name"]) ?? "";
}

/** Version v1beta1 has the shorter names. */
function parentOf(object: unknown): string | undefined {
  return ["cohortName", "cohort", "parentName", "parent"].map((key) => textAt(object, ["spec", key])).find(Boolean);
}
