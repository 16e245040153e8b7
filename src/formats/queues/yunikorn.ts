// Converts YuniKorn's queues.yaml to Muster's queues.

import type { QueueManifest } from "../../model/schemas/queue.ts";
import { largest, written } from "../foreign/amounts.ts";
import type { Conversions, Converted } from "../foreign/conversion.ts";
import { ManifestField } from "../foreign/field.ts";
import { unlessEmpty } from "../foreign/metadata.ts";
import { mappingAt } from "../tree.ts";
import { aliasesFor, nameIn, newQueue, type QueueFields, quotaIn } from "./new-queue.ts";

const ONE_TREE = "is ignored: Muster has no queue above all others; set it on each queue below";

/** Where a ConfigMap has the file. */
export const YUNIKORN_FILE = ["data", "queues.yaml"];

export function isYunikornConfig(value: unknown): boolean {
  const fields = mappingAt(value, []);
  return "partitions" in fields && !("kind" in fields);
}

export function fromYunikorn(value: unknown): Conversions<QueueManifest> {
  const config = ManifestField.of(value);
  config.at("checksum").take();
  const partitions = config.at("partitions").items();
  const made = partitions.flatMap((partition) => queuesOf(partition, partitions.length === 1));
  if (made.length === 0) config.at("partitions").note("has no queue under root, so none is made");
  return { made, warnings: config.warnings() };
}

/** The default partition's `root` is the top of the tree. Any other partition is a queue there. */
function queuesOf(partition: ManifestField, isOnly: boolean): Converted<QueueManifest>[] {
  const name = partition.at("name").text() ?? "default";
  const isTop = isOnly || name.toLowerCase() === "default";
  if (!isTop) partition.at("name").warn("becomes a queue above its own; all queues share the nodes");
  partition.at("placementrules").warn("are ignored: a job goes to the queue that it names, which must exist");
  const sorting = partition.at("nodesortpolicy", "type");
  if (sorting.text() !== "binpacking") sorting.warn("is ignored: Muster packs nodes");
  const preemption = partition.at("preemption", "enabled").flag() === false ? "none" : undefined;

  const tops = partition.at("queues").items();
  const root = tops.length === 1 ? tops.find((top) => /^root$/i.test(`${top.at("name").value}`)) : undefined;
  const children = root?.at("queues").items() ?? tops;
  for (const key of ["name", "parent"]) root?.at(key).take();
  const { max, maxRunningJobs, ...inherited } = specOf(root ?? partition, { preemption });
  const perUser = inherited.perUser ?? perUserOf(partition);
  if (isTop) {
    root?.at("resources").warn(ONE_TREE);
    root?.at("maxapplications").warn(ONE_TREE);
    if (perUser) (root?.at("limits").isSet ? root : partition).at("limits").warn("hold for each top queue by itself");
    return children.flatMap((child) => subtree(child, [], { preemption: inherited.preemption, perUser }));
  }
  const spec = { ...inherited, max, maxRunningJobs, perUser };
  const own = newQueue({ name: nameIn(partition.at("name")).toLowerCase(), spec, from: { root: partition.path } });
  return [own, ...children.flatMap((child) => subtree(child, [name.toLowerCase()], {}))];
}

function subtree(queue: ManifestField, above: readonly string[], defaults: QueueFields): Converted<QueueManifest>[] {
  const level = nameIn(queue.at("name"));
  if (level.includes(".")) throw queue.at("name").fault("cannot have a dot in it");
  queue.at("parent").take();
  const levels = [...above, level];
  // YuniKorn does not tell upper case from lower.
  const name = levels.join(".").toLowerCase();
  const from = {
    root: queue.path,
    min: [...queue.path, "resources", "guaranteed"],
    max: [...queue.path, "resources", "max"],
  };
  const own = newQueue({
    name,
    spec: { ...specOf(queue, defaults), aliases: aliasesFor(name, levels.join(".")) },
    from,
  });
  const children = queue.at("queues").items();
  return [own, ...children.flatMap((child) => subtree(child, levels, {}))];
}

function specOf(queue: ManifestField, defaults: QueueFields): QueueFields {
  for (const acl of [queue.at("submitacl"), queue.at("adminacl")]) {
    const isOpen = acl.text()?.trim() === "*" && acl.key === "submitacl";
    if (!isOpen) acl.warn("is not carried over, so it keeps nobody out and gives nobody rights");
  }
  const sorting = queue.at("properties", "application.sort.policy");
  if (sorting.text() !== "fifo") sorting.warn("is ignored: jobs go by priority, then by their user's share and age");
  return {
    min: resourcesIn(queue.at("resources", "guaranteed")),
    max: resourcesIn(queue.at("resources", "max")),
    maxRunningJobs: queue.at("maxapplications").count() || undefined,
    perUser: perUserOf(queue) ?? defaults.perUser,
    preemption: defaults.preemption,
  };
}

/** Muster has one limit for every user alike, which YuniKorn writes as the user `*`. */
function perUserOf(holder: ManifestField): QueueFields["perUser"] {
  let perUser: QueueFields["perUser"];
  for (const limit of holder.at("limits").items()) {
    if (limit.isRead) continue;
    const users = limit.at("users").items();
    if (!users.some((user) => user.value === "*")) {
      limit.warn('is ignored: only a limit on every user alike (users: ["*"]) has a counterpart');
      continue;
    }
    for (const key of ["limit", "users"]) limit.at(key).take();
    const maxRunningJobs = limit.at("maxapplications").count() || undefined;
    perUser = unlessEmpty({ max: resourcesIn(limit.at("maxresources")), maxRunningJobs });
  }
  return perUser;
}

function resourcesIn(list: ManifestField): Record<string, string> | undefined {
  const amounts = quotaIn(list);
  const cores = amounts.get("vcore");
  amounts.delete("vcore");
  return written(largest(new Map(cores === undefined ? [] : [["cpu", cores]]), amounts));
}
