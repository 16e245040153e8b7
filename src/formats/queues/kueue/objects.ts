// Kueue's cohorts, ClusterQueues and LocalQueues, which become three levels of one tree.

import { UNIT } from "../../../model/quantity.ts";
import type { ConvertedQueue } from "../../../model/schemas/converted-queue.ts";
import type { QueueManifest } from "../../../model/schemas/queue.ts";
import { quote } from "../../../model/wording.ts";
import { amountIn } from "../../foreign/amounts.ts";
import type { Conversions, Converted } from "../../foreign/conversion.ts";
import { ManifestField } from "../../foreign/field.ts";
import { readEnvelope, unlessEmpty } from "../../foreign/metadata.ts";
import { textAt } from "../../tree.ts";
import { AWAITS_PARENT, levelFor, nameIn, newQueue, type QueueFields } from "../new-queue.ts";
import { type FlavorNodes, nodesOf, readFlavor } from "./flavors.ts";
import { policyOf, preempts } from "./policy.ts";
import { amountsOf, pooled, type Quota, resourceGroupsIn } from "./quotas.ts";

export const KUEUE_KINDS = ["Cohort", "ClusterQueue", "LocalQueue", "ResourceFlavor"];

/** Version v1beta1 has the shorter names. */
const PARENT_FIELDS = ["cohortName", "cohort", "parentName", "parent"];

/** Kueue compares the priorities of all jobs in a tree. */
const NO_FENCE = { fence: false };

type Made = Converted<QueueManifest>;

/** What holds for all the queues that can lend to each other. */
interface Tree {
  /** The resources that come in several flavors, and so have a quota in each node group. */
  readonly split: ReadonlySet<string>;
  readonly preempts: boolean;
}

/** The Kueue objects that are given together, since each refers to others by name. */
export class KueueObjects {
  readonly #byKind = new Map<unknown, unknown[]>();
  readonly #byName = new Map<string, unknown>();
  /** The ClusterQueues and Cohorts that are directly in each cohort. */
  readonly #members = new Map<string | undefined, unknown[]>();
  readonly #trees = new Map<string, Tree>();
  readonly #implied = new Set<string>();

  constructor(objects: readonly unknown[]) {
    for (const object of objects) {
      const [kind, parent] = [textAt(object, ["kind"]), parentOf(object)];
      this.#byKind.get(kind)?.push(object) ?? this.#byKind.set(kind, [object]);
      this.#byName.set(`${kind}/${nameOf(object)}`, object);
      this.#members.get(parent)?.push(object) ?? this.#members.set(parent, [object]);
    }
  }

  convert(value: unknown): Conversions<QueueManifest> {
    const object = ManifestField.of(value);
    readEnvelope(object).at("name").requiredText();
    const kind = object.at("kind").text();
    if (kind === "LocalQueue") return { made: [this.#local(object)], warnings: object.warnings() };
    if (kind !== "ResourceFlavor") {
      const made = [this.#shared(object)];
      return { made, implied: this.#impliedCohort(object), warnings: object.warnings() };
    }
    readFlavor(object);
    if (this.#all("ClusterQueue").length + this.#all("Cohort").length === 0) {
      object.at("kind").warn("a ResourceFlavor makes nothing by itself; give it with its ClusterQueues");
    }
    return { made: [], warnings: object.warnings() };
  }

  #local(object: ManifestField): Made {
    const parent = object.at("spec", "clusterQueue");
    const clusterQueue = this.#byName.get(`ClusterQueue/${parent.requiredText()}`);
    if (!clusterQueue) parent.warn(AWAITS_PARENT);
    const above = clusterQueue ? this.#names(clusterQueue, parent) : [parent.requiredText()];
    const name = nameIn(object.at("metadata", "name"));
    const namespace = object.at("metadata", "namespace").text() ?? "default";
    const namesakes = this.#all("LocalQueue").filter(
      (other) => nameOf(other) === name && textAt(other, ["spec", "clusterQueue"]) === parent.value,
    );
    const level = namesakes.length > 1 ? `${namespace}_${name}` : name;
    return queueOf(object, [...above, level], {
      namespace,
      aliases: [`${namespace}/${name}`],
      priority: NO_FENCE,
      converted: {
        from: `LocalQueue ${namespace}/${name}`,
        under: clusterQueue ? undefined : `ClusterQueue ${parent.value}`,
      },
    });
  }

  /** Converts a ClusterQueue or a Cohort. */
  #shared(object: ManifestField): Made {
    const spec = object.at("spec");
    const parent = parentField(spec);
    parent?.take();
    const names = this.#names(object.value, parent ?? spec);
    const groups = resourceGroupsIn(spec);
    const quotas = groups.flatMap((group) => group.quotas);
    if (isCohort(object.value)) {
      const advice = "has only its own quota, since no member of it is given; if it has any, give them all together";
      if (!this.#members.has(nameOf(object.value))) object.at("metadata", "name").note(advice);
      return queueOf(object, names, this.#cohort(names, quotas));
    }
    const tree = parent ? this.#treeUnder(names[0] ?? "") : treeOf([object.value]);
    const isInCohort = parent !== undefined;
    const nodeGroups = groups.flatMap(({ resources, flavors }) => {
      const all = flavors.map(({ name, field }) => ({
        name,
        ...this.#nodesOf(name, field.at("name")),
        resources: [...resources],
        ...amountsOf(splitIn(name, quotas, tree), isInCohort),
      }));
      const matters = resources.some((each) => tree.split.has(each)) || flavors.some(({ name }) => this.#nodesOf(name));
      return matters ? all : [];
    });
    return queueOf(object, names, {
      ...wholeOf(quotas, tree, isInCohort),
      resources: groups.flatMap(({ resources }) => resources),
      // An empty list keeps the queue from inheriting its cohort's.
      nodeGroups: nodeGroups.length > 0 || tree.split.size > 0 ? nodeGroups : undefined,
      ...policyOf(spec, isInCohort),
      converted: { from: `ClusterQueue ${names.at(-1)}`, ...this.#flavorsIn(quotas) },
    });
  }

  /** A cohort has its own quota and that of everything in it. It takes no pods itself. */
  #cohort(names: readonly string[], own: readonly Quota[]): QueueFields {
    const tree = this.#treeUnder(names[0] ?? "");
    const from = `Cohort ${names.at(-1)}`;
    const quotas = pooled(own, this.#under(names.at(-1) ?? "").flatMap(quotasOf));
    const flavors = new Set(quotas.flatMap(({ flavor, resource }) => (tree.split.has(resource) ? flavor : [])));
    const nodeGroups = [...flavors].map((name) => ({
      name,
      ...this.#nodesOf(name),
      ...amountsOf(splitIn(name, quotas, tree), names.length > 1),
    }));
    return {
      ...wholeOf(quotas, tree, names.length > 1),
      // Its members may borrow without limits of their own, so it must have no resource that it has no max for.
      resources: names.length === 1 ? [...new Set(quotas.map(({ resource }) => resource))] : undefined,
      nodeGroups: nodeGroups.length > 0 ? nodeGroups : undefined,
      access: { namespaceSelectors: [] },
      converted: { from, isSum: true, without: this.#byName.has(`Cohort/${names.at(-1)}`) ? undefined : [from] },
    };
  }

  /** A flavor that suits any task on any node changes nothing, so it need not be given again. */
  #flavorsIn(quotas: readonly Quota[]): Pick<ConvertedQueue, "with" | "without"> {
    const names = [...new Set(quotas.map(({ flavor }) => flavor))];
    const titlesOf = (chosen: (name: string) => unknown): string[] | undefined =>
      unlessEmpty(names.filter(chosen).map((name) => `ResourceFlavor ${name}`));
    return {
      with: titlesOf((name) => this.#nodesOf(name)),
      without: titlesOf((name) => !this.#byName.has(`ResourceFlavor/${name}`)),
    };
  }

  /** A cohort needs no object of its own. */
  #impliedCohort(member: ManifestField): Made[] {
    const name = parentOf(member.value);
    if (name === undefined || this.#byName.has(`Cohort/${name}`) || this.#implied.has(name)) return [];
    this.#implied.add(name);
    if (this.#members.get(name)?.length === 1) {
      const advice = "if it has others, give them all together";
      parentField(member.at("spec"))?.note(
        `the cohort is limited to the quota of this ${member.at("kind").value}; ${advice}`,
      );
    }
    return [newQueue({ name: levelFor(name), spec: this.#cohort([name], []), from: { root: ["spec"] } })];
  }

  #nodesOf(name: string, blame?: ManifestField): FlavorNodes | undefined {
    const flavor = this.#byName.get(`ResourceFlavor/${name}`);
    if (!flavor)
      blame?.note("this ResourceFlavor is not given, so it is taken to have no labels, taints or tolerations");
    return flavor ? nodesOf(flavor) : undefined;
  }

  #treeUnder(top: string): Tree {
    const tree = this.#trees.get(top) ?? treeOf([this.#byName.get(`Cohort/${top}`), ...this.#under(top)]);
    this.#trees.set(top, tree);
    return tree;
  }

  /** Returns the ClusterQueues and Cohorts in a cohort, at any depth. */
  #under(cohort: string): unknown[] {
    const found = new Set(this.#members.get(cohort));
    for (const member of found) {
      if (isCohort(member)) for (const below of this.#members.get(nameOf(member)) ?? []) found.add(below);
    }
    return [...found];
  }

  /** Returns the names of the object's cohorts, the topmost first, and then its own. */
  #names(object: unknown, blame: ManifestField): string[] {
    const cohorts = new Set<string>();
    for (let name = parentOf(object); name !== undefined; name = parentOf(this.#byName.get(`Cohort/${name}`))) {
      if (cohorts.has(name)) throw blame.fault(`the cohort ${quote(name)} would be above itself`);
      cohorts.add(name);
    }
    return [...[...cohorts].reverse(), nameOf(object)];
  }

  #all(kind: string): readonly unknown[] {
    return this.#byKind.get(kind) ?? [];
  }
}

function queueOf(object: ManifestField, names: readonly string[], fields: QueueFields): Made {
  const spec = object.at("spec");
  const stop = spec.at("stopPolicy");
  const isStopped = (stop.choice(["None", "Hold", "HoldAndDrain"]) ?? "None") !== "None";
  if (isStopped) stop.warn("closes the queue: it refuses new jobs, and those that it has go on");
  const share = spec.at("fairSharing", "weight");
  const weight = share.isSet ? Math.max(Number(amountIn(share)), 1) / Number(UNIT) : undefined;
  const quotas = spec.at("resourceGroups").path;
  return newQueue({
    name: names.map(levelFor).join("."),
    labels: object.at("metadata", "labels").strings(),
    spec: { ...fields, weight, state: isStopped ? "closed" : undefined },
    from: { min: quotas, max: quotas, resources: quotas, nodeGroups: quotas },
    more: [{ made: ["access", "namespaceSelectors", 0], from: spec.at("namespaceSelector").path }],
  });
}

function treeOf(objects: readonly unknown[]): Tree {
  const [first, split] = [new Map<string, string>(), new Set<string>()];
  for (const { resource, flavor } of objects.flatMap(quotasOf)) {
    if (!first.has(resource)) first.set(resource, flavor);
    if (first.get(resource) !== flavor) split.add(resource);
  }
  return { split, preempts: objects.some(preempts) };
}

/** The fields of a queue as a whole. Kueue displaces no work outside a tree. */
function wholeOf(quotas: readonly Quota[], tree: Tree, isInCohort: boolean): QueueFields {
  const amounts = amountsOf(quotas, isInCohort);
  return isInCohort ? { ...amounts, priority: NO_FENCE } : { ...amounts, preemptsWithin: tree.preempts || undefined };
}

function splitIn(name: string, quotas: readonly Quota[], { split }: Tree): Quota[] {
  return quotas.filter(({ flavor, resource }) => flavor === name && split.has(resource));
}

/** A fault in another object is reported at that object, when its turn comes. */
function quotasOf(object: unknown): readonly Quota[] {
  try {
    return resourceGroupsIn(ManifestField.of(object).at("spec")).flatMap(({ quotas }) => quotas);
  } catch {
    return [];
  }
}

function isCohort(object: unknown): boolean {
  return textAt(object, ["kind"]) === "Cohort";
}

function nameOf(object: unknown): string {
  return textAt(object, ["metadata", "name"]) ?? "";
}

function parentOf(object: unknown): string | undefined {
  return PARENT_FIELDS.map((key) => textAt(object, ["spec", key])).find(Boolean);
}

function parentField(spec: ManifestField): ManifestField | undefined {
  return PARENT_FIELDS.map((key) => spec.at(key)).find(({ isSet }) => isSet);
}
