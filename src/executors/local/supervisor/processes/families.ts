import type { ProcessFamily } from "./family.ts";
import type { Process, ProcessTable } from "./table.ts";

/** A scan this recent is good enough, so that stopping a large gang takes few scans. */
const FRESH_MS = 20;

/** Works out which process belongs to which task. */
export class ProcessFamilies {
  readonly table: ProcessTable;
  readonly #all = new Set<ProcessFamily>();
  readonly #bySession = new Map<number, ProcessFamily>();
  readonly #byClue = new Map<string, ProcessFamily>();
  /** The families that are not in `#byClue` yet. Most end before any clue is looked up. */
  readonly #unfiled = new Set<ProcessFamily>();
  /** The stamps of the processes that are no task's. Their clues are read again only once they have run. */
  #strangers = new Set<string>();
  #freshUntilMs = 0;
  /** The latest pids in a row that all went to tasks' main processes. */
  #leaders = { first: 0, last: 0 };

  constructor(table: ProcessTable) {
    this.table = table;
  }

  add(family: ProcessFamily): void {
    this.#all.add(family);
    const { session } = family;
    if (session) this.#bySession.set(session, family);
    if (session === this.#leaders.last + 1) this.#leaders.last = session;
    else if (session) this.#leaders = { first: session, last: session };
    this.#unfiled.add(family);
    this.#freshUntilMs = 0;
  }

  remove(family: ProcessFamily): void {
    this.#all.delete(family);
    this.releaseSession(family);
    if (!this.#unfiled.delete(family)) for (const clue of family.clues) this.#byClue.delete(clue);
  }

  /** Forgets a family's session once it is empty, since an unrelated process may then get that number. */
  releaseSession(family: ProcessFamily): void {
    if (family.session && this.#bySession.get(family.session) === family) this.#bySession.delete(family.session);
  }

  /** Whether the family surely never had more than its main process, since no other has been made on the machine. */
  isOnlyLeader({ isYoung, session = 0 }: ProcessFamily): boolean {
    const { first, last } = this.#leaders;
    return isYoung && session >= first && session <= last && this.table.lastPid() === last;
  }

  /** Scans every family, unless that has just been done. */
  refresh(): void {
    if (performance.now() < this.#freshUntilMs) return;
    this.scan([...this.#all]);
    this.#freshUntilMs = performance.now() + FRESH_MS;
  }

  /**
   * Sets the members of these families: the processes that are in the task's session, were members before, descend from
   * a member, carry its mark or write to its pipe. Returns false if some process could not be identified just now.
   */
  scan(families: readonly ProcessFamily[]): boolean {
    const youngLeaders = families.flatMap(({ isYoung, session }) => (isYoung && session ? [session] : []));
    return this.#assign(families, this.table.list(youngLeaders.length === families.length ? youngLeaders : undefined));
  }

  /** Scans every family, and awaits `giveWay` between the steps. */
  async scanInSteps(giveWay: () => Promise<void>): Promise<void> {
    const steps: Process[][] = [];
    for (const step of this.table.listInSteps()) {
      steps.push(step);
      await giveWay();
    }
    const strangers = new Set<string>();
    this.#assign([...this.#all], steps.flat(), strangers);
    this.#strangers = strangers;
    // The first steps may be older than a scan that was made in between.
    this.#freshUntilMs = 0;
  }

  /** Returns the family of a process that has ended and is not reaped yet. */
  ownerOfEnded(pid: number): ProcessFamily | undefined {
    const { session = 0, clue = "" } = this.table.remainsOf(pid);
    return this.#bySession.get(session) ?? this.#ownerOf(clue);
  }

  #ownerOf(clue: string): ProcessFamily | undefined {
    for (const family of this.#unfiled) for (const each of family.clues) this.#byClue.set(each, family);
    this.#unfiled.clear();
    return this.#byClue.get(clue);
  }

  #assign(families: readonly ProcessFamily[], listed: readonly Process[], strangers?: Set<string>): boolean {
    const oldest = families.reduce((birth, family) => Math.min(birth, family.birth), Infinity);
    const processes = new Map(listed.map((found) => [found.pid, found]));

    const owners = new Map<number, ProcessFamily | undefined>([[process.pid, undefined]]);
    for (const family of families) {
      for (const { pid, birth } of family.members) if (processes.get(pid)?.birth === birth) owners.set(pid, family);
    }
    let isCertain = true;
    const ownerByClues = ({ pid, birth, stamp }: Process): ProcessFamily | undefined => {
      if (birth < oldest) return undefined;
      const clues = this.#strangers.has(stamp) ? [] : this.table.cluesOf(pid);
      const owner = clues?.map((clue) => this.#ownerOf(clue)).find(Boolean);
      if (!clues) isCertain = false;
      else if (!owner) strangers?.add(stamp);
      return owner;
    };
    const ownerOf = (found: Process | undefined): ProcessFamily | undefined => {
      if (!found || owners.has(found.pid)) return found && owners.get(found.pid);
      // The table was not read in one instant, so parents could seem to form a cycle.
      owners.set(found.pid, undefined);
      const owner = this.#bySession.get(found.session) ?? ownerOf(processes.get(found.parent)) ?? ownerByClues(found);
      owners.set(found.pid, owner);
      return owner;
    };

    const members = new Map<ProcessFamily | undefined, Process[]>(families.map((family) => [family, []]));
    for (const found of processes.values()) members.get(ownerOf(found))?.push(found);
    for (const family of families) family.members = members.get(family) ?? [];
    return isCertain;
  }
}
