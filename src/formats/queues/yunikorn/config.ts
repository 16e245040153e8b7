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

/** Where a ConfigMap has the file. */
export const YUNIKORN_FILE = ["data", "queues.yaml"];

type Template = NonNullable<QueueFields["template"]>;

/** What a queue takes from those above it. */
interface Above {
  readonly levels: readonly string[];
  readonly acl: Acl;
  readonly template: Template;
  /** What the root says, for the queues at the top, which have no queue above them to inherit it from. */
  readonly ofRoot?: Pick<QueueFields, "preemption" | "reclaimable">;
  /** Placement rules must know which queues are parents. */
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
    .flatMap((partition) => queuesOf(partition, partitions.length === 1))
    .map(newQueue);
  if (made.length === 0) config.at(isWhole ? "partitions" : "queues").note("has no queue under root, so none is made");
  return { made, warnings: config.warnings() };
}

/** The default partition's `root` is the top of the tree. Any other partition is a queue there. */
function queuesOf(partition: ManifestField, isOnly: boolean): QueueParts[] {
  const name = partition.at("name").text() ?? "default";
  const isTop = isOnly || name.toLowerCase() === "default";
  if (!isTop) partition.at("name").warn("becomes a queue above its own; all queues share the nodes");
  const sorting = partition.at("nodesortpolicy", "type");
  if (sorting.text() !== "binpacking") sorting.warn("is ignored: Muster packs nodes");
  const preemption = partition.at("preemption", "enabled").flag() === false ? "none" : undefined;

  const tops = partition.at("queues").items();
  const written = tops.length === 1 ? tops.find((top) => /^root$/i.test(`${top.at("name").value}`)) : undefined;
  const children = written?.at("queues").items() ?? tops;
  // YuniKorn adds a root to a file that has none.
  const root = written ?? ManifestField.of({});
  for (const key of ["name", "parent"]) root.at(key).take();
  const [ofPartition, ofRoot] = [limitsOf(partition), limitsOf(root)];
  const { min, ...limits } = { ...quotaOf(root), ...(root.at("limits").isSet ? ofRoot : ofPartition) };
  const policy = { preemption, reclaimable: propertiesOf(root).reclaimable } as const;
  const acl = aclOf(root, NOBODY);
  if (!isOpen(acl)) warnOfClosedRoot(written?.at("submitacl") ?? partition.at("queues"));
  const rules = partition.at("placementrules");
  const above = { levels: [], acl, template: templateOf(root, {}), hasRules: isTop && rules.isSet };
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
  const allQueues = unlessEmpty({
    ...limits,
    placement: placementOf(rules, own !== undefined),
    template: above.hasRules ? { ...policy, ...above.template, access: accessOf(acl, undefined) } : undefined,
  });
  if (!allQueues) return queues;
  const { spec = { ...policy, access: accessOf(acl, undefined) }, from } = own ?? {};
  const holder = { name: DEFAULT_QUEUE, spec: { ...spec, allQueues }, from: { root: partition.path, ...from } };
  const rulesFrom = [{ made: ["allQueues", "placement"], from: rules.path }];
  return [{ ...holder, more: rulesFrom }, ...queues.filter((queue) => queue !== own)];
}

/** Work that no rule places goes to `root.default`, if there is such a queue. */
function placementOf(rules: ManifestField, hasDefault: boolean): NonNullable<QueueFields["allQueues"]>["placement"] {
  if (!rules.isSet) return undefined;
  const placement = [
    ...rules.items().flatMap((rule) => ruleOf(rule) ?? []),
    ...(hasDefault ? [{ queue: DEFAULT_QUEUE }] : []),
  ];
  if (placement.length === 0) throw rules.fault("none of them can ever apply, so no work would get a queue");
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
  const { reclaimable = ofRoot?.reclaimable, preemptsWithin } = propertiesOf(queue);
  const spec = {
    ...quotaOf(queue),
    ...limitsOf(queue),
    preemption: ofRoot?.preemption,
    preemptsWithin,
    reclaimable,
    access: accessOf(acl, ofRoot ? undefined : above.acl),
    template: isParent && hasRules ? template : undefined,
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
  const own = Object.entries({ ...quotaOf(template), ...propertiesOf(template) });
  return template.isSet ? Object.fromEntries(own.filter(([, value]) => value !== undefined)) : inherited;
}

function propertiesOf(holder: ManifestField): Pick<QueueFields, "reclaimable" | "preemptsWithin"> {
  const sorting = holder.at("properties", "application.sort.policy");
  if (sorting.text() !== "fifo") sorting.warn("is ignored: jobs go by priority, then by their user's share and age");
  const field = holder.at("properties", "preemption.policy");
  const policy = field.text()?.toLowerCase();
  if (policy === undefined) return {};
  if (!["default", "fence", "disabled"].includes(policy)) throw field.fault("must be default, fence or disabled");
  return { reclaimable: policy !== "disabled", preemptsWithin: policy === "fence" || undefined };
}
