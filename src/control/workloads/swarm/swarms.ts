import { noSuch } from "../../../model/errors.ts";
import type { ValidSwarm } from "../../../model/schemas/swarm.ts";
import { SWARM_JOB_PREFIX } from "../../../model/swarm-names.ts";
import type { Collections } from "../../../store/collections.ts";
import { StoredList } from "../../../store/stored-list.ts";
import { MEMBERS, SITES, SWARMS } from "../../../store/swarms.ts";
import type { LiveJob } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import { recountSwarm } from "./footprint.ts";
import { LiveSwarm, type SwarmDeps } from "./live-swarm.ts";
import { MemberOf } from "./member.ts";
import { MemberAddresses } from "./member-addresses.ts";

/** Keeps every swarm in memory. */
export class Swarms {
  readonly byName = new Map<string, LiveSwarm>();
  readonly hosting: MemberAddresses;
  readonly #byId = new Map<string, LiveSwarm>();

  constructor(
    private readonly deps: SwarmDeps & Pick<Kernel, "clock" | "log">,
    /** Where a process on this machine can read the server's address. */
    readonly urlFile: string | undefined,
  ) {
    this.hosting = new MemberAddresses(deps);
  }

  /** Finds a swarm by its name, its id or its job's name. */
  find(reference: string): LiveSwarm | undefined {
    const name = reference.startsWith(SWARM_JOB_PREFIX) ? reference.slice(SWARM_JOB_PREFIX.length) : reference;
    return this.byName.get(name) ?? this.#byId.get(reference);
  }

  require(reference: string): LiveSwarm {
    const swarm = this.find(reference);
    if (swarm) return swarm;
    throw noSuch("swarm", reference, this.byName.keys());
  }

  of({ id }: LiveJob): LiveSwarm {
    return this.#byId.get(id) ?? this.require(id);
  }

  /** Has the cluster's swarms reconciled, since one of its nodes has changed. */
  touchOn(cluster: string): void {
    for (const { job } of this.#byId.values()) if (job.record.cluster === cluster) job.touch();
  }

  create(job: LiveJob, { metadata: { name, labels }, spec: { items = [], ...spec } }: ValidSwarm): LiveSwarm {
    const record = { id: job.id, name, labels, spec, template: 0, version: 0 };
    const swarm = this.#add(new LiveSwarm(this.deps, job, record));
    swarm.items.set(swarm.collections, items);
    recountSwarm(this.deps.jobs, swarm);
    swarm.note("Created");
    swarm.save();
    return swarm;
  }

  /** Deletes a swarm whose job has ended. */
  remove(swarm: LiveSwarm): void {
    const { collections, id, name, members } = swarm;
    for (const member of members) {
      member.assigned.set(collections, []);
      collections.set(MEMBERS, member.id, undefined);
    }
    swarm.items.set(collections, []);
    collections.set(SITES, id, undefined);
    collections.set(SWARMS, id, undefined);
    this.byName.delete(name);
    this.#byId.delete(id);
    this.deps.committer.record({ kind: "Swarm", name, event: "Deleted" });
  }

  /** The jobs and tasks must be in memory already. */
  load(collections: Collections): void {
    const { jobs } = this.deps;
    const listOf = StoredList.load(collections);
    const stored = <Thing>(id: string, thing: Thing | undefined): Thing => {
      if (thing) return thing;
      throw new Error(`the database has only part of swarm ${id}`);
    };
    for (const record of collections.all(SWARMS)) {
      this.#add(new LiveSwarm(this.deps, stored(record.id, jobs.get(record.id)), record, listOf));
    }
    for (const site of collections.all(SITES)) stored(site.id, this.#byId.get(site.id)).site = site;
    for (const record of collections.all(MEMBERS).sort((a, b) => a.index - b.index)) {
      const swarm = stored(record.swarm, this.#byId.get(record.swarm));
      const member = new MemberOf(swarm, record, listOf);
      member.task = record.task === undefined ? undefined : stored(swarm.id, jobs.tasks.get(record.task));
      if (record.version !== undefined) member.told = member.assignment;
      for (const item of [...member.items, ...member.releasing.items]) swarm.holders.set(item, member);
      swarm.members.push(member);
    }
  }

  #add(swarm: LiveSwarm): LiveSwarm {
    this.byName.set(swarm.name, swarm);
    this.#byId.set(swarm.id, swarm);
    return swarm;
  }
}
