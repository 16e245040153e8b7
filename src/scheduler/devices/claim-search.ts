import { type DeviceClaim, type DeviceOption, MOST_IN_A_CLAIM } from "../../model/devices/claim.ts";
import { type DeviceUse, modelResourceOf, type PublishedDevice } from "../../model/devices/device.ts";
import { type Candidate, despiteTaints } from "../../model/devices/selection.ts";
import { GPU } from "../../model/gpus.ts";
import type { Amounts } from "../../model/resources.ts";
import { holds, type Pick, valuesOf } from "./constraints.ts";
import type { DeviceLedger } from "./ledger.ts";
import type { NodeDevices } from "./node-devices.ts";

/** Meeting requests that overlap is a hard problem in general, so the search on one node is cut off. */
const MOST_DEAD_ENDS = 500;

/** What the task's queue and GPU model allow. */
export interface Bounds {
  /** The resource of the model that every GPU must be of. */
  readonly model: string | undefined;
  /** The most that may be taken of some models, by resource. */
  readonly caps: Amounts | undefined;
}

interface Request {
  readonly claim: DeviceClaim;
  readonly options: readonly DeviceOption[];
}

interface Chosen extends Pick {
  readonly claim: DeviceClaim;
  readonly use: DeviceUse;
}

/** Finds devices on one node for claims, depth first. What it finds stays in the ledger until `undo`. */
export class ClaimSearch {
  /** The devices of all the tasks so far. Those of the present one begin at `#start`. */
  readonly #chosen: Chosen[] = [];
  #start = 0;
  #requests: Request[] = [];
  #deadEndsLeft = 0;

  constructor(
    private readonly ledger: DeviceLedger,
    private readonly devices: NodeDevices,
    private readonly bounds: Bounds,
  ) {}

  /** Meets all the claims of one more task, or none. */
  next(claims: readonly DeviceClaim[]): DeviceUse[] | undefined {
    const joined: DeviceUse[] = [];
    this.#requests = [];
    for (const claim of claims) {
      const held = claim.sharedAs === undefined ? [] : this.ledger.usesOf(claim.sharedAs);
      if (!held.every(({ id }) => this.devices.published.some((device) => device.id === id))) return undefined;
      joined.push(...held.map((use) => ({ ...use, claim: claim.name, amount: 0 })));
      if (held.length === 0) this.#requests.push(...claim.requests.map((options) => ({ claim, options })));
    }
    this.#start = this.#chosen.length;
    this.#deadEndsLeft = MOST_DEAD_ENDS;
    return this.#meet(0) ? [...joined, ...this.#chosen.slice(this.#start).map(({ use }) => use)] : undefined;
  }

  undo(): void {
    while (this.#chosen.length > 0) this.#drop();
  }

  /** Meets the requests from this one on. */
  #meet(at: number): boolean {
    const request = this.#requests[at];
    if (!request) return true;
    return request.options.some((option) => {
      const all = this.devices.candidates(option.selection);
      // A request for all devices cannot be met while one of them is tainted.
      const count =
        option.count === "all" ? this.devices.candidates(despiteTaints(option.selection)).length : option.count;
      const usable = all.filter((each) => this.#isUsable(each, option));
      const isTooMany = this.#picksOf(request.claim).length + count > MOST_IN_A_CLAIM;
      return count > 0 && !isTooMany && this.#pick(at, option, this.#fullestFirst(usable), count);
    });
  }

  /** Takes so many of the candidates for an option, and then meets the later requests. */
  #pick(at: number, option: DeviceOption, candidates: readonly Candidate[], count: number): boolean {
    if (count === 0) return this.#meet(at + 1);
    const { claim } = this.#requests[at] as Request;
    const failed = new Set<string>();
    for (let next = 0; next + count <= candidates.length && this.#deadEndsLeft > 0; next++) {
      const candidate = candidates[next] as Candidate;
      if (failed.size > 0 && failed.has(this.#kindOf(candidate.device))) continue;
      if (!this.#isUsable(candidate, option)) continue;
      this.#take(claim, option, candidate);
      const isAllowed = claim.constraints?.every((each) => holds(each, this.#picksOf(claim))) ?? true;
      if (isAllowed && this.#pick(at, option, candidates.slice(next + 1), count - 1)) return true;
      this.#drop();
      if (!isAllowed) continue;
      failed.add(this.#kindOf(candidate.device));
      this.#deadEndsLeft--;
    }
    return false;
  }

  #isUsable(candidate: Candidate, { isAdmin }: DeviceOption): boolean {
    if (isAdmin) return true;
    const { device, use } = candidate;
    if (!this.ledger.isFree(candidate)) return false;
    const { model: wanted, caps } = this.bounds;
    if (device.resource !== GPU || (wanted === undefined && !caps)) return true;
    const model = modelResourceOf(device);
    const cap = model === undefined ? undefined : caps?.get(model);
    const taken = this.#chosen.reduce(
      (sum, each) => sum + (modelResourceOf(each.device) === model ? each.use.amount : 0),
      0,
    );
    return model === (wanted ?? model) && (cap === undefined || taken + use.amount <= cap);
  }

  /** Parts go where other parts are, so that whole devices stay whole. */
  #fullestFirst(candidates: Candidate[]): Candidate[] {
    if (!candidates.some(({ device }) => device.partition || device.published.isShareable)) return candidates;
    const useOf = ({ device }: Candidate): number => this.devices.use(device.id);
    return candidates.sort((a, b) => a.use.amount - b.use.amount || useOf(b) - useOf(a));
  }

  /** Devices of one kind are the same to these requests, so if one has led nowhere the others need not be tried. */
  #kindOf(device: PublishedDevice): string {
    if (device.published.isShareable || device.published.counters.length > 0) return device.id;
    const traits = this.#requests.map(({ claim, options }) => [
      options.map(({ selection }) => this.devices.candidates(selection).some((each) => each.device === device)),
      claim.constraints?.map((constraint) => valuesOf(device, constraint)),
    ]);
    return JSON.stringify([device.model, traits]);
  }

  #picksOf(claim: DeviceClaim): Chosen[] {
    return this.#chosen.slice(this.#start).filter((each) => each.claim === claim);
  }

  #take(claim: DeviceClaim, { name: option, isAdmin }: DeviceOption, { device, use: offered }: Candidate): void {
    const { id, amount, consumed, counters } = offered;
    const { name, sharedAs } = claim;
    const use = { id, amount: isAdmin ? 0 : amount, claim: name, option, sharedAs, consumed, counters, isAdmin };
    this.#chosen.push({ claim, option, device, use });
    this.ledger.count(use, 1);
  }

  #drop(): void {
    this.ledger.count((this.#chosen.pop() as Chosen).use, -1);
  }
}
