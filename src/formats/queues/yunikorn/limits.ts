import { EVERYONE, GROUP } from "../../../model/people.ts";
import { amountsIn, largest, written } from "../../foreign/amounts.ts";
import type { ManifestField } from "../../foreign/field.ts";
import { unlessEmpty } from "../../foreign/metadata.ts";
import type { QueueFields } from "../new-queue.ts";

/** The quota of a queue or of a `childtemplate`. */
export function quotaOf(holder: ManifestField): Pick<QueueFields, "min" | "max" | "maxRunningJobs"> {
  return {
    min: resourcesIn(holder.at("resources", "guaranteed")),
    max: resourcesIn(holder.at("resources", "max")),
    maxRunningJobs: holder.at("maxapplications").count() || undefined,
  };
}

export function limitsOf(holder: ManifestField): Pick<QueueFields, "perUser" | "limits"> {
  let perUser: QueueFields["perUser"];
  const limits: NonNullable<QueueFields["limits"]> = [];
  for (const limit of holder.at("limits").items()) {
    limit.at("limit").take();
    const [users, groups] = [namesIn(limit.at("users")), namesIn(limit.at("groups"))];
    if (users.length + groups.length === 0) throw limit.fault("names no user and no group");
    const maxRunningJobs = limit.at("maxapplications").count() || undefined;
    const ceiling = { max: resourcesIn(limit.at("maxresources")), maxRunningJobs };
    if (users.includes(EVERYONE)) perUser = unlessEmpty(ceiling);
    const named = [...users.filter((user) => user !== EVERYONE), ...groups.map((group) => GROUP + group)];
    if (named.length > 0) limits.push({ for: named, ...ceiling });
  }
  return { perUser, limits: unlessEmpty(limits) };
}

export function namesIn(list: ManifestField): string[] {
  return list.items().flatMap((item) => item.text() ?? []);
}

function resourcesIn(list: ManifestField): Record<string, string> | undefined {
  const amounts = amountsIn(list);
  const cores = amounts.get("vcore");
  amounts.delete("vcore");
  return written(largest(new Map(cores === undefined ? [] : [["cpu", cores]]), amounts));
}
