import { expect, test } from "vitest";
import { MusterError } from "../../src/model/errors.ts";
import { ADA } from "../control/rig.ts";
import { federation, IMAGE, type Party } from "./parties.ts";

type Commands = Party["control"]["commands"];
type Arrange = (a: Party, b: Party) => Promise<unknown>;

const changing = (change: object) => (commands: Commands) => commands.changeJob(ADA, "train", change);

/** Each action, and each field that update may take. */
const DEEDS: Record<string, (commands: Commands, party: string) => Promise<unknown>> = {
  hold: (commands) => commands.hold(ADA, "train"),
  release: (commands) => commands.release(ADA, "train"),
  suspend: (commands) => commands.suspend(ADA, "train"),
  resume: (commands) => commands.resume(ADA, "train"),
  retry: (commands) => commands.retry(ADA, "train"),
  cancel: (commands) => commands.cancel(ADA, "train", false),
  cancelTasks: (commands) => commands.cancelTasks(ADA, "train", "b-0"),
  delete: (commands) => commands.deleteJob(ADA, "train", false),
  kill: (commands, party) => commands.kill(ADA, "train", { task: `${party}-0` }),
  scale: (commands) => commands.scaleJob(ADA, "train", { group: "b", replicas: 2 }),
  priority: changing({ priority: 3 }),
  queue: changing({ queue: "other" }),
  timeLimit: changing({ timeLimit: "2h" }),
  parallelism: changing({ parallelism: 7 }),
  resources: changing({ group: "b", resources: { cpu: 2 } }),
  after: changing({ after: [{ job: "own" }] }),
};

const unapproved: Arrange = (a, b) => b.setTerms(a, {}).then(() => a.host("train", [a, b]));
const running: Arrange = (a, b) => a.host("train", [a, b]);
const runningUntil =
  (next: Arrange): Arrange =>
  (a, b) =>
    running(a, b).then(() => next(a, b));

const SITUATIONS: Record<string, Arrange> = {
  "waits for approval": unapproved,
  "was rejected": (a, b) => unapproved(a, b).then(() => b.reject("train")),
  runs: running,
  "is an array at the member": (a, b) => a.host("train", [b], { gang: "none" }),
  "the host has suspended": runningUntil((a) => a.act("suspend", "train")),
  "the member has suspended": runningUntil((_, b) => b.act("suspend", "train")),
};

async function arranged(arrange: Arrange, side: number): Promise<Party> {
  const both = await federation(4, 4);
  await both[side].queue("other");
  await both[side].fill("own", 1);
  await arrange(both[0], both[1]);
  return both[side];
}

/** Whether the command is taken, and has still changed the job once the parties have spoken. */
async function hasEffect(party: Party, deed: string): Promise<boolean> {
  const look = async () =>
    JSON.stringify((await party.jobs()).map(({ metadata, spec, status }) => [metadata.id, spec, status.state]));
  const before = await look();
  try {
    await party.settled(DEEDS[deed](party.control.commands, party.name));
  } catch (error) {
    if (!(error instanceof MusterError)) throw error;
  }
  return (await look()) !== before;
}

async function offeredAt(party: Party): Promise<string[]> {
  const { actions, changeable } = await party.control.commands.allowedOnJob(ADA, "train");
  return [...actions, ...(actions.includes("update") ? changeable : [])];
}

test.each(Object.keys(SITUATIONS))("each party is offered what has an effect on a job that %s", async (situation) => {
  for (const side of [0, 1]) {
    let party = await arranged(SITUATIONS[situation], side);
    const offered = await offeredAt(party);
    const effective: string[] = [];
    for (const deed of Object.keys(DEEDS)) {
      if (!(await hasEffect(party, deed))) continue;
      effective.push(deed);
      party = await arranged(SITUATIONS[situation], side);
    }
    expect.soft(offered.filter((each) => each in DEEDS).sort(), `at ${party.name}`).toEqual(effective.sort());
  }
});

test("a job that several parties have suspended is resumed by the members first, and the host says by which", async () => {
  const [a, b, c] = await federation(4, 4, 4);
  await a.host("train", [a, b, c]);
  for (const member of [b, c]) a.network.cutOff(member.name);
  for (const party of [a, b, c]) await party.act("suspend", "train");
  for (const member of [b, c]) a.network.restore(member.name);
  await a.clock.advance(60_000);
  for (const member of [b, c]) {
    expect(await offeredAt(a)).not.toContain("resume");
    await expect(a.act("resume", "train")).rejects.toThrow(`was suspended at ${member.name}`);
    await member.act("resume", "train");
    expect(await offeredAt(member)).not.toContain("resume");
  }
  expect(await offeredAt(a)).toContain("resume");
  await a.act("resume", "train");
  await a.clock.advance(5000);
  expect(await a.states("train")).toEqual(["Running"]);
});

test("the host names the member that still has the job suspended", async () => {
  const [a, b, c] = await federation(4, 4, 4);
  await a.host("train", [b, c]);
  a.network.cutOff("c");
  for (const member of [b, c]) await member.act("suspend", "train");
  a.network.restore("c");
  await a.clock.advance(60_000);
  await b.act("resume", "train");
  expect((await a.status("train")).message).toBe("suspended at c, which alone can resume it");
});

test("a swarm's members are offered for killing by attempt, and force only for what cannot be reached", async () => {
  const [a] = await federation(4);
  const { commands } = a.control;
  await a.apply({ kind: "Swarm", metadata: { name: "pool" }, spec: { template: { image: IMAGE } } });
  const allowed = (actor = ADA) => commands.allowedOnSwarm(actor, "pool");
  const [member] = allowed().killable;
  expect([allowed().actions, member.force]).toEqual([["logs", "scale", "kill", "delete"], false]);
  expect(allowed({ ...ADA, user: "bob", isAdmin: false }).actions).toEqual([]);
  await a.settled(commands.kill(ADA, "pool", member));
  await a.clock.advance(5000);
  await expect(commands.kill(ADA, "pool", member)).rejects.toThrow("is not running attempt");

  a.cluster.setReachable(false);
  await a.clock.advance(120_000);
  await a.settled(commands.deleteSwarm(ADA, "pool", false));
  expect(allowed()).toMatchObject({
    actions: ["logs", "kill", "forceDelete"],
    scalable: [],
    killable: [{ attempt: member.attempt + 1, force: true }],
  });
  expect(await a.settled(commands.deleteSwarm(ADA, "pool", true))).toMatchObject({ deleted: true });
});
