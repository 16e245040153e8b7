import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { shell } from "../cli/jobs.ts";
import { installation } from "../harness/muster.ts";
import { killCases } from "./crash-cases.ts";
import { dayCases } from "./day-cases.ts";
import { contentsOf, writeAll } from "./folders.ts";
import { teamServer } from "./team-server.ts";

const SERVE = `require("http").createServer(({ url }, answer) => require("fs").readFile("." + url, (_, data) => answer.end(data)))`;

describe("on local, from another machine", () => {
  const open = async () => {
    const team = await teamServer();
    const work = join(team.server.home.clusters, "local/work");
    return {
      ...team,
      flags: ["--cluster=local"],
      serve: (port) => `${process.execPath} -e '${SERVE}.listen(${port}, "127.0.0.1")'`,
      nudge: async (job) => writeFileSync(join(work, `${job}-main-0-1/files/go`), ""),
      hasExited: async (job) => existsSync(join(work, `${job}-main-0-1/files/out`)),
    };
  };
  dayCases(open);
  killCases(open);
});

describe("on the server's own machine", () => {
  test("a job with only outputs runs in the caller's folder, unless it is an array, and leaves nothing behind", async () => {
    const muster = installation();
    muster.write("input.txt", "here");
    expect(await muster.run(shell("cp input.txt copy", "--name=one", "--outputs=copy"))).toMatchObject({
      code: 0,
      stderr: "",
    });
    await muster.ok(["cp", "one:copy", "fetched"]);
    const { stderr } = await muster.run(
      shell("test ! -e input.txt && echo {n} > r{n}", "--name=many", "--matrix=n=5,6", "--outputs=r{n}"),
    );
    expect(stderr).toBe('warning: the task will not have your "input.txt"; add --files . to send this folder\n');
    await muster.ok(["cp", "many:", "all"]);
    const copies = { "input.txt": "here", copy: "here", fetched: "here" };
    expect(contentsOf(muster.dir)).toEqual({ ...copies, "all/main-0/r5": "5\n", "all/main-1/r6": "6\n" });
    await expect.poll(() => readdirSync(join(muster.home.clusters, "local/work"))).toEqual([]);
  });

  test("a gang's outputs are one folder, in which no rank's file hides another's", async () => {
    const muster = installation();
    muster.write(
      "code/train.sh",
      "mkdir out; echo same > out/config; echo $RANK > out/log; echo $RANK > out/shard-$RANK",
    );
    await muster.ok([
      "run",
      "-n2",
      "--cpu=0.01",
      "--name=gang",
      "--files=code",
      "--outputs=out",
      "--",
      "sh",
      "train.sh",
    ]);
    await muster.ok(["cp", "gang:out", "."]);
    const shards = { "shard-0": "0\n", "shard-1": "1\n" };
    expect(contentsOf(join(muster.dir, "out"))).toEqual({
      config: "same\n",
      log: "0\n",
      "log.main-1": "1\n",
      ...shards,
    });
    await muster.ok(["cp", "gang:out/log", "second", "--task=main-1"]);
    await muster.ok(["cp", "--snapshot", "gang:", "submitted"]);
    expect(contentsOf(muster.dir)).toMatchObject({
      second: "1\n",
      "submitted/train.sh": expect.stringContaining("mkdir out"),
    });
  });

  test("a manifest's folder is beside the manifest, and a pipeline's inputs follow a retry", async () => {
    const muster = installation();
    const job = (name: string, script: string, spec: object) => ({
      kind: "Job",
      metadata: { name },
      spec: { ...spec, groups: [{ command: ["sh", "-c", script], resources: { cpu: 0.01 } }] },
    });
    const parts = { files: "code", outputs: ["part"], matrix: { n: [1, 2] } };
    const items = [
      job("parts", `echo {n}$(cat unit) > part; [ {n} = 1 ] || [ -e ${muster.dir}/mended ]`, parts),
      job("sum", "cat in/*/part > sum", { inputs: [{ job: "parts", path: "part", to: "in" }], outputs: ["sum"] }),
    ];
    writeAll(muster, {
      "project/code/unit": "kg",
      "project/jobs.yaml": items.map((each) => JSON.stringify(each)).join("\n---\n"),
    });
    expect(await muster.ok(["submit", "--dry-run", "project/jobs.yaml"])).toContain("parts");
    expect((await (await muster.client()).files.storage()).used).toBe(0);
    await muster.ok(["apply", "project/jobs.yaml"]);
    expect((await muster.ok(["apply", "project/jobs.yaml"])).match(/unchanged/g)).toHaveLength(2);
    expect((await muster.run(["wait", "sum"])).stderr).toContain("was skipped");
    muster.write("mended", "");
    await muster.ok(["retry", "parts"]);
    await muster.ok(["wait", "sum"]);
    await muster.ok(["cp", "sum:sum", "."]);
    expect(contentsOf(muster.dir).sum).toBe("1kg\n2kg\n");
  });

  test("an input that was never written fails the job before it starts, and one that cannot be is refused", async () => {
    const muster = installation();
    await muster.ok(shell("mkdir out; touch out/model.pt", "--name=made", "--outputs=out"));
    await muster.ok(shell("true", "--name=plain"));
    const taking = async (input: string) => (await muster.run(shell("echo ran", `--input=${input}`))).stderr;
    expect(await taking("made:out/modle.pt")).toContain(
      'there is no "out/modle.pt" among the outputs; did you mean "out/model.pt"?',
    );
    expect(await taking("made:other")).toBe('--input: job made has no output "other", only "out"\n');
    expect(await taking("plain")).toContain("job plain has no outputs");
    expect(await taking("made:out:../up")).toContain('has "..", which may lead out of its folder');
  });

  test("run names the files that the task will not have, and the way to send them", async () => {
    const muster = installation();
    writeAll(muster, { ".gitignore": "*.csv", "train.py": "", "data.csv": "", "src/main.py": "", "results/old": "" });
    const warnings = async (flags: string[], ...args: string[]) =>
      (await muster.run(["run", "-d", ...flags, "--", "true", ...args])).stderr;
    expect(await warnings([], "train.py")).toBe("");
    expect(await warnings(["--files=.", "--outputs=results"], "train.py", "results", "nothing.py")).toBe("");
    expect(await warnings(["--files=."], "--data=data.csv")).toContain(
      'not have your "data.csv"; --files leaves out what .gitignore',
    );
    expect(await warnings(["--files=src"], "train.py")).toContain('not have your "train.py"; --files sends only "src"');
    expect(await warnings(["--files=src"], "src/main.py")).toContain("it runs in a copy of the --files folder");
    const { stderr } = await muster.run(["run", "--image=python:3.13", "--", "python", "train.py"]);
    expect(stderr).toContain('the task will not have your "train.py"; add --files . to send this folder');
  });
});
