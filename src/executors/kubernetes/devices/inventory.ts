import { isDeepStrictEqual } from "node:util";
import type { DeviceClass, DeviceTaintRule, ResourceSlice } from "../../../kube/index.ts";
import type { Selection } from "../../../model/devices/claim.ts";
import { WHOLE } from "../../../model/devices/device.ts";
import { servesShare } from "../../../model/devices/selection.ts";
import { type Labels, matchesTerm } from "../../../model/rules.ts";
import { toNodeTerms } from "../needs/selectors.ts";
import { DeviceClasses, type GpuNames } from "./classes.ts";
import { type Pool, type PoolDevice, poolId, readPool } from "./pool.ts";
import { type Survey, Surveyor } from "./survey.ts";

const MOST_SURVEYS_KEPT = 256;

/** What a call of `update` has changed. */
export interface InventoryChange {
  readonly pools: readonly string[];
  /** The nodes whose devices have changed, or "all". */
  readonly nodes: ReadonlySet<string> | "all";
  /** Whether `survey` or `classes` may now answer differently than they have. */
  readonly concernsRequests: boolean;
}

/** A cluster's published devices. Changes are collected, and take effect with `update`. It does no I/O. */
export class Inventory {
  classes: DeviceClasses;
  readonly #slices = new Map<string, Map<string, ResourceSlice>>();
  readonly #pools = new Map<string, Pool>();
  readonly #byId = new Map<string, PoolDevice>();
  /** The pools that have a device of one node's own, by the node. Those with any other device are under undefined. */
  readonly #byNode = new Map<string | undefined, Set<string>>();
  readonly #stale = new Set<string>();
  readonly #surveys = new Map<string, { readonly surveyor: Surveyor; survey: Survey }>();
  #rules: readonly DeviceTaintRule[] = [];
  #hasForgotten = false;
  /** The sizes of the partitions that could serve a share, by model. */
  #partitions: number[][] | undefined;

  constructor(private readonly names: GpuNames) {
    this.classes = new DeviceClasses([], names);
  }

  setSlice(slice: ResourceSlice, isGone = false): void {
    const id = poolId({ driver: slice.spec.driver, pool: slice.spec.pool.name });
    const slices = this.#slices.get(id) ?? new Map<string, ResourceSlice>();
    if (isGone) slices.delete(slice.metadata.name);
    else slices.set(slice.metadata.name, slice);
    if (slices.size > 0) this.#slices.set(id, slices);
    else this.#slices.delete(id);
    this.#stale.add(id);
  }

  setClasses(classes: readonly DeviceClass[], rules: readonly DeviceTaintRule[]): void {
    this.classes = new DeviceClasses(classes, this.names);
    this.#rules = rules;
    this.#hasForgotten = true;
    for (const id of this.#slices.keys()) this.#stale.add(id);
  }

  update(): InventoryChange {
    const pools = [...this.#stale];
    const nodes = new Set(pools.flatMap((id) => this.#read(id)));
    const before = this.#partitions;
    let concernsRequests = this.#hasForgotten;
    this.#stale.clear();
    this.#hasForgotten = false;
    this.#partitions = undefined;
    if (before) concernsRequests ||= !isDeepStrictEqual(before, this.#partitionSizes());
    for (const known of this.#surveys.values()) {
      const survey = known.surveyor.survey(this.#pools);
      concernsRequests ||= !isDeepStrictEqual(survey, known.survey);
      known.survey = survey;
    }
    return { pools, nodes: nodes.has(undefined) ? "all" : (nodes as Set<string>), concernsRequests };
  }

  /** Names a pool that gives out none of its devices, and says why. */
  faultyPool(): string | undefined {
    for (const [id, { fault }] of this.#pools) if (fault) return `the pool ${id} ${fault}`;
    return undefined;
  }

  /** Finds a device, even one whose pool has a fault. */
  find(id: string): PoolDevice | undefined {
    return this.#byId.get(id);
  }

  /** Returns the devices that may be allocated on a node. Those that need no wait before a bind come first. */
  devicesOf(node: { readonly name: string; readonly labels?: Labels }): PoolDevice[] {
    const ids = new Set([...(this.#byNode.get(node.name) ?? []), ...(this.#byNode.get(undefined) ?? [])]);
    const pools = [...ids].sort().flatMap((id) => this.#pools.get(id) ?? []);
    const waits = ({ source }: PoolDevice): number => Number(source.bindingConditions !== undefined);
    return pools
      .flatMap(({ devices, fault }) => (fault ? [] : devices))
      .filter(({ source: { access } }) =>
        access.nodeSelector
          ? toNodeTerms(access.nodeSelector.nodeSelectorTerms).some((term) => matchesTerm(term, node))
          : access.allNodes || access.nodeName === node.name,
      )
      .sort((a, b) => waits(a) - waits(b));
  }

  /** The answer has the one object that stands for all equal selections. */
  survey(wanted: Selection): Survey & { readonly selection: Selection } {
    const key = JSON.stringify(wanted);
    let known = this.#surveys.get(key);
    if (!known) {
      const surveyor = new Surveyor(wanted);
      known = { surveyor, survey: surveyor.survey(this.#pools) };
      this.#hasForgotten ||= this.#surveys.size >= MOST_SURVEYS_KEPT;
      if (this.#surveys.size >= MOST_SURVEYS_KEPT) this.#surveys.delete(this.#surveys.keys().next().value ?? "");
      this.#surveys.set(key, known);
    }
    return { ...known.survey, selection: known.surveyor.selection };
  }

  /** Returns a size of partition up to which every model that can serve the share has one that does. */
  partitionFor(share: number): number {
    return Math.max(0, ...this.#partitionSizes().map((sizes) => sizes.find((size) => servesShare(size, share)) ?? 0));
  }

  #partitionSizes(): number[][] {
    if (!this.#partitions) {
      const byModel = new Map<string | undefined, Set<number>>();
      for (const { model, partition, published } of this.#byId.values()) {
        if (!partition || !published.gpuClass || servesShare(partition.size, WHOLE)) continue;
        byModel.set(model, (byModel.get(model) ?? new Set<number>()).add(partition.size));
      }
      this.#partitions = [...byModel.values()].map((sizes) => [...sizes].sort((a, b) => a - b));
    }
    return this.#partitions;
  }

  /** Reads a pool anew. Returns the nodes that its devices had or have, with undefined for those of several nodes. */
  #read(id: string): (string | undefined)[] {
    const nodeOf = ({ source }: PoolDevice): string | undefined => source.access.nodeName || undefined;
    const old = this.#pools.get(id)?.devices ?? [];
    for (const device of old) {
      this.#byId.delete(device.id);
      const ofNode = this.#byNode.get(nodeOf(device));
      if (ofNode?.delete(id) && ofNode.size === 0) this.#byNode.delete(nodeOf(device));
    }
    const slices = this.#slices.get(id);
    const pool = slices && readPool([...slices.values()], this.#rules, this.classes.classify);
    if (pool) this.#pools.set(id, pool);
    else this.#pools.delete(id);
    for (const device of pool?.devices ?? []) {
      this.#byId.set(device.id, device);
      this.#byNode.set(nodeOf(device), (this.#byNode.get(nodeOf(device)) ?? new Set<string>()).add(id));
    }
    return [...old, ...(pool?.devices ?? [])].map(nodeOf);
  }
}
