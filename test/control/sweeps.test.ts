import { describe, expect, test } from "vitest";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { ADA, job, type Rig, rig } from "./rig.ts";

const BOB = { user: "bob", isAdmin: false, onOwnMachine: true };
const EVE = { ...BOB, user: "eve" };
const FAILS = { exitCode: 1 };
const echo = (...words: string[]) => ({ command: ["echo", ...words] });
const commands = (muster: Rig) => muster.running("sweep").map(({ command }) => command.slice(1).join(" "));
const indexes = (muster: Rig) => muster.running("sweep").map(({ index }) => index);
const cancel = (muster: Rig, tasks: string) => muster.settled(muster.control.commands.cancelTasks(ADA, "sweep", tasks));

async function listed(muster: Rig, query = {}, actor = ADA) {
  const { items, next } = await muster.control.reads.tasks(actor, { job: "sweep", limit: 5000, ...query });
  const lines = items.map(({ metadata, status }) =>
    [metadata.index, ...Object.values(metadata.parameters ?? {}), status.state].join(" "),
  );
  return { lines, next };
}

describe("a sweep", () => {
  test("crosses its rows, lines and matrix, and the last changes fastest", async () => {
    const muster = await rig(8);
    const fields = { eachRow: [{ a: "x" }, { a: "y" }], eachLine: ["l"], matrix: { n: "09..10", m: ["2..0..2"] } };
    await muster.submit("sweep", { ...fields, group: echo("{a}{line}", "{n}/{m}") });
    expect(commands(muster)).toEqual(
      ["x", "y"].flatMap((a) => ["09/2", "09/0", "10/2", "10/0"].map((rest) => `${a}l ${rest}`)),
    );
  });

  test("replaces only its own names, once, and sets variables that a shell can read", async () => {
    const muster = await rig(1);
    const eachRow = [{ a: "{b}$&", b: "2", "learning rate (%)": "3", PATH: "4", größe: "5", 名: "6", own: "7" }];
    const group = {
      ...echo("{a} {{b}} $" + "{b} {print $1} {constructor} {learning rate (%)}"),
      env: { own: "<{own}>" },
    };
    await muster.submit("sweep", { eachRow, group });
    expect(commands(muster)).toEqual(["{b}$& {2} $" + "{b} {print $1} {constructor} 3"]);
    const [{ env }] = muster.running("sweep");
    expect(env).toMatchObject({ b: "2", learning_rate: "3", PARAM_PATH: "4", gro_e: "5", PARAM_6: "6", own: "<7>" });
    expect(env.PATH).toBeUndefined();
  });

  test("lists each task once, though tasks start between the pages, and stores only those that were placed", async () => {
    const muster = await rig(2);
    await muster.submit("sweep", { matrix: { n: "10..19" } });
    const seen = [];
    for (let cursor: string | undefined, page = 0; page === 0 || cursor; page++) {
      const { lines, next } = await listed(muster, { limit: 3, cursor });
      seen.push(...lines.map((line) => line.split(" ", 2).join(" ")));
      cursor = next;
      if (page === 0) expect(await muster.database.selectFrom("tasks").select("id").execute()).toHaveLength(2);
      await muster.finish("sweep");
    }
    expect(seen).toEqual(Array.from({ length: 10 }, (_, at) => `${at} ${10 + at}`));
  });

  test("keeps its rows out of the job, and has them after a restart and a restore", async () => {
    const muster = await rig(1);
    const made = await muster.submit("sweep", { eachLine: ["first", "second", "third"], group: echo("{line}") });
    expect(
      JSON.stringify([made, await muster.database.selectFrom("job_definitions").selectAll().execute()]),
    ).not.toContain("third");
    await muster.restart();
    const restore = await muster.backup();
    await muster.finish("sweep");
    expect(commands(muster)).toEqual(["second"]);
    await restore();
    await muster.act("resume", "sweep");
    expect((await listed(muster, { state: "active,queued" })).lines).toContain("1 second Bound");
    expect((await muster.control.reads.task(ADA, "j1-main-1-1")).metadata.parameters).toEqual({ line: "second" });
    await muster.act("deleteJob", "sweep", true);
    expect(await muster.database.selectFrom("sweep_pieces").selectAll().execute()).toEqual([]);
  });

  test("is retried with each task's index and parameters, also once the first job is deleted", async () => {
    const muster = await rig(4);
    await muster.submitAll([job("sweep", { eachLine: ["a", "b", "c"], group: echo("{line}") })], BOB);
    await muster.finish("sweep", FAILS, [1]);
    await muster.finish("sweep");
    await muster.act("retry", "j1");
    await muster.act("deleteJob", "j1");
    expect([indexes(muster), commands(muster)]).toEqual([[1], ["b"]]);
    expect((await listed(muster, {}, BOB)).lines).toEqual(["0 a Completed", "2 c Completed", "1 b Bound"]);
  });

  test("hides its parameters from those who may not see its command", async () => {
    const muster = await rig(1);
    await muster.submitAll([job("sweep", { eachRow: [{ secret: "s1" }], matrix: { secret2: "s2,s3" } })], BOB);
    const { reads } = muster.control;
    const seenBy = async (actor: typeof BOB) =>
      [
        await reads.job(actor, "j1"),
        await reads.tasks(actor, { job: "j1", limit: 10 }),
        await reads.tasks(actor, { limit: 10 }),
        await reads.task(actor, "j1-main-0-1"),
        await reads.task(actor, "j1-main-1-1"),
      ].map((answer) => JSON.stringify(answer).includes("secret"));
    expect(await seenBy(BOB)).toEqual(Array(5).fill(true));
    expect(await seenBy(EVE)).toEqual(Array(5).fill(false));
  });

  test("is known again by apply, from its manifest or as it is shown, and is not scaled", async () => {
    const muster = await rig(1);
    const manifest = job("sweep", { eachRow: [{ a: "1" }, { a: "2" }], matrix: { n: "1..2" } });
    const [{ object }] = await muster.apply(manifest);
    const shown = JSON.parse(JSON.stringify(object));
    for (const again of [manifest, shown]) expect((await muster.apply(again))[0].result).toBe("unchanged");
    await expect(
      muster.apply(job("sweep", { eachRow: [{ a: "1" }, { a: "3" }], matrix: { n: "1..2" } })),
    ).rejects.toThrow("exists");
    await expect(muster.submitAll([shown])).rejects.toThrow("only counts the values of an earlier job");
    await expect(muster.submit("file", { eachLine: "/etc/hostname" })).rejects.toThrow("only muster submit and");
    await expect(muster.control.commands.scaleJob(ADA, "sweep", { replicas: 2 })).rejects.toThrow("gets its size from");
  });

  test.each([
    [{ matrix: { a: "1..1000000", b: "1..1000000" } }, "1000000000000 tasks are too many"],
    [{ matrix: { a: "0.1..0.5" } }, "is not a range"],
    [{ matrix: { a: "1,,2" } }, "has an empty value"],
    [{ matrix: { a: [] } }, "must not be empty"],
    [{ matrix: { "2x": "1" } }, "cannot name a parameter"],
    [{ matrix: { line: "1" }, eachLine: ["a"] }, 'two parameters are called "line"'],
    [{ matrix: { a: "1,2" }, gang: "hard" }, "must be none"],
    [{ matrix: { a: "1,2" }, replicas: 3 }, "leave replicas out"],
    [{ matrix: { a: "1,2" }, indexes: "1" }, "cannot be given beside"],
    [{ matrix: { a: "1,2" }, group: { party: "b" } }, 'is not for a job that names a "party"'],
    [{ matrix: { a: "1,2" }, interactive: true }, "is for a job of one task"],
    [{ eachRow: [{ a: "1" }, { b: "2" }] }, "eachRow[1]: must have the same names"],
    [{ eachRow: { columns: ["a"], rows: [["1", "2"]] } }, "one for each column"],
    [{ eachLine: ["x".repeat(9000)], matrix: { a: ["y".repeat(9000)] } }, "put long text in files"],
    [{ eachLine: ["x".repeat(9000)], group: echo("{line}".repeat(20)) }, "the command is too long"],
    [{ indexes: "0-1000000" }, "1000001 tasks are too many"],
  ])("is refused: %#", (fields, message) => {
    expect(() => validateManifest(job("sweep", fields))).toThrow(message);
  });
});

describe("an array of chosen indexes", () => {
  test("runs and retries just those", async () => {
    const muster = await rig(2);
    await muster.submit("sweep", { indexes: "2,5,2000000-2000001" });
    expect((await listed(muster)).lines).toEqual(["2 Bound", "5 Bound", "2000000 Scheduling", "2000001 Scheduling"]);
    await muster.finish("sweep", FAILS, [5]);
    await muster.finish("sweep");
    await muster.finish("sweep");
    await muster.act("retry", "sweep");
    expect(indexes(muster)).toEqual([5]);
  });

  test.each(["before", "after"])("is adopted whole by a restore from %s its submission", async (when) => {
    const muster = await rig(2);
    await muster.submit("filler", { cpu: 2 });
    const early = await muster.backup();
    await muster.submit("sweep", { indexes: "2,9" });
    const late = await muster.backup();
    await muster.finish("filler");
    await (when === "before" ? early : late)();
    expect([indexes(muster), (await muster.status("j2")).tasks]).toEqual([[2, 9], { Bound: 2 }]);
  });
});

describe("cancelling tasks", () => {
  test("stops those that run, skips those that wait, and leaves both to a retry and not to retries", async () => {
    const muster = await rig(2);
    await muster.submit("sweep", { matrix: { n: "0..5" }, retries: 3 });
    await cancel(muster, "main-1,3-4");
    await muster.restart();
    await muster.clock.advance(60_000);
    expect((await listed(muster)).lines).toEqual([
      "0 0 Bound",
      "1 1 Killed",
      "2 2 Bound",
      "3 3 Killed",
      "4 4 Killed",
      "5 5 Scheduling",
    ]);
    await muster.finish("sweep");
    await muster.finish("sweep");
    expect(await muster.status("sweep")).toMatchObject({
      state: "Failed",
      reason: "Cancelled",
      tasks: { Completed: 3, Killed: 3 },
    });
    await muster.act("retry", "sweep");
    await muster.finish("sweep", { exitCode: 0 }, [1]);
    expect(indexes(muster)).toEqual([3, 4]);
  });

  test("makes no record for a huge range, and counts a repeat once", async () => {
    const muster = await rig(1);
    await muster.submit("sweep", { replicas: 1_000_000, gang: "none" });
    await cancel(muster, "1-999998");
    await cancel(muster, "5-9");
    await muster.finish("sweep");
    expect([indexes(muster), (await muster.status("sweep")).tasks]).toEqual([
      [999_999],
      { Completed: 1, Bound: 1, Killed: 999_998 },
    ]);
    expect(await muster.database.selectFrom("tasks").select("id").execute()).toHaveLength(2);
  });

  test("reaches a task that is backing off, and counts towards maxFailures", async () => {
    const muster = await rig(1);
    await muster.submit("sweep", { replicas: 3, gang: "none", retries: 1, maxFailures: 1 });
    await muster.finish("sweep", FAILS);
    await cancel(muster, "0,2");
    await muster.finish("sweep");
    expect(await muster.status("sweep")).toMatchObject({ state: "Failed", tasks: { Completed: 1, Killed: 2 } });
  });

  test("ends a job of which nothing is left, and refuses a gang and tasks that do not exist", async () => {
    const muster = await rig(1);
    await muster.submitAll([job("gang"), job("sweep", { indexes: "1-3", after: ["gang"] })]);
    await expect(muster.control.commands.cancelTasks(ADA, "gang", "0")).rejects.toThrow("is a gang");
    await expect(cancel(muster, "1,7")).rejects.toThrow('no task "7", only main-1 to main-3');
    await cancel(muster, "0-100");
    expect(await muster.status("sweep")).toMatchObject({ state: "Killed", tasks: { Killed: 3 } });
  });
});
