// Converts YuniKorn's queues.yaml to Muster's queues.

import { DEFAULT_QUEUE, type QueueManifest } from "../../../model/schemas/queue.ts";
import type { Conversions, Converted } from "../../foreign/conversion.ts";
import { ManifestField } from "../../foreign/field.ts";
import { unlessEmpty } from "../../foreign/metadata.ts";
import { listAt, mappingAt, valueAt } from "../../tree.ts";
import { aliasesFor, nameIn, newQueue, type QueueFields, type QueueParts } from "../new-queue.ts";
import { type Acl, accessOf, aclOf, isOpen, NOBODY } from "./acl.ts";
import { limitsOf, quotaOf } from "./limits.ts";
import { ruleOf } from "./placement.ts";
import { propertiesOf } from "./properties.ts";

/** Where a ConfigMap has the file. */
export const YUNIKORN_FILE = ["data", "queues.yaml"];

type Template = NonNullable<QueueFields["template"]>;

/** What a queue takes from those above it. */
interface Above {
  readonly levels: readonly string[];
  readonly acl: Acl;
  readonly template: Template;
  /** What the root says, for the queues at the top, which have no queue above them to inherit it from. */
  readonly ofRoot?: Pick<QueueFields, "preemption" | "preemptionDelay" | "reclaimFrom" | "reclaimable">;
  /** Only rules that are written can make queues. */
  readonly hasRules: boolean;
}

/** Whether the value is a whole file, or the part of one partition that examples often show alone. */
export function isYunikornConfig(value: unknown): boolean {
  const fields = mappingAt(value, []);
  const hasQueues = listAt(value, ["queues"]).some((queue) => valueAt(queue, ["name"]) !== undefined);
  return ("partitions" in fields || "placementrules" in fields || hasQueues) && !("kind" in fields);
}

export function fromYunikorn(value: unknown): Conversions<QueueManifest> {
  const config = ManifestField.of(value);
  config.at("checksum").take();
  const isWhole = "partitions" in mappingAt(value, []);
  const partitions = isWhole ? config.at("partitions").items() : [config];
  const made: Converted<QueueManifest>[] = partitions
    .flatMap((partition) => queuesOf(partition, partitions.length === 1, isWhole))
    .map(newQueue);
  if (made.length === 0) config.at(isWhole ? "partitions" : "queues").note("has no queue under root, so none is made");
  return { made, warnings: config.warnings() };
}

/** The default partition's `root` is the top of the tree. Any other partition is a queue there. */
function queuesOf(partition: ManifestField, isOnly: boolean, isInWholeFile: boolean): QueueParts[] {
  const name = partition.at("name").text() ?? "default";
  const isTop = isOnly || name.toLowerCase() === "default";
  if (!isTop) partition.at("name").warn("becomes a queue above its own; all queues share the nodes");
  const sorting = partition.at("nodesortpolicy", "type");
  if (sorting.text() !== "binpacking") sorting.warn("is ignored: Muster packs nodes");
  // YuniKorn preempts only for a guarantee, and never a higher priority.
  const preemption = partition.at("preemption", "enabled").flag() === false ? "none" : "reclaim";

  const tops = partition.at("queues").items();
  const written = tops.length === 1 ? tops.find((top) => /^root$/i.test(`${top.at("name").value}`)) : undefined;
  const children = written?.at("queues").items() ?? tops;
  // YuniKorn adds a root to a file that has none.
  const root = written ?? ManifestField.of({});
  for (const key of ["name", "parent"]) root.at(key).take();
  const [ofPartition, ofRoot] = [limitsOf(partition), limitsOf(root)];
  const { min, ...limits } = { ...quotaOf(root), ...(root.at("limits").isSet ? ofRoot : ofPartition) };
  const { reclaimable, preemptionDelay } = propertiesOf(root);
  const policy = { preemption, preemptionDelay, reclaimFrom: "lowerOrEqualPriority", reclaimable } as const;
  const acl = aclOf(root, NOBODY);
  if (!isOpen(acl)) warnOfClosedRoot(written?.at("submitacl") ?? partition.at("queues"));
  const rules = partition.at("placementrules");
  const above = {
    levels: [],
    acl,
    template: templateOf(root, { priority: { fence: false } }),
    hasRules: isTop && rules.isSet,
  };
  if (!isTop) {
    rules.warn("are left out, since pods go only to the default partition");
    const level = nameIn(partition.at("name")).toLowerCase();
    const spec = { min, ...limits, ...policy, access: accessOf(acl, undefined) };
    const queues = children.flatMap((child) => subtree(child, { ...above, levels: [level] }));
    return [{ name: level, spec, from: { root: partition.path } }, ...queues];
  }
  if (min) root.at("resources", "guaranteed").note("is ignored: the root has all that there is");
  const queues = children.flatMap((child) => subtree(child, { ...above, ofRoot: policy }));
  const own = queues.find((queue) => queue.name === DEFAULT_QUEUE);
  const template = { ...policy, ...above.template, access: accessOf(acl, undefined) };
  const allQueues = unlessEmpty({
    ...limits,
    // A fragment with neither root nor rules says nothing of the rules that there may be.
    placement: isInWholeFile || written || rules.isSet ? placementOf(rules, own !== undefined) : undefined,
    template: above.hasRules ? template : undefined,
  });
  if (!allQueues) return queues;
  // Muster's default always exists. If the file has none, it is as a rule would make it, or else takes no work.
  const mayBeMade = allQueues.placement?.some(({ create }) => create);
  const unnamed = mayBeMade ? template : { state: "closed" as const };
  if (!own && !mayBeMade) {
    partition.at("queues").note(`has no queue ${DEFAULT_QUEUE}, so as in YuniKorn work that gets no other is refused`);
  }
  const { spec = unnamed, from } = own ?? {};
  const holder = { name: DEFAULT_QUEUE, spec: { ...spec, allQueues }, from: { root: partition.path, ...from } };
  const rulesFrom = [{ made: ["allQueues", "placement"], from: rules.path }];
  return [{ ...holder, more: rulesFrom }, ...queues.filter((queue) => queue !== own)];
}

/** Without rules, work goes to the leaf that it names. Work that no rule places goes to `root.default`, if there is such a queue. */
function placementOf(rules: ManifestField, hasDefault: boolean): NonNullable<QueueFields["allQueues"]>["placement"] {
  const placement = [
    ...(rules.isSet ? rules.items().flatMap((rule) => ruleOf(rule) ?? []) : [{ queue: "$named" }]),
    ...(hasDefault ? [{ queue: DEFAULT_QUEUE }] : []),
  ];
  if (placement.length === 0) throw rules.fault("none of them can ever apply, so no work would get a queue");
  if (rules.isSet)
    rules.note(`are kept in the queue ${DEFAULT_QUEUE}, and place all new work, whatever queue it names`);
  return placement;
}

function warnOfClosedRoot(blame: ManifestField): void {
  blame.note(
    'root has no submitacl of "*", so as in YuniKorn a queue admits only those whom an ACL names. ' +
      "For others' pods, add their namespaces to access.namespaces, or give the cluster the option trustUserInfo",
  );
}

function subtree(queue: ManifestField, above: Above): QueueParts[] {
  const level = nameIn(queue.at("name"));
  if (level.includes(".")) throw queue.at("name").fault("cannot have a dot in it");
  const children = queue.at("queues").items();
  const isParent = queue.at("parent").flag() === true || children.length > 0;
  const levels = [...above.levels, level];
  // YuniKorn does not tell upper case from lower.
  const name = levels.join(".").toLowerCase();
  const { ofRoot, hasRules } = above;
  const own = aclOf(queue, above.acl);
  const acl = ofRoot ? { ...own, admin: [...new Set([...above.acl.admin, ...own.admin])] } : own;
  const template = templateOf(queue, above.template);
  const spec = {
    ...quotaOf(queue),
    ...limitsOf(queue),
    ...ofRoot,
    ...withoutUnset(propertiesOf(queue)),
    access: accessOf(acl, ofRoot ? undefined : above.acl),
    // A template also marks a queue with no children as a parent, which takes no work itself.
    template: isParent && (hasRules || children.length === 0) ? template : undefined,
    aliases: aliasesFor(name, levels.join(".")),
  };
  const from = {
    root: queue.path,
    min: [...queue.path, "resources", "guaranteed"],
    max: [...queue.path, "resources", "max"],
    limits: [...queue.path, "limits"],
    template: [...queue.path, "childtemplate"],
  };
  return [{ name, spec, from }, ...children.flatMap((child) => subtree(child, { levels, acl, template, hasRules }))];
}

function templateOf(queue: ManifestField, inherited: Template): Template {
  const template = queue.at("childtemplate");
  return template.isSet ? withoutUnset({ ...quotaOf(template), ...propertiesOf(template) }) : inherited;
}

function withoutUnset(fields: Template): Template {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
