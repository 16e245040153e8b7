// What a task asks of published devices. All of it is plain JSON, as rules are.
import type { Toleration } from "../matching.ts";

/** The most devices that Kubernetes lets one claim have. */
export const MOST_IN_A_CLAIM = 32;

/** Which devices will do, and how much of each is wanted. Equal selections should be one object, for the caches. */
export interface Selection {
  /** CEL expressions, all of which must hold. */
  readonly selectors: readonly string[];
  readonly tolerations?: readonly Toleration[];
  /** The least capacity that a device must have, or what is taken of a shareable one. */
  readonly capacity?: Readonly<Record<string, string>>;
  /** Only devices that count as this resource will do. */
  readonly resource?: string;
  /** Only devices that have a `gpuClass` will do. */
  readonly hasGpuClass?: boolean;
  /** So much of a whole device is wanted: a part of a shareable one, or a partition no larger than `most`. */
  readonly share?: { readonly amount: number; readonly most: number };
}

/** Amounts of resources, in thousandths. */
export type DeviceAmounts = Readonly<Record<string, number>>;

/** One way to meet a request. */
export interface DeviceOption {
  /** The name is `REQUEST`, or `REQUEST/OPTION` in a prioritized list. */
  readonly name: string;
  readonly selection: Selection;
  readonly count: number | "all";
  readonly isAdmin?: boolean;
  /** The least and the most that the option can be charged, on any node. */
  readonly least: DeviceAmounts;
  readonly most: DeviceAmounts;
}

export interface DeviceConstraint {
  readonly type: "match" | "distinct";
  readonly attribute: string;
  /** The requests or options that it is about. An empty list means all. */
  readonly requests: readonly string[];
}

/** A claim that has no devices yet. A task's resources include the least that its claims can be charged. */
export interface DeviceClaim {
  /** The task's own name for the claim. */
  readonly name: string;
  /** The claim's name in the cluster, if other tasks may use it too. They then get the same devices. */
  readonly sharedAs?: string;
  /** The scheduler sets this if several tasks of one step share the claim. No task's resources then include it. */
  readonly isPooled?: boolean;
  /** True if some of the devices that would do can be reached from several nodes. */
  readonly mayBeRemote?: boolean;
  /** Each request is a list of options, best first. */
  readonly requests: readonly (readonly DeviceOption[])[];
  readonly constraints?: readonly DeviceConstraint[];
}

/** The published devices that serve a plain request for a resource, on a node that has it in no other way. */
export interface DeviceSource {
  readonly resource: string;
  readonly selection: Selection;
}

/** The name under which a task's uses of its sources are listed. No claim of a pod can have it. */
export const SOURCE_CLAIM = "*";

/** Sums the least, or the most, that the claims can be charged whichever options they get. */
export function boundOf(claims: readonly DeviceClaim[], bound: "least" | "most"): Map<string, bigint> {
  const sums = new Map<string, bigint>();
  const pick = bound === "least" ? Math.min : Math.max;
  for (const options of claims.flatMap(({ requests }) => requests)) {
    for (const resource of new Set(options.flatMap((option) => Object.keys(option[bound])))) {
      const amount = pick(...options.map((option) => option[bound][resource] ?? 0));
      if (amount > 0) sums.set(resource, (sums.get(resource) ?? 0n) + BigInt(amount));
    }
  }
  return sums;
}

/** Whether a list of requests, as a constraint or a configuration has, covers an option. An empty list covers all. */
export function coversOption(requests: readonly string[], option: string): boolean {
  return requests.length === 0 || requests.some((name) => option === name || option.startsWith(`${name}/`));
}
