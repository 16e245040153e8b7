import { isDeepStrictEqual } from "node:util";
import type { PodNode } from "../../executors/pods.ts";
import { type Device, wholeDevices } from "../../model/devices/device.ts";
import { GPU } from "../../model/gpus.ts";
import { type NodeEvent, type NodeState, nodeLifecycle } from "../../model/lifecycles/node.ts";
import { readQuantity, UNIT } from "../../model/quantity.ts";
import { type Amounts, addTo, NOTHING } from "../../model/resources.ts";
import type { NodeTrouble } from "../../model/schemas/quarantine.ts";
import { quote } from "../../model/wording.ts";
import type { Allocation, NodeSpec } from "../../scheduler/types.ts";
import type { Kernel } from "../kernel/index.ts";

export interface KnownNode {
  state: NodeState;
  message?: string;
  description: PodNode;
  /** The spec is absent while the node's description cannot be used. */
  spec?: NodeSpec;
  /** Why the node is thought bad. It is quarantined unless too many of its cluster's nodes are. */
  trouble?: NodeTrouble;
  isQuarantined?: boolean;
}

/** Whether someone has drained the node. One that is only not ready is in the state Draining too. */
export function isDrained({ description: { drained, unschedulable } }: KnownNode): boolean {
  return drained ?? unschedulable !== undefined;
}

/** One cluster's nodes, as its executor describes them. They are not stored: the cluster is asked again. */
export class Nodes {
  readonly known = new Map<string, KnownNode>();

  constructor(
    private readonly deps: Pick<Kernel, "committer" | "scheduler">,
    private readonly cluster: string,
  ) {}

  /** Says whether the devices of a known node have changed. */
  describe(description: PodNode): boolean {
    const { name } = description;
    const old = this.known.get(name);
    if (isDeepStrictEqual(old?.description, description)) return false;
    const node: KnownNode = { state: "New", ...old, description, spec: undefined };
    this.known.set(name, node);
    this.#transition(node, "Recover");
    const spec = toSpec(this.cluster, description);
    if (typeof spec === "string") {
      this.#transition(node, "Reject", spec);
      this.deps.scheduler.removeNode(this.cluster, name);
      return false;
    }
    node.spec = spec;
    this.#transition(node, "Accept");
    this.#offer(node);
    return old !== undefined && !isDeepStrictEqual(old.spec?.devices, spec.devices);
  }

  setTrouble(node: KnownNode, trouble: NodeTrouble | undefined, isQuarantined: boolean): void {
    if (isDeepStrictEqual(node.trouble, trouble) && isQuarantined === (node.isQuarantined ?? false)) return;
    Object.assign(node, { trouble, isQuarantined });
    this.#offer(node);
  }

  remove(name: string): void {
    if (!this.known.delete(name)) return;
    this.deps.scheduler.removeNode(this.cluster, name);
    this.deps.committer.record({ kind: "Node", name, event: "Deleted", message: `from ${this.cluster}` });
  }

  /** Sums the capacity and use of all the nodes. Foreign allocations count as use. */
  totals(): { readonly capacity: Amounts; readonly used: Amounts } {
    const [capacity, used] = [new Map<string, bigint>(), new Map<string, bigint>()];
    const { scheduler } = this.deps;
    for (const [name, { spec }] of this.known) {
      addTo(capacity, spec?.capacity ?? NOTHING);
      addTo(used, scheduler.nodeUsage(this.cluster, name)?.used ?? NOTHING);
    }
    return { capacity, used };
  }

  allocationsOn(name: string): Allocation[] {
    return this.deps.scheduler.bookings(this.cluster, name).running.map(({ allocation }) => allocation);
  }

  keepOnly(names: ReadonlySet<string>): void {
    for (const name of this.known.keys()) if (!names.has(name)) this.remove(name);
  }

  /** Tells the scheduler of the node, and whether it takes work. */
  #offer(node: KnownNode): void {
    const { spec, trouble, isQuarantined, description } = node;
    if (!spec) return;
    if (isQuarantined) this.#transition(node, "Quarantine", trouble?.message);
    else if (description.unschedulable !== undefined) this.#transition(node, "Drain", description.unschedulable);
    else if (trouble)
      this.#transition(node, "Suspect", `${trouble.message}; the cluster's maxShare allows no quarantine`);
    else this.#transition(node, node.state === "Accepted" ? "Ready" : "Restore");
    this.deps.scheduler.setNode(trouble ? asBad(spec, isQuarantined) : spec);
    this.deps.committer.wake();
  }

  #transition(node: KnownNode, event: NodeEvent, message?: string): void {
    node.message = message;
    const state = nodeLifecycle.next(node.state, event);
    if (!state) return;
    node.state = state;
    this.deps.committer.record({ kind: "Node", name: node.description.name, event, state, message });
  }
}

function asBad(spec: NodeSpec, isQuarantined = false): NodeSpec {
  if (!isQuarantined) return { ...spec, traits: { ...spec.traits, health: "suspected" } };
  // A task that tolerates a cordon is kept off a quarantined node too.
  return { ...spec, schedulable: false, traits: { ...spec.traits, cordoned: false, health: "quarantined" } };
}

/** Returns the node's spec, or else what is wrong with its description. */
export function toSpec(cluster: string, description: PodNode): NodeSpec | string {
  const { name, gpus = [], labels = {}, traits, unschedulable } = description;
  const capacity = new Map<string, bigint>();
  for (const [resource, written] of Object.entries(description.capacity ?? {})) {
    const amount = readQuantity(String(written))?.amount;
    if (amount === undefined) return `its ${resource}, ${quote(String(written))}, is not a quantity`;
    if (amount > 0n && resource !== GPU) capacity.set(resource, amount);
  }
  if (new Set(gpus.map(({ id }) => id)).size < gpus.length) return "two of its GPUs have the same id";
  const devices: Device[] = [
    ...gpus.map(({ id, model }) => ({ id, resource: GPU, model })),
    ...(description.devices ?? []),
  ];
  for (const { resource } of wholeDevices(devices)) capacity.set(resource, (capacity.get(resource) ?? 0n) + UNIT);
  return { cluster, name, capacity, devices, labels, traits, schedulable: unschedulable === undefined };
}
