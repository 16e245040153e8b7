// A researcher's day, from a folder to results. It is the same on `local` from another machine, and on a real kubelet.
import { randomBytes } from "node:crypto";
import { chmodSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { freePort } from "../harness/kube/ports.ts";
import type { Installation } from "../harness/muster.ts";
import { contentsOf, writeAll } from "./folders.ts";

export interface Desk {
  /** The researcher's own machine. */
  readonly user: Installation;
  readonly server: Installation;
  /** Starts the server again at the same address, once it has been killed. */
  restart(): Promise<void>;
  /** The flags of `run` that put a job on the cluster under test. */
  readonly flags: string[];
  /** Shell code that serves the working directory over HTTP. */
  serve(port: number): string;
  /** Lets a task go on that waits in `until [ -e go ]`, without the server's help. */
  nudge(job: string): Promise<void>;
  /** Whether no program of the job runs any more. */
  hasExited(job: string): Promise<boolean>;
}

const WAIT = "until [ -e go ]; do sleep 0.1; done";
const SLOW = { interval: 300, timeout: 100_000 };

export function dayCases(open: () => Promise<Desk>) {
  const openDesk = async () => {
    const desk = await open();
    const { user, flags } = desk;
    const run = (script: string, ...more: string[]) => [
      "run",
      "--cpu=0.05",
      ...flags,
      ...more,
      "--",
      "sh",
      "-c",
      script,
    ];
    const fetched = async (source: string, ...more: string[]) => {
      const folder = join(user.dir, "..", `fetched-${randomBytes(4).toString("hex")}`);
      await user.ok(["cp", source, folder, ...more]);
      return contentsOf(folder);
    };
    const prints = (job: string, text: string) => expect.poll(() => user.ok(["logs", job]), SLOW).toContain(text);
    return { ...desk, run, fetched, prints };
  };

  test("a sweep runs the folder as it was submitted, a retry runs what failed, and cp fetches the results", async () => {
    const { user, flags, server } = await openDesk();
    const train = `#!/bin/sh
      mkdir results; echo "$2 $4 $(cat settings/model.txt), $(ls -A | xargs)" > results/score.txt
      [ "$2 $4" != "0.01 2" ] || { echo waiting; ${WAIT}; . ./go; }`;
    writeAll(user, { "train.sh": train, "settings/model.txt": "small" });
    writeAll(user, { ".gitignore": ".env\n", ".env": "secret", ".git/HEAD": "ref" });
    chmodSync(join(user.dir, "train.sh"), 0o755);
    const client = await server.client();
    await client.apply([{ kind: "Queue", metadata: { name: "later" }, spec: { maxRunningJobs: 0 } }]);
    const terms = "run -d --cpu 0.05 --queue later --gpu 1 --files . --outputs results".split(" ");
    const sweep = "--matrix lr=0.1,0.01 --matrix seed=1..2 -- ./train.sh --lr {lr} --seed {seed}".split(" ");
    const id = await user.ok([...terms, ...flags, ...sweep]);
    user.write("settings/model.txt", "edited");
    expect(await user.ok(["get", "tasks", "--job", id])).toMatch(/main-3 .*lr=0\.01.*seed=2/);
    await user.ok(["update", id, "--queue", "default"]);

    const end = async (job: string, code: number) => {
      await expect.poll(() => user.ok(["logs", job]), SLOW).toContain("waiting");
      user.write("go", `exit ${code}`);
      await user.ok(["cp", "go", `${job}:`, "--task", "main-3"]);
      return (await user.run(["wait", job])).code;
    };
    expect(await end(id, 3)).toBe(1);
    const retry = await user.ok(["retry", id, "--memory", "64Mi"]);
    expect(await end(retry, 0)).toBe(0);
    const ran = (await client.list("tasks", { job: retry })).items.filter(({ metadata }) => metadata.job === retry);
    expect(ran.map(({ metadata }) => metadata.name)).toEqual(["main-3"]);

    const { stderr } = await user.run(["cp", `${retry}:results`, "./out"]);
    expect(stderr).toMatch(/^copied 4 files \(\d+ bytes\) of 4 of 4 tasks to out\n/);
    const rest = "small, .gitignore results settings train.sh\n";
    expect(contentsOf(join(user.dir, "out"))).toEqual({
      "main-0/score.txt": `0.1 1 ${rest}`,
      "main-1/score.txt": `0.1 2 ${rest}`,
      "main-2/score.txt": `0.01 1 ${rest}`,
      "main-3/score.txt": `0.01 2 ${rest}`,
    });
  });

  test("files arrive and come back whole, whatever their names, sizes and modes, and feed a later job", async () => {
    const { user, run, fetched } = await openDesk();
    const long = `${"deep-folder/".repeat(25)}${"n".repeat(200)}`;
    const names = ["with space.txt", "-rf", "naïve 🙂.txt", "new\nline", "$(id)", long];
    const large = randomBytes(17 * 2 ** 20);
    writeAll(user, { ...Object.fromEntries(names.map((name) => [`data/${name}`, name])), "data/empty": "", large });
    user.write(".musterignore", "!data/\n!large");
    chmodSync(join(user.dir, "large"), 0o700);
    symlinkSync(join(user.dir, "data/-rf"), join(user.dir, "data/link"));
    const script =
      "ln data/empty data/twin; echo 1 > data/empty; echo own > private; chmod 600 private; mkfifo data/pipe";
    const outputs = ["data", "large", "private"].flatMap((path) => ["--outputs", path]);
    const first = await user.ok(run(script, "-d", "--name=first", "--files=.", ...outputs));
    const inputs = ["--input=first:large:in/large", "--input=first"];
    await user.ok(
      run("cmp large in/large && cat data/link private > both", "--name=second", "--outputs=both", ...inputs),
    );

    const texts = Object.fromEntries(names.map((name) => [name, name]));
    expect(await fetched(`${first}:data`)).toEqual({ ...texts, empty: "1\n", twin: "1\n", link: "-> -rf" });
    expect(await fetched("second:")).toEqual({ both: "-rfown\n" });
    await user.ok(["cp", "first:large", "back"]);
    expect(readFileSync(join(user.dir, "back")).equals(large)).toBe(true);
    expect(statSync(join(user.dir, "back")).mode & 0o777).toBe(0o700);
  });

  test("a link among the outputs keeps its file, wherever that is, and one that cannot is named", async () => {
    const { user, run, fetched } = await openDesk();
    const script = `mkdir out logs scratch; echo model > scratch/9.pt; echo log > logs/a; cd out; mkdir run-1; echo 1 > run-1/n
      ln -s ../scratch/9.pt best; ln -s $PWD/run-1/n whole; ln -s run-1 latest; ln -s ../logs/a log; ln -s ../scratch all`;
    const { stderr } = await user.run(run(script, "--name=job", "--outputs=out", "--outputs=logs"));
    expect(stderr).toContain('the link "out/all" leads out of the outputs, to "../scratch"\n');
    const files = { best: "model\n", whole: "1\n", "run-1/n": "1\n", log: "log\n" };
    expect(await fetched("job:out")).toEqual({ ...files, latest: "-> run-1" });
    expect(await user.ok(["cp", "job:out/latest/n", "-"])).toBe("1");
  });

  test("outputs are saved when a task fails, is cancelled or is out of time, and a missing one is named", async () => {
    const { user, run, fetched, prints } = await openDesk();
    const stoppable = "trap 'echo saved > out; exit 0' TERM; echo ready; while :; do sleep 1 & wait; done";
    const stubborn = "trap '' TERM; echo partial > out; while :; do sleep 1; done";
    const ids = await Promise.all([
      user.ok(run("echo crashed > out; exit 7", "-d", "--outputs=out", "--outputs=model.pt")),
      user.ok(run(stoppable, "-d", "--outputs=out")),
      user.ok(run(stubborn, "-d", "--outputs=out", "--time-limit=2s", "--grace-period=1s")),
    ]);
    await prints(ids[1], "ready");
    await user.ok(["cancel", ids[1]]);
    const { items } = JSON.parse((await user.run(["wait", "-o", "json", ...ids])).stdout);
    expect(items.map(({ status }) => status)).toMatchObject([
      { state: "Failed", exitCode: 7 },
      { state: "Killed" },
      { state: "Failed", reason: "TimeLimit" },
    ]);
    const outs = await Promise.all(ids.map((id) => fetched(`${id}:`)));
    expect(outs).toEqual([{ out: "crashed\n" }, { out: "saved\n" }, { out: "partial\n" }]);
    expect(await user.ok(["get", "tasks", "--job", ids[0]])).toContain(
      'exited with code 7; its output "model.pt" is missing',
    );
    expect(await user.run(run("true", "--outputs=reslts"))).toMatchObject({
      stderr: expect.stringContaining('main-0: its output "reslts" is missing'),
    });
  });

  test("a task that ends while the server is dead has its outputs saved by the next", async () => {
    const { user, server, restart, run, fetched, prints, nudge, hasExited } = await openDesk();
    const id = await user.ok(run(`echo ready; ${WAIT}; echo late > out`, "-d", "--outputs=out"));
    await prints(id, "ready");
    await server.kill();
    await nudge(id);
    await expect.poll(() => hasExited(id), SLOW).toBe(true);
    await restart();
    await user.ok(["wait", id]);
    expect(await fetched(`${id}:`)).toEqual({ out: "late\n" });
  });

  test("cp and port-forward reach a running task", async () => {
    const { user, run, fetched, prints, serve } = await openDesk();
    const port = await freePort();
    const id = await user.ok(
      run(`mkdir logs; echo 1 > logs/a; ${serve(port)} & echo ready; ${WAIT}`, "-d", "--outputs=logs"),
    );
    await prints(id, "ready");
    expect(await fetched(`${id}:logs`)).toEqual({ a: "1\n" });
    const page = randomBytes(3 * 2 ** 20).toString("hex");
    writeAll(user, { "site/page": page, note: "hello" });
    await user.ok(["cp", "site", `${id}:www`]);
    await user.ok(["cp", "note", `${id}:logs`]);
    await user.ok(["cp", "note", `${id}:logs/renamed`]);
    expect(await user.run(["cp", `${id}:nothing`, "x"])).toMatchObject({ code: 1, stderr: 'there is no "nothing"\n' });

    const forward = user.spawn(["port-forward", id, `0:${port}`, `0:${await freePort()}`]);
    await expect.poll(() => forward.stdout.match(/http:\S+/g)).toHaveLength(2);
    const [url, closed] = forward.stdout.match(/http:\S+/g);
    const isServed = async () => (await (await fetch(`${url}/www/page`).catch(() => undefined))?.text()) === page;
    await expect.poll(isServed, SLOW).toBe(true);
    expect(await Promise.all([isServed(), isServed(), isServed()])).toEqual([true, true, true]);
    await expect(fetch(closed)).rejects.toThrow();
    await expect.poll(() => forward.stderr).toContain("nothing listens on port");

    await user.ok(["cp", "note", `${id}:go`]);
    expect(await forward.result).toMatchObject({ code: 0, stderr: expect.stringContaining("is Completed") });
    expect(await fetched(`${id}:logs`)).toEqual({ a: "1\n", note: "hello", renamed: "hello" });
    const events = await user.ok(["get", "events", "--job", id]);
    expect(events.match(new RegExp(`connected to port ${port}`, "g"))).toHaveLength(1);
  });
}
