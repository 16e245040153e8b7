import type { Amounts } from "../../model/resources.ts";

/** The cap on an amount is just above the largest that Muster and Kubernetes take. A billion of it sum exactly. */
const MOST = 2n ** 73n;
/** An entry is a resource's number, the nearest double to its amount, and the whole number by which that is off. */
const ENTRY = 3;
const NEAR = 1;
const REST = 2;

const names: string[] = [];
const numbers = new Map<string, number>();
const vectors = new WeakMap<Amounts, Vector>();

/** Returns the same vector for the same amounts each time, so the caller must not change it. */
export function vectorOf(amounts: Amounts): Vector {
  let vector = vectors.get(amounts);
  if (!vector) {
    vector = Vector.from(amounts);
    vectors.set(amounts, vector);
  }
  return vector;
}

/**
 * Amounts as the scheduler reckons with them: as exact as bigints, and much faster, since a sum allocates nothing.
 * As a supply, it has none of a resource that it does not list. As a limit, it does not limit that resource.
 */
export class Vector {
  readonly #cells: number[];
  #amounts: Amounts | undefined;

  constructor(cells: number[] = []) {
    this.#cells = cells;
  }

  /** The vector may keep the amounts, so they must not change. */
  static from(amounts: Amounts): Vector {
    const grown = new Vector();
    for (const [resource, amount] of amounts) grown.#append(numberOf(resource), amount < MOST ? amount : MOST);
    const vector = grown.copy();
    if ([...amounts.values()].every((amount) => amount > 0n && amount < MOST)) vector.#amounts = amounts;
    return vector;
  }

  /** The amounts leave out the resources that the vector has none of. */
  get amounts(): Amounts {
    this.#amounts ??= new Map(this.resources.map((name) => [name, this.#exactly(this.#find(numberOf(name)))]));
    return this.#amounts;
  }

  /** The resources that the vector has some of. */
  get resources(): string[] {
    const resources: string[] = [];
    for (let at = 0; at < this.#cells.length; at += ENTRY) {
      if (this.#near(at) > 0) resources.push(names[this.#id(at)] as string);
    }
    return resources;
  }

  /** Whether the vector lists no resource at all. */
  get isBlank(): boolean {
    return this.#cells.length === 0;
  }

  get hasAny(): boolean {
    for (let at = 0; at < this.#cells.length; at += ENTRY) if (this.#near(at) > 0) return true;
    return false;
  }

  /** Returns the amount of a resource, which is rounded if it is above 2^53. */
  roughly(resource: string): number {
    return this.#nearOf(numbers.get(resource) ?? -1);
  }

  has(resource: string): boolean {
    return this.roughly(resource) > 0;
  }

  hasMoreOf(resource: string, other: Vector): boolean {
    const id = numbers.get(resource) ?? -1;
    return this.#compareAt(this.#find(id), other, other.#find(id)) > 0;
  }

  /** Whether this vector, as a limit, applies to any of the needs. */
  concerns(needs: Vector): boolean {
    for (let at = 0; at < this.#cells.length; at += ENTRY) if (needs.#nearOf(this.#id(at)) > 0) return true;
    return false;
  }

  /** Whether both vectors have some of one resource. */
  overlaps(other: Vector): boolean {
    for (let at = 0; at < this.#cells.length; at += ENTRY) {
      if (this.#near(at) > 0 && other.#nearOf(this.#id(at)) > 0) return true;
    }
    return false;
  }

  /** Unlike a vector that has grown, a copy has no spare room. */
  copy(): Vector {
    return new Vector(this.#cells.slice());
  }

  /** Adds `times` of the other, or takes them away if `times` is negative. */
  add(other: Vector, times = 1): this {
    for (let from = 0; from < other.#cells.length; from += ENTRY) {
      if (other.#near(from) === 0) continue;
      let at = this.#find(other.#id(from));
      if (at < 0) at = this.#cells.push(other.#id(from), 0, 0) - ENTRY;
      this.#addAt(at, other, from, times);
    }
    this.#amounts = undefined;
    return this;
  }

  /** Sets the amount of a resource, which the vector must list already. */
  set(resource: string, amount: number): void {
    const at = this.#find(numberOf(resource));
    this.#cells[at + NEAR] = amount;
    this.#cells[at + REST] = 0;
    this.#amounts = undefined;
  }

  /** Works like `add`, but only on the resources that this vector lists. */
  adjust(other: Vector, times = 1): this {
    for (let at = 0; at < this.#cells.length; at += ENTRY) {
      const from = other.#find(this.#id(at));
      if (from >= 0) this.#addAt(at, other, from, times);
    }
    this.#amounts = undefined;
    return this;
  }

  /** Returns a new vector, which lists the same resources as this one. */
  plus(other: Vector): Vector {
    return this.copy().adjust(other);
  }

  minus(other: Vector): Vector {
    return this.copy().adjust(other, -1);
  }

  /** Returns a new vector with only the resources that the other lists too. */
  only(other: Vector): Vector {
    const some = this.copy();
    for (let at = some.#cells.length - ENTRY; at >= 0; at -= ENTRY) if (other.#find(some.#id(at)) < 0) some.#drop(at);
    return some;
  }

  /** Drops the resources whose amount is zero or less. */
  trim(): this {
    for (let at = this.#cells.length - ENTRY; at >= 0; at -= ENTRY) {
      if (this.#near(at) <= 0) this.#drop(at);
    }
    return this;
  }

  /** Whether this vector, as a supply, has enough for the needs. */
  covers(needs: Vector): boolean {
    for (let at = 0; at < needs.#cells.length; at += ENTRY) {
      if (needs.#near(at) > 0 && needs.#compareAt(at, this, this.#find(needs.#id(at))) > 0) return false;
    }
    return true;
  }

  timesCovered(needs: Vector): number {
    return this.#times(needs, 0);
  }

  /** Whether this vector, as a limit, lets the needs pass. */
  allows(needs: Vector): boolean {
    return this.firstPassedBy(needs) === undefined;
  }

  timesAllowed(needs: Vector): number {
    return this.#times(needs, Number.POSITIVE_INFINITY);
  }

  firstPassedBy(needs: Vector): string | undefined {
    for (let at = 0; at < this.#cells.length; at += ENTRY) {
      const from = needs.#find(this.#id(at));
      if (from >= 0 && needs.#near(from) > 0 && needs.#compareAt(from, this, at) > 0) return names[this.#id(at)];
    }
    return undefined;
  }

  /** Returns the largest part that this vector is of any resource of the whole, or 0 if the whole has none. */
  mostOf(whole: Vector): number {
    let most = 0;
    for (let at = 0; at < this.#cells.length; at += ENTRY) {
      const all = whole.#nearOf(this.#id(at));
      if (all > 0) most = Math.max(most, this.#near(at) / all);
    }
    return most;
  }

  /** Returns the least part that this vector is of any resource of the whole, up to 1. */
  leastOf(whole: Vector): number {
    let least = 1;
    for (let at = 0; at < whole.#cells.length; at += ENTRY) {
      if (whole.#near(at) > 0) least = Math.min(least, this.#nearOf(whole.#id(at)) / whole.#near(at));
    }
    return least;
  }

  /** Orders vectors so that two are equal if they list the same amounts in the same order. */
  compare(other: Vector): number {
    const length = Math.min(this.#cells.length, other.#cells.length);
    for (let at = 0; at < length; at += ENTRY) {
      const ours = this.#id(at);
      const theirs = other.#id(at);
      if (ours !== theirs) return (names[ours] as string) < (names[theirs] as string) ? -1 : 1;
      const difference = this.#compareAt(at, other, at);
      if (difference !== 0) return difference;
    }
    return this.#cells.length - other.#cells.length;
  }

  #times(needs: Vector, ifUnlisted: number): number {
    let times = Number.POSITIVE_INFINITY;
    for (let from = 0; from < needs.#cells.length && times > 0; from += ENTRY) {
      const needed = needs.#near(from);
      if (needed <= 0) continue;
      const at = this.#find(needs.#id(from));
      if (at < 0) times = Math.min(times, ifUnlisted);
      else if (this.#near(at) <= Number.MAX_SAFE_INTEGER) times = Math.min(times, Math.floor(this.#near(at) / needed));
      else times = Math.min(times, Number(this.#exactly(at) / needs.#exactly(from)));
    }
    return Math.max(times, 0);
  }

  #addAt(at: number, other: Vector, from: number, times: number): void {
    let near = other.#near(from) * times;
    let rest = other.#rest(from) * times;
    const before = this.#near(at);
    if (rest === 0 && Math.abs(before) + Math.abs(near) <= Number.MAX_SAFE_INTEGER) {
      this.#cells[at + NEAR] = before + near;
      return;
    }
    if (Math.abs(times) > 1 && Math.abs(near) > Number.MAX_SAFE_INTEGER) {
      const product = other.#exactly(from) * BigInt(times);
      near = Number(product);
      rest = Number(product - BigInt(near));
    }
    const sum = before + near;
    rest += this.#rest(at) + lostIn(sum, before, near);
    this.#cells[at + NEAR] = sum + rest;
    this.#cells[at + REST] = lostIn(sum + rest, sum, rest);
  }

  #drop(at: number): void {
    const cells = this.#cells;
    for (let to = at; to + ENTRY < cells.length; to++) cells[to] = cells[to + ENTRY] as number;
    for (let left = ENTRY; left > 0; left--) cells.pop();
  }

  #append(id: number, amount: bigint): void {
    const near = Number(amount);
    this.#cells.push(id, near, near <= Number.MAX_SAFE_INTEGER ? 0 : Number(amount - BigInt(near)));
  }

  /** A position of -1 stands for none. */
  #compareAt(at: number, other: Vector, from: number): number {
    if (at < 0 || from < 0) return (at < 0 ? 0 : this.#near(at)) - (from < 0 ? 0 : other.#near(from));
    return this.#near(at) - other.#near(from) || this.#rest(at) - other.#rest(from);
  }

  #find(id: number): number {
    for (let at = 0; at < this.#cells.length; at += ENTRY) if (this.#cells[at] === id) return at;
    return -1;
  }

  #nearOf(id: number): number {
    const at = this.#find(id);
    return at < 0 ? 0 : this.#near(at);
  }

  #exactly(at: number): bigint {
    return BigInt(this.#near(at)) + BigInt(this.#rest(at));
  }

  #id(at: number): number {
    return this.#cells[at] as number;
  }

  #near(at: number): number {
    return this.#cells[at + NEAR] as number;
  }

  #rest(at: number): number {
    return this.#cells[at + REST] as number;
  }
}

/** What rounding took from the sum of a and b. This is Knuth's TwoSum, which is exact. */
function lostIn(sum: number, a: number, b: number): number {
  const ofB = sum - a;
  return a - (sum - ofB) + (b - ofB);
}

function numberOf(resource: string): number {
  const number = numbers.get(resource) ?? names.push(resource) - 1;
  numbers.set(resource, number);
  return number;
}
