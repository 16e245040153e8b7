import { readdirSync, readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { describeUnless } from "../harness/kube/suites.ts";
import { installation } from "../harness/muster.ts";
import { whyNoPostgres } from "../harness/postgres.ts";
import { replica, sharedPostgres } from "../harness/replicas.ts";

const pair = (at: number) =>
  ["a", "b"].map((half) => ({
    metadata: { name: `${half}${at}` },
    spec: { queue: "held", groups: [{ command: ["true"], env: { PADDING: "x".repeat(2000) } }] },
  }));

async function namesIn(client) {
  const names = [];
  for await (const { metadata } of client.all("jobs", { queue: "held" })) names.push(metadata.name);
  return names.sort();
}

describeUnless(whyNoPostgres(), "a backup", () => {
  const postgres = sharedPostgres();

  test("that is made under load has whole commits, and moves an installation to PostgreSQL and back", async () => {
    const old = installation();
    const client = await old.client();
    await client.apply([{ kind: "Queue", metadata: { name: "held" }, spec: { maxRunningJobs: 0 } }]);
    await old.ok(["run", "--name", "done", "--", "true"]);
    await client.submit(Array.from({ length: 400 }, (_, at) => pair(at)).flat());
    const backup = old.spawn(["backup", "one.db"]);
    for (let at = 400; backup.child.exitCode === null; at++) await client.submit(pair(at));
    expect(await backup.result).toMatchObject({ code: 0 });
    const file = `${old.dir}/one.db`;
    const bytes = readFileSync(file);
    expect([readdirSync(old.dir), statSync(file).mode & 0o777]).toEqual([["one.db"], 0o600]);

    const url = await postgres().create();
    await installation().ok(["restore", file, "--database", url]);
    expect([readdirSync(old.dir), readFileSync(file).equals(bytes)]).toEqual([["one.db"], true]);
    const [leader, follower] = [await replica(url), await replica(url)];
    const names = await namesIn(leader.client);
    expect(names.length).toBeGreaterThanOrEqual(800);
    const halves = (half: string) => names.filter((name) => name[0] === half).map((name) => name.slice(1));
    expect(halves("a")).toEqual(halves("b"));

    await follower.muster.ok(["backup", "two.db"]);
    const fresh = installation();
    await fresh.ok(["restore", `${follower.muster.dir}/two.db`]);
    const restored = await fresh.client();
    expect(await namesIn(restored)).toEqual(names);
    expect(await restored.get("jobs", "done")).toEqual(await client.get("jobs", "done"));
    expect(await fresh.ok(["run", "--", "echo", "again"])).toBe("again");
  });

  test("moves a home to PostgreSQL only if it is the last word, and the old database is not used again", async () => {
    const muster = installation();
    const flags = ["--database", await postgres().create()];
    const runAndStop = async () => {
      await muster.ok(["run", "true"]);
      await muster.ok(["stop"]);
    };
    await runAndStop();
    await muster.ok(["backup", "--offline", "stale.db"]);
    await runAndStop();
    expect((await muster.run(["restore", "--move", "stale.db", ...flags])).stderr).toContain("since this backup");
    await muster.ok(["backup", "--offline", "last.db"]);
    await muster.ok(["restore", "--move", "last.db", ...flags]);
    for (const command of [
      ["get", "jobs"],
      ["backup", "--offline", "next.db"],
    ])
      expect((await muster.run(command)).stderr).toContain("is on PostgreSQL");
    await muster.ok(["backup", "--offline", "next.db", ...flags]);
  });

  test("replaces nothing by accident, and a file that is not whole is refused", async () => {
    const [muster, other] = [installation(), installation()];
    await muster.ok(["backup", "one.db"]);
    const file = `${muster.dir}/one.db`;
    const refusal = async (who, ...args: string[]) => (await who.run(args)).stderr;
    expect(await refusal(muster, "backup", "one.db")).toContain("--force");
    expect(await refusal(muster, "backup", "no/such/folder.db")).toContain("cannot write no/such/folder.db");
    expect(await refusal(muster, "restore", file)).toContain("another server");
    await muster.ok(["stop"]);
    expect(await refusal(muster, "restore", file)).toContain("restore into a new one");

    expect(await refusal(other, "restore", "absent.db")).toContain("no such file");
    expect(await refusal(other, "restore", other.write("text.db", "hello ".repeat(100)))).toContain("not a database");
    expect(await refusal(other, "restore", other.write("empty.db", ""))).toContain("not a database");
    expect(await refusal(other, "restore", other.write("cut.db", readFileSync(file).subarray(0, -5000)))).toMatch(
      /malformed|damaged/,
    );
    await other.ok(["restore", file]);
  });
});
