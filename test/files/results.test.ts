// What comes back must be what the tasks wrote, and must go where it was asked for.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shell } from "../cli/jobs.ts";
import { installation } from "../harness/muster.ts";
import { contentsOf, writeAll } from "./folders.ts";

test("results of an earlier run in the folder never pass for a task's own", async () => {
  const muster = installation();
  writeAll(muster, { "results/old": "old", "results/plots/.gitkeep": "", "a.json": "old", "settings.json": "kept" });
  const outputs = ["--outputs=results/", "--outputs={name}.json"];
  const script = "[ {name} = a ] && exit 1; cp settings.json results/plots/new";
  const { stderr } = await muster.run(shell(script, "--name=job", "--files=.", "--matrix=name=a,b", ...outputs));
  expect(stderr).toContain('what you have at "a.json" and "results" is not sent');
  await muster.ok(["cp", "job:", "../got"]);
  expect(contentsOf(join(muster.dir, "../got"))).toEqual({ "main-1/results/plots/new": "kept" });

  muster.write(".musterignore", "!results/");
  expect(await muster.ok(shell("cat results/old", "--files=.", "--outputs=results"))).toBe("old");
});

test("an input takes the place of the snapshot's folder", async () => {
  const muster = installation();
  await muster.ok(shell("mkdir -p data/clean; touch data/clean/new", "--name=job", "--outputs=data/clean"));
  writeAll(muster, { "code/data/clean/stale": "", "code/data/raw": "" });
  for (const input of ["job", "job:data/clean"]) {
    const found = await muster.ok(shell("find . -type f | sort", "--files=code", `--input=${input}`));
    expect(found).toBe("./data/clean/new\n./data/raw");
  }
});

test("cp prints a file, and writes into a pipe or through a link that it is given", async () => {
  const muster = installation();
  await muster.ok(shell("mkdir out; echo result > out/a", "--name=job", "--outputs=out"));
  expect(await muster.run(["cp", "job:out/a", "-"])).toEqual({ code: 0, stdout: "result\n", stderr: "" });
  expect((await muster.run(["cp", "job:out", "-"])).stderr).toContain('"-" takes one file, and "out" is no file');

  execFileSync("mkfifo", [join(muster.dir, "pipe")]);
  const reader = muster.spawnProgram("cat", ["pipe"]);
  await muster.ok(["cp", "job:out/a", "pipe"]);
  expect([(await reader.result).stdout, lstatSync(join(muster.dir, "pipe")).isFIFO()]).toEqual(["result\n", true]);

  muster.write("linked/real", "old");
  symlinkSync("real", join(muster.dir, "linked/link"));
  expect((await muster.run(["cp", "job:out/b", "linked/link"])).code).toBe(1);
  expect(contentsOf(join(muster.dir, "linked")).real).toBe("old");
  await muster.ok(["cp", "job:out/a", "linked/link"]);
  expect(contentsOf(join(muster.dir, "linked"))).toEqual({ real: "result\n", link: "-> real" });
});

test("cp gives each rank's file a name, and says which attempt has what the last one lacks", async () => {
  const muster = installation();
  await muster.ok(shell("mkdir out; echo $RANK > out/m", "-n2", "--name=gang", "--files=.", "--outputs=out"));
  await muster.ok(["cp", "gang:out/m", "got/model"]);
  await muster.ok(["cp", "gang:out/m", "got/second", "--task=1"]);
  expect(contentsOf(join(muster.dir, "got"))).toEqual({ model: "0\n", "model.main-1": "1\n", second: "1\n" });

  const script = `mkdir ${muster.dir}/once && echo early > checkpoint; exit 1`;
  await muster.run(shell(script, "--name=crash", "--retries=1", "--files=.", "--outputs=checkpoint"));
  await muster.run(["wait", await muster.ok(["retry", "crash"])]);
  const [, first] = /it is a retry, and job (\w+)/.exec((await muster.run(["cp", "crash:", "."])).stderr) ?? [];
  const { stderr } = await muster.run(["cp", `${first}:checkpoint`, "."]);
  const [, advice] = /only another attempt saved "checkpoint"; see: muster (.*)/.exec(stderr) ?? [];
  await muster.ok(advice?.split(" ") ?? expect.fail(stderr));
  expect(contentsOf(muster.dir).checkpoint).toBe("early\n");
});

test("cp that is interrupted leaves no part of a file", async () => {
  const muster = installation();
  const id = await muster.ok(shell("truncate -s 100G large; echo ready; sleep 600", "-d", "--files=."));
  await expect.poll(() => muster.ok(["logs", id])).toBe("ready");
  const copy = muster.spawn(["cp", `${id}:large`, "."]);
  await expect.poll(() => readdirSync(muster.dir), { interval: 5 }).toHaveLength(1);
  copy.child.kill("SIGINT");
  expect([(await copy.result).code, readdirSync(muster.dir)]).toEqual([130, []]);
});

test("what would go wrong only after the run is said before it", async () => {
  const muster = installation();
  writeAll(muster, { ".gitignore": "*.csv", "a.csv": "" });
  const said = async (script: string, ...flags: string[]) => (await muster.run(shell(script, "-d", ...flags))).stderr;
  expect(await said("touch ran", "--outputs=*.pt")).toContain("takes no pattern");
  expect(await said("touch ran", "--matrix=f=a,../b", "--outputs=out/{f}")).toContain('"out/../b" has ".."');
  expect(existsSync(join(muster.dir, "ran"))).toBe(false);
  expect(await said("true", "--files=.", `--outputs=${muster.dir}/out`)).toContain("not in the task's copy");
  expect(await said("cat {f}.csv", "--files=.", "--matrix=f=a")).toContain('will not have your "a.csv"');
  expect(await said("echo {LR} {sed} {sead} {print}", "--matrix=lr=1", "--matrix=seed=1")).toBe(
    'warning: "{LR}" is no parameter, and stays as it is; did you mean {lr}?\n' +
      'warning: "{sead}" is no parameter, and stays as it is; did you mean {seed}?\n',
  );
  await muster.ok(shell("touch out", "--name=made", "--outputs=out", "--outputs=log-{n}", "--matrix=n=1"));
  expect(await said("true", "--matrix=n=1", "--input=made:main-{n}/out")).toContain('has no output "main-{n}/out"');
  expect(await said("true", "--matrix=n=1", "--input=made:log-1", "--input=made:out/{n}")).toBe("");
});
