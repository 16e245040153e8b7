import type { DeviceClass, DeviceSelector } from "../../../kube/index.ts";
import type { Published } from "../../../model/devices/device.ts";
import { selectorFor } from "../../../model/devices/selector.ts";
import { GPU } from "../../../model/gpus.ts";
import type { Classify } from "./pool.ts";

/** A pod may ask for a device of any class as an extended resource of this name, with the class's after it. */
const IMPLICIT = "deviceclass.resource.kubernetes.io/";

export interface GpuNames {
  readonly gpuResource: string;
  /** Without a list, any driver whose name begins with `gpu.` has GPUs. */
  readonly gpuDrivers?: readonly string[];
}

/** A cluster's DeviceClasses at one moment, and the resource that each device counts as because of them. */
export class DeviceClasses {
  readonly #byName: ReadonlyMap<string, DeviceClass>;
  /** The classes that back extended resources, by Muster's name for the resource, `gpu` first. */
  readonly #backing = new Map<string, DeviceClass>();

  constructor(
    classes: readonly DeviceClass[],
    private readonly names: GpuNames,
  ) {
    const sorted = classes.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name));
    this.#byName = new Map(sorted.map((each) => [each.metadata.name, each]));
    const isForGpus = ({ spec }: DeviceClass): number => Number(spec.extendedResourceName === names.gpuResource);
    // Of several classes for one resource, Kubernetes takes the newest.
    const createdAt = ({ metadata }: DeviceClass): string => metadata.creationTimestamp ?? "";
    for (const each of sorted.sort((a, b) => isForGpus(b) - isForGpus(a) || createdAt(b).localeCompare(createdAt(a)))) {
      const resource = isForGpus(each) ? GPU : each.spec.extendedResourceName;
      if (resource && !this.#backing.has(resource)) this.#backing.set(resource, each);
    }
  }

  get isEmpty(): boolean {
    return this.#byName.size === 0;
  }

  named(name: string): DeviceClass | undefined {
    return this.#byName.get(name);
  }

  /** Returns the class whose devices serve plain requests for the resource. */
  backing(resource: string): DeviceClass | undefined {
    return resource.startsWith(IMPLICIT) ? this.named(resource.slice(IMPLICIT.length)) : this.#backing.get(resource);
  }

  /** Says what a device counts as when no class backs a resource with it. */
  resourceOfDriver(driver: string): string {
    return (this.names.gpuDrivers?.includes(driver) ?? driver.startsWith("gpu.")) ? GPU : `${driver}/device`;
  }

  readonly classify: Classify = (device, isPartition) => {
    const [backed] = [...this.#backing].find(([, each]) => selects(each, device)) ?? [];
    const resource = backed ?? this.resourceOfDriver(device.driver);
    if (resource !== GPU) return { resource };
    // A driver's other classes have what is no whole GPU, though it may look like one, as a fixed MIG device does.
    const main = this.#backing.get(GPU) ?? this.named(device.driver);
    const classes = [main ?? [], main && !isPartition ? [] : [...this.#byName.values()]].flat();
    return { resource, gpuClass: classes.find((each) => selects(each, device))?.metadata.name };
  };
}

/** It throws if there is a kind of selector that Muster does not know. */
export function expressionsOf(selectors: readonly DeviceSelector[] = []): string[] {
  return selectors.map(({ cel }) => {
    if (!cel) throw new Error("it is not written in CEL");
    return cel.expression;
  });
}

/** The pods that need a class which cannot be evaluated are told so. */
function selects({ spec }: DeviceClass, device: Published): boolean {
  try {
    return expressionsOf(spec.selectors).every((expression) => selectorFor(expression).matches(device));
  } catch {
    return false;
  }
}
