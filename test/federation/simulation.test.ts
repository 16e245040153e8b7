// The real protocol between three parties, each a host of the others, under crashes, cuts, full disks, and messages
// that are lost, repeated and reordered. A failure names its seed.
import { expect, test } from "vitest";
import { MusterError } from "../../src/model/errors.ts";
import { jobLifecycle } from "../../src/model/lifecycles/job.ts";
import { ADA } from "../control/rig.ts";
import { jointJob, LEASE_MS, type Party, parties } from "./parties.ts";

const STEPS = 120;
const CPUS = [2, 3, 2];
const USES = 3;
/** MUSTER_SEEDS=500 tries more. */
const SEEDS = [...Array(Number(process.env.MUSTER_SEEDS ?? 12)).keys()];
const ENDS = [{ exitCode: 0 }, { exitCode: 0 }, { exitCode: 0 }, { exitCode: 1 }, { reason: "Evicted" }];

function randomFrom(seed: number) {
  let state = seed * 7919 + 1;
  return <Item>(items: readonly Item[]) => {
    state = (state * 48_271) % 2_147_483_647;
    return items[Math.floor(state / 16) % items.length];
  };
}

/** What must hold at every moment, whoever is down. It looks only at the clusters, and at what the hosts have sent. */
function checkSafety(all: Party[], ids: Map<string, string>) {
  const held = new Set<string>();
  for (const { from, message } of all[0].network.log) {
    const { key, value } = message.question ?? {};
    if (value?.phase === "held") held.add(`${key.split("/")[1]} ${value.attempt} ${from}`);
  }
  const attempts = new Map<string, Set<number>>();
  for (const [at, party] of all.entries()) {
    const { running } = party.cluster;
    expect(running.length, `the load of ${party.name}`).toBeLessThanOrEqual(CPUS[at]);
    for (const { jobName, attempt, env } of running) {
      if (!env.HOST) continue;
      attempts.set(jobName, (attempts.get(jobName) ?? new Set()).add(attempt));
      const id = ids.get(jobName);
      const members = env.PARTIES.split(",").filter((name) => name !== env.HOST);
      if (id)
        for (const name of members)
          expect(held, `${jobName} ran before ${name} held`).toContain(`${id} ${attempt} ${name}`);
    }
  }
  for (const [name, found] of attempts) expect([...found], `the attempts of ${name} that run at once`).toHaveLength(1);
  const runs = all.flatMap((party) =>
    [...party.cluster.runs.values()].flatMap(({ task }) =>
      task?.env.HOST ? `${task.jobName} ${task.env.RANK} ${task.env.MUSTER_ATTEMPT}` : [],
    ),
  );
  expect(new Set(runs).size, "a task ran twice").toBe(runs.length);
}

test.each(SEEDS)("keeps its promises and converges, with seed %i", async (seed) => {
  const pick = randomFrom(seed);
  const all = await parties(...CPUS);
  const [{ clock, network }] = all;
  const ids = new Map<string, string>();
  for (const member of all) {
    for (const host of all) if (host !== member) await member.join(host);
    await member.apply({ kind: "Dataset", metadata: { name: "data" }, spec: { location: "/data" } });
    for (const { name: party } of all)
      await member.apply({ kind: "Grant", metadata: { name: party }, spec: { dataset: "data", party, uses: USES } });
  }

  const byName = (wanted: string) => all.find(({ name }) => name === wanted);
  const crash = (party: Party) => party.crash();
  const fillDisk = (party: Party) => {
    party.setDiskFull(true);
    clock.after(pick([100, 3000]), () => party.crash());
  };
  let crashAfter = Number.POSITIVE_INFINITY;
  network.fate = ({ from, to }) => {
    // So that crashes fall between the steps of an attempt, and not only when all is still.
    if (--crashAfter === 0) pick([crash, crash, fillDisk])(byName(pick([from, to])));
    return pick([[0], [0], [0], [0], [5], [40], [300], [2500], [], [0, 0], [10, 7000]]);
  };
  const names: string[] = [];
  const up = () => pick(all.filter(({ isUp }) => isUp));
  /** A command to a server that then dies is never answered, so none is waited for. */
  const tell = (command: Promise<unknown> | undefined) =>
    void command?.catch((error) => expect(error).toBeInstanceOf(MusterError));
  const submit = (host = up()) => {
    const where = pick([all, all, all.slice(1), all.slice(0, 2), [pick(all)]]);
    const name = `n${names.push(`n${names.length}`) - 1}`;
    const group = {
      replicas: pick([1, 1, 2]),
      inputs: pick([undefined, undefined, ["data"]]),
      env: { HOST: host?.name, PARTIES: where.map((each) => each.name).join() },
    };
    if (host)
      tell(
        host.submitUnwatched(jointJob(name, where, group, { retries: pick([0, 3]) })).then((id) => ids.set(name, id)),
      );
  };
  const endOne = ({ cluster } = pick(all)) => cluster.running[0] && cluster.end(pick(cluster.running).id, pick(ENDS));
  const moves = [
    submit,
    submit,
    endOne,
    endOne,
    () =>
      tell(
        up()?.submitUnwatched({
          kind: "Job",
          metadata: { name: "own" },
          spec: { priority: pick([0, 1]), groups: [{ image: "own" }] },
        }),
      ),
    () => tell(up()?.control.commands[pick(["cancel", "suspend", "resume", "resume"])](ADA, pick(names), false)),
    () => clock.advance(pick([50, 500])),
    () => clock.advance(pick([3000, LEASE_MS])),
    () => clock.advance(pick([3000, 4 * LEASE_MS])),
    () => (crashAfter = pick([1, 2, 3, 5, 8, 13])),
    () =>
      pick([
        () => network.cutOff(pick(all).name, { silent: pick([true, false]) }),
        () => network.hangUp(pick(all).name),
      ])(),
    ...Array(2).fill(() => all.map(({ name }) => network.restore(name))),
    ...Array(2).fill(() => all.find(({ isUp }) => !isUp)?.restart()),
    () => Object.assign(pick(all).cluster, { refusal: pick([undefined, undefined, undefined, "no"]) }),
  ];
  submit();
  for (let step = 0; step < STEPS; step++) {
    await pick(moves)();
    await clock.advance();
    checkSafety(all, ids);
  }

  network.fate = () => [0];
  await clock.advance(LEASE_MS);
  for (const party of all) {
    network.restore(party.name);
    party.cluster.refusal = undefined;
    if (!party.isUp) await party.restart();
  }
  await clock.advance(10 * LEASE_MS);
  for (const party of all) {
    for (const { jobName, env } of party.cluster.running.filter((task) => task.env.HOST)) {
      const others = all.filter(({ name }) => env.PARTIES.includes(name));
      for (const other of others) expect(await other.states(jobName), `${jobName} runs alone`).toEqual(["Running"]);
    }
  }

  const unfinished = async (party: Party) =>
    (await party.jobs()).filter(({ status }) => !jobLifecycle.isFinal(status.state));
  for (let round = 0; round < 200 && (await Promise.all(all.map(unfinished))).flat().length > 0; round++) {
    for (const party of all) {
      for (const { metadata, status } of await unfinished(party)) {
        if (status.state === "Suspended") await party.act("resume", metadata.id).catch(() => {});
      }
      for (const { id } of party.cluster.running) party.cluster.end(id);
    }
    await clock.advance(LEASE_MS / 2);
    checkSafety(all, ids);
  }
  for (const party of all) {
    expect(await unfinished(party), `unfinished at ${party.name}`).toEqual([]);
    expect(party.used(), `held at ${party.name}`).toEqual({});
    const parts = (await party.jobs()).filter(({ metadata }) => metadata.joint);
    for (const { metadata, status } of parts) {
      const [atHost] = await byName(metadata.joint.host).states(metadata.joint.job);
      if (atHost === "Completed") expect(status.state, `${metadata.name} at ${party.name}`).toBe("Completed");
    }
    for (const { spec, status } of party.list("Grant").filter(({ metadata }) => !metadata.owner)) {
      const users = parts.filter(
        (part) => part.metadata.joint.host === spec.party && part.spec.groups[0].inputs && part.status.startedAt,
      );
      expect(status, `the grant of ${party.name} to ${spec.party}`).toMatchObject({ used: users.length, reserved: 0 });
      expect(status.used).toBeLessThanOrEqual(USES);
    }
  }
});
