import type { Selection } from "../../model/devices/claim.ts";
import {
  type Device,
  type DeviceUse,
  isPublished,
  modelResourceOf,
  type PublishedDevice,
  WHOLE,
  wholeOf,
} from "../../model/devices/device.ts";
import { type Candidate, candidateFor } from "../../model/devices/selection.ts";
import { GPU, isProduct } from "../../model/gpus.ts";
import type { Amounts } from "../../model/resources.ts";
import { vectorOf } from "../structures/vector.ts";
import type { FreeDevice } from "./amounts.ts";

const MOST_SELECTIONS_KEPT = 16;
const MOST_MATCHES_KEPT = 10_000;
const matched = new Map<string, boolean>();

/** A whole GPU, and how much of it is in use. */
interface Slot {
  readonly idle: FreeDevice;
  use: number;
}

/** A node's devices. It counts how much of each GPU is in use; which claims have which devices is the ledger's job. */
export class NodeDevices {
  readonly published: readonly PublishedDevice[];
  /** The node's own names for the models of its GPUs. */
  readonly products: readonly string[];
  /** The resources that the node has as published devices, and in no other way. */
  readonly publishedOnly: readonly string[];
  readonly #slots: readonly Slot[];
  /** A device's slot by its id, if that may differ from the slot's. */
  readonly #slotById: ReadonlyMap<string, Slot> | undefined;
  #used = 0;
  #available: FreeDevice[] | undefined;
  #candidates: Map<Selection, readonly Candidate[]> | undefined;

  constructor(readonly all: readonly Device[]) {
    const gpus = all.filter(({ resource }) => resource === GPU);
    const slots = new Map(gpus.map((device) => [wholeOf(device), slotFor(device)]));
    this.published = all.filter(isPublished);
    this.products = [...new Set(gpus.flatMap(({ model }) => model || []))];
    this.publishedOnly = [...new Set(this.published.flatMap(({ resource }) => resource ?? []))].filter((resource) =>
      all.every((device) => device.resource !== resource || device.published),
    );
    this.#slots = [...slots.values()];
    if (this.published.length > 0)
      this.#slotById = new Map(gpus.map((each) => [each.id, slots.get(wholeOf(each)) as Slot]));
  }

  /** Every whole GPU, as it is when idle. */
  get wholes(): FreeDevice[] {
    return this.#slots.map(({ idle }) => idle);
  }

  /** The GPUs that have something free, fullest first. */
  get available(): readonly FreeDevice[] {
    this.#available ??= this.#findAvailable();
    return this.#available;
  }

  hasModel(name: string): boolean {
    return this.products.some((product) => {
      const key = `${name}\n${product}`;
      const answer = matched.get(key) ?? isProduct(name, product);
      if (matched.size >= MOST_MATCHES_KEPT) matched.clear();
      matched.set(key, answer);
      return answer;
    });
  }

  /** Returns the devices that would do if they were free, smallest first. */
  candidates(selection: Selection): readonly Candidate[] {
    if (this.published.length === 0) return [];
    this.#candidates ??= new Map();
    let found = this.#candidates.get(selection);
    if (!found) {
      found = this.published.flatMap((device) => tryCandidate(selection, device) ?? []).sort(compareCandidates);
      if (this.#candidates.size >= MOST_SELECTIONS_KEPT) this.#candidates.clear();
      this.#candidates.set(selection, found);
    }
    return found;
  }

  /** Says how many thousandths are in use of a whole GPU, or of the one that this device is part of. */
  use(id: string): number {
    return this.#slotOf(id)?.use ?? 0;
  }

  /** Counts a task that is charged these resources and has these devices, or takes it back. */
  count(resources: Amounts, uses: readonly DeviceUse[], times: 1 | -1): void {
    const amount = vectorOf(resources).roughly(GPU);
    if (amount <= 0) return;
    this.#used += amount * times;
    this.#available = undefined;
    for (const use of uses) {
      const slot = this.#slotOf(use.id);
      if (slot) slot.use += use.amount * times;
    }
  }

  #slotOf(id: string): Slot | undefined {
    return this.#slotById?.get(id) ?? this.#slots.find(({ idle }) => idle.id === id);
  }

  #findAvailable(): FreeDevice[] {
    // Pods that a device plugin serves do not say which devices they have, so they are taken to have the last.
    let unnamed = this.#used;
    for (const { use } of this.#slots) unnamed -= use;
    const devices: FreeDevice[] = [];
    let isShared = false;
    for (let at = this.#slots.length - 1; at >= 0; at--) {
      const { idle, use } = this.#slots[at] as Slot;
      const left = Math.max(WHOLE - use, 0);
      const free = idle.isPublished ? left : Math.max(left - unnamed, 0);
      unnamed -= left - free;
      if (free === 0) continue;
      devices.push(free === WHOLE ? idle : { id: idle.id, model: idle.model, free, isPublished: idle.isPublished });
      isShared ||= free < WHOLE;
    }
    devices.reverse();
    return isShared ? devices.sort((a, b) => a.free - b.free) : devices;
  }
}

function slotFor(device: Device): Slot {
  const model = modelResourceOf(device);
  return { idle: { id: wholeOf(device), model, free: WHOLE, isPublished: isPublished(device) }, use: 0 };
}

/** A device on which a selector fails is not selected. If that leaves none, the executor says why. */
function tryCandidate(selection: Selection, device: PublishedDevice): Candidate | undefined {
  try {
    return candidateFor(selection, device);
  } catch {
    return undefined;
  }
}

/** A device that other nodes can reach goes last, since it is of use to more tasks. */
function compareCandidates(a: Candidate, b: Candidate): number {
  return Number(!a.device.resource) - Number(!b.device.resource) || a.use.amount - b.use.amount;
}
