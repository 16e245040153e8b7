// Kueue has a quota for each resource in each flavor.
import { ownResourceName } from "../../../model/schemas/fields.ts";
import { amountIn, written } from "../../foreign/amounts.ts";
import type { ManifestField } from "../../foreign/field.ts";
import type { QueueFields } from "../new-queue.ts";

/** Any other name comes from a transformation or a device class in Kueue's configuration. */
const REQUESTABLE = /^(cpu|memory|gpu|pods|ephemeral-storage|hugepages-.+|.+\/.+)$/;

export interface Quota {
  readonly flavor: string;
  readonly resource: string;
  readonly nominal: bigint;
  readonly borrowingLimit?: bigint;
  readonly lendingLimit?: bigint;
}

export interface ResourceGroup {
  readonly resources: readonly string[];
  readonly flavors: readonly { readonly name: string; readonly field: ManifestField }[];
  readonly quotas: readonly Quota[];
}

export function resourceGroupsIn(spec: ManifestField): ResourceGroup[] {
  return spec.at("resourceGroups").items().map(readGroup);
}

function readGroup(group: ManifestField): ResourceGroup {
  const nameIn = (field: ManifestField): string => ownResourceName(field.requiredText());
  const limitIn = (field: ManifestField): bigint | undefined => (field.isSet ? amountIn(field) : undefined);
  const covered = group.at("coveredResources").items().map(nameIn);
  const flavors = group
    .at("flavors")
    .items()
    .map((field) => ({ name: field.at("name").requiredText(), field }));
  const given = flavors.flatMap(({ name: flavor, field }) =>
    field
      .at("resources")
      .items()
      .map((quota): Quota => {
        const resource = nameIn(quota.at("name"));
        if (covered.length > 0 && !covered.includes(resource))
          throw quota.at("name").fault("is not in coveredResources");
        if (!REQUESTABLE.test(resource)) {
          quota.at("name").note("limits nothing: no pod can request it, and Kueue's own configuration is not read");
        }
        const [borrowingLimit, lendingLimit] = [limitIn(quota.at("borrowingLimit")), limitIn(quota.at("lendingLimit"))];
        return { flavor, resource, nominal: amountIn(quota.at("nominalQuota")), borrowingLimit, lendingLimit };
      }),
  );
  const resources = [...new Set([...(flavors.length > 0 ? covered : []), ...given.map(({ resource }) => resource)])];
  const quotas = flavors.flatMap(({ name: flavor }) =>
    resources.map(
      (resource) =>
        given.find((each) => each.flavor === flavor && each.resource === resource) ?? { flavor, resource, nominal: 0n },
    ),
  );
  return { resources, flavors, quotas };
}

/** Adds its members' quotas to a cohort's own, whose limits stay as they are. */
export function pooled(own: readonly Quota[], members: readonly Quota[]): Quota[] {
  const sums = new Map(own.map((quota) => [`${quota.flavor} ${quota.resource}`, quota]));
  for (const { flavor, resource, nominal } of members) {
    const sum = sums.get(`${flavor} ${resource}`) ?? { flavor, resource, nominal: 0n };
    sums.set(`${flavor} ${resource}`, { ...sum, nominal: sum.nominal + nominal });
  }
  return [...sums.values()];
}

/** Sums quotas by resource. What may be borrowed without a limit has no max, and is bounded by that of the cohort. */
export function amountsOf(quotas: readonly Quota[], isInCohort: boolean): Pick<QueueFields, "min" | "max" | "keep"> {
  const sumOf = (part: (quota: Quota) => bigint | undefined): Map<string, bigint> => {
    const [sums, unbounded] = [new Map<string, bigint>(), new Set<string>()];
    for (const quota of quotas) {
      const amount = part(quota);
      if (amount === undefined) unbounded.add(quota.resource);
      sums.set(quota.resource, (sums.get(quota.resource) ?? 0n) + (amount ?? 0n));
    }
    return new Map([...sums].filter(([resource]) => !unbounded.has(resource)));
  };
  const min = sumOf(({ nominal }) => nominal);
  if (!isInCohort) return { min: written(min), max: written(min) };
  const max = sumOf(({ nominal, borrowingLimit }) =>
    borrowingLimit === undefined ? undefined : nominal + borrowingLimit,
  );
  const keep = sumOf(({ nominal, lendingLimit = nominal }) => (lendingLimit < nominal ? nominal - lendingLimit : 0n));
  return {
    min: written(min),
    max: written(max),
    keep: written(new Map([...keep].filter(([, amount]) => amount > 0n))),
  };
}
