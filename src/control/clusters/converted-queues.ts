// Other schedulers' queue objects refer to each other, and are often applied one file at a time. The converter sees only
// the files, so the server finds each queue its place, and refuses one that would undo what earlier files have said.
import { errorAt, type MusterError, mapAll, within } from "../../model/errors.ts";
import { lineage, parentOf } from "../../model/queue-path.ts";
import type { ConvertedQueue } from "../../model/schemas/converted-queue.ts";
import type { Item, ValidManifest } from "../../model/schemas/manifest.ts";
import { type QueueSpec, queueManifest, type ValidQueue } from "../../model/schemas/queue.ts";
import { validate } from "../../model/schemas/validate.ts";
import { list } from "../../model/wording.ts";
import type { QueueRecord } from "../../store/records.ts";
import type { Catalog } from "./catalog.ts";

const MOST_NAMED = 5;
const TOGETHER = "give their files in one call";

export interface FittedCall {
  /** The call's items, with the queues under their final names, and then any further queues that those need. */
  readonly items: readonly Item<ValidManifest>[];
  /** The queues that have waited for an ancestor, and that are among the items under new names. */
  readonly moved: readonly QueueRecord[];
}

export function fitConvertedQueues(catalog: Catalog, items: readonly Item<ValidManifest>[]): FittedCall {
  if (!items.some(isConverted)) return { items, moved: [] };
  const fitting = new Fitting([...catalog.queues.values()].filter(({ draining }) => !draining));
  const placed = mapAll(items, (item) => (isConverted(item) ? within(item.path, () => fitting.place(item)) : item));
  const fitted = placed.map((item) => (isConverted(item) ? fitting.follow(item) : item));
  const names = new Set(fitted.flatMap(({ manifest }) => (manifest.kind === "Queue" ? manifest.metadata.name : [])));
  mapAll(fitted.filter(isConverted), ({ manifest, path }) => within(path, () => fitting.check(manifest, names)));
  const added = [...fitting.added.values()].filter(({ manifest }) => !names.has(manifest.metadata.name));
  return { items: [...fitted, ...added], moved: fitting.moved };
}

class Fitting {
  readonly added = new Map<string, Item<ValidQueue>>();
  readonly moved: QueueRecord[] = [];
  readonly #newNames = new Map<string, string>();
  readonly #byName = new Map<string, QueueRecord>();
  readonly #byObject = new Map<string, QueueRecord>();
  /** For each object that has been applied, a queue that has something of it. */
  readonly #holders = new Map<string, QueueRecord>();

  constructor(private readonly records: readonly QueueRecord[]) {
    for (const record of records) {
      const { converted } = record.spec;
      this.#byName.set(record.name, record);
      if (!converted || converted.isWeightOnly) continue;
      this.#byObject.set(converted.from, record);
      for (const title of converted.with ?? []) this.#holders.set(title, record);
      if (!isStandIn(record.spec)) this.#holders.set(converted.from, record);
    }
  }

  place({ manifest, path }: Item<ValidQueue>): Item<ValidQueue> {
    const { from, under, ...rest } = manifest.spec.converted as ConvertedQueue;
    const written = manifest.metadata.name;
    const existing = rest.isWeightOnly ? this.#byName.get(written) : undefined;
    if (existing) {
      return { manifest: manifestOf({ ...existing, spec: { ...existing.spec, weight: manifest.spec.weight } }), path };
    }
    const top = lineage(written).at(-1) ?? written;
    const above = under === undefined ? top : this.#queueFor(under, top);
    if (above === undefined) {
      const spec = { weight: 1, state: "closed" as const, converted: { from: `${under}`, without: [`${under}`] } };
      this.added.set(top, { manifest: manifestOf({ name: top, spec }), path });
    }
    const old = this.#byObject.get(from);
    const name = this.#distinct((above ?? top) + written.slice(top.length), manifest.spec, old);
    if (old && old.name !== name) this.#move(old, name, path);
    const spec = { ...manifest.spec, converted: { from, ...rest } };
    return { manifest: manifestOf({ name, labels: manifest.metadata.labels, spec }), path };
  }

  /** A queue may have been placed under one that the same call moves. */
  follow({ manifest, path }: Item<ValidQueue>): Item<ValidQueue> {
    const { name, labels } = manifest.metadata;
    const above = lineage(name).find((each) => this.#newNames.has(each));
    if (above === undefined) return { manifest, path };
    const followed = this.#newNames.get(above) + name.slice(above.length);
    return { manifest: manifestOf({ name: followed, labels, spec: manifest.spec }), path };
  }

  /** `given` has the names of all queues in the call. */
  check({ metadata: { name }, spec: { converted } }: ValidQueue, given: ReadonlySet<string>): void {
    for (const title of converted?.without ?? []) {
      const holder = this.#holders.get(title);
      if (holder)
        throw conflict(`queue ${name} needs ${title}, as applied before for queue ${holder.name}; ${TOGETHER}`);
    }
    if (!converted?.isSum) return;
    const absent = this.records
      .filter((child) => child.spec.min && !given.has(child.name) && parentOf(child.name) === name)
      .map((child) => child.spec.converted?.from ?? `queue ${child.name}`);
    if (absent.length === 0) return;
    const named = absent.length > MOST_NAMED ? [...absent.slice(0, MOST_NAMED), "others"] : absent;
    throw conflict(
      `${converted.from} would lose the quota of ${list(named)}; ${TOGETHER}, or delete those that have left`,
    );
  }

  /** Finds the queue of an ancestor that was not given. One that was not converted is known only by its name. */
  #queueFor(title: string, level: string): string | undefined {
    const converted = this.#byObject.get(title);
    if (converted) return converted.name;
    const namesakes = this.records.filter(
      ({ name, spec: { converted } }) =>
        (!converted || converted.isWeightOnly) && (name === level || name.endsWith(`.${level}`)),
    );
    // An undeclared queue at the top may be what an earlier child, which lacked its parent too, has left there.
    const [only, ...others] = namesakes.filter(({ name, owner }) => name !== level || owner || namesakes.length === 1);
    const taken = only ? undefined : this.#byName.get(level)?.spec.converted;
    if (taken) throw conflict(`${title} is not given, and queue ${level} is ${taken.from}; ${TOGETHER}`);
    if (!only || others.length === 0) return only?.name;
    throw conflict(`${title} could be the queue ${list([only, ...others].map(nameOf), "or")}; ${TOGETHER}`);
  }

  /** Objects of one name in two namespaces are told apart by the namespace, and each keeps the name that it has got. */
  #distinct(name: string, { namespace, converted }: QueueSpec, old: QueueRecord | undefined): string {
    if (old && namespace && parentOf(old.name) === parentOf(name)) return old.name;
    const other = this.#byName.get(name)?.spec;
    const isOfAnother = other?.aliases && other.namespace && namespace && other.namespace !== namespace;
    if (isOfAnother) return name.replace(/[^.]+$/, (level) => `${namespace}_${level}`);
    // A ClusterQueue and a Cohort may have one name.
    if (!other?.converted || other.converted.isWeightOnly || name === old?.name) return name;
    throw conflict(`${converted?.from} would replace ${other.converted.from}; rename one, or delete the queue ${name}`);
  }

  /** Only what is under a closed stand-in can move, since it has never had jobs. */
  #move(old: QueueRecord, name: string, path: Item<ValidQueue>["path"]): void {
    const below = this.records.filter((record) => record.name.startsWith(`${old.name}.`));
    const top = this.#byName.get(lineage(old.name).at(-1) ?? "");
    const hasWaited = top?.spec.state === "closed" && isStandIn(top.spec) && below.every(({ source }) => !source);
    if (!hasWaited) {
      throw conflict(
        `${old.spec.converted?.from} is the queue ${old.name}, and cannot move to ${name}; delete it first`,
      );
    }
    this.moved.push(old, ...below);
    this.#newNames.set(old.name, name);
    for (const record of below) {
      const manifest = manifestOf({ ...record, name: name + record.name.slice(old.name.length) });
      this.added.set(manifest.metadata.name, { manifest, path });
    }
  }
}

function isConverted(item: Item<ValidManifest>): item is Item<ValidQueue> {
  return item.manifest.kind === "Queue" && item.manifest.spec.converted !== undefined;
}

/** Whether the queue was made for an object that was only named by others. */
function isStandIn({ converted }: QueueSpec): boolean {
  return converted?.without?.includes(converted.from) ?? false;
}

/** A name that has grown may be too long or too deep, so it is checked again. */
function manifestOf({ name, labels, spec }: Pick<QueueRecord, "name" | "labels" | "spec">): ValidQueue {
  return { ...validate(queueManifest, { metadata: { name, labels } }), spec };
}

function nameOf({ name }: QueueRecord): string {
  return name;
}

function conflict(message: string): MusterError {
  return errorAt("Conflict", ["metadata", "name"], message);
}
