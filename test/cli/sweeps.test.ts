import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { installation } from "../harness/muster.ts";
import { manifest, reaches, shell, until } from "./jobs.ts";

const sorted = (text: string) => text.split("\n").sort();

test("a matrix runs, shows its parameters, and is retried with more memory where it failed", async () => {
  const muster = installation();
  const script = `echo {lr} $seed | awk '{print $1 "/" $2}'; test {lr}$seed != -0.52 -o -e mended`;
  const id = await muster.ok(shell(script, "-d", "--matrix=lr=0.10,-0.5", "--matrix=seed=1..2"));
  expect((await muster.run(["wait", id])).code).toBe(1);
  expect(sorted(await muster.ok(["logs", id]))).toEqual(["-0.5/1", "-0.5/2", "0.10/1", "0.10/2"]);
  expect(await muster.ok(["logs", id, "--state=failed"])).toBe("[main-3 lr=-0.5,seed=2] -0.5/2");
  expect(await muster.ok(["get", "tasks", "--job", id])).toMatch(/PARAMETERS.*\n.* main-0 .* lr=0.10,seed=1 /);

  muster.write("mended", "");
  const again = await muster.ok(["retry", id, "--memory=64Mi"]);
  expect((await muster.json(["wait", again])).spec.groups[0].resources.memory).toBe("64Mi");
  const rows = parse(await muster.ok(["get", "tasks", "--job", again, "-o", "csv"]), { columns: true });
  expect(rows.map(({ job, index, lr, seed, state }) => [job, index, lr, seed, state])).toEqual([
    [id, "0", "0.10", "1", "Completed"],
    [id, "1", "0.10", "2", "Completed"],
    [id, "2", "-0.5", "1", "Completed"],
    [again, "3", "-0.5", "2", "Completed"],
  ]);
});

test("a manifest's values stay text, and its files are found beside it", async () => {
  const muster = installation();
  muster.write("study/runs.csv", "\uFEFFmy note;state\r\n=1+1;a b\r\n");
  const spec = "eachRow: runs.csv\n  matrix: {v: [0.10, 1e-3, 007, no, true]}";
  muster.write("study/job.yaml", manifest("study", '[echo, "{v}", "{my note}"]', spec));
  await muster.ok(["submit", "--wait", "study/job.yaml"]);
  expect(sorted(await muster.ok(["logs", "study"]))).toEqual(
    ["0.10", "007", "1e-3", "no", "true"].map((v) => `${v} =1+1`),
  );
  expect(await muster.ok(["apply", "study/job.yaml"])).toContain("unchanged");
  const [first] = parse(await muster.ok(["get", "tasks", "--job=study", "-o", "csv"]), { columns: true });
  expect(first).toMatchObject({ "my note": "'=1+1", "{state}": "a b", state: "Completed", exit_code: "0" });
});

test("lines come from standard input with no shell between, and --array takes indexes", async () => {
  const muster = installation();
  const run = ["run", "--cpu=0.01", "--each-line=-", "--", "printf", "<%s>\\n", "{line}"];
  expect(sorted(await muster.ok(run, { input: "a b\r\n$(x); {line}\n" }))).toEqual(["<$(x); {line}>", "<a b>"]);
  expect(sorted(await muster.ok(shell("echo $MUSTER_INDEX", "--array=2,5-6", "--name=some")))).toEqual(["2", "5", "6"]);
  expect(await muster.ok(["logs", "some", "--task=main-6"])).toBe("6");
});

test("wrong flags are named, and make no job", async () => {
  const muster = installation();
  const cases = [
    [["--matrix=a=1..100000", "--matrix=b=1..100000"], "--matrix: 10000000000 tasks are too many"],
    [["--matrix=lr="], "--matrix: has an empty value"],
    [["--array=8-1"], "--array: the range 8-1 runs backwards"],
    [["--each-row=none.csv"], "none.csv: cannot be read"],
    [["--matrix=a=1", "-n", "2"], "cannot be used with"],
  ] as const;
  for (const [flags, message] of cases) expect((await muster.run(shell("true", ...flags))).stderr).toContain(message);
  const { stderr } = await muster.run(shell("true", "--matrix=a=1..2000000"));
  expect(stderr.trim()).toBe("--matrix: 2000000 tasks are too many; an array has at most 1000000");
  expect((await muster.json(["get", "jobs"])).items).toEqual([]);
});

test("a sweep is held, changed, partly cancelled and released, across a crash of the server", async () => {
  const muster = installation();
  const flags = ["-d", "--name=sweep", "-l", "study=7", "--parallelism=1", "--retries=2", "--matrix=n=0..4"];
  const id = await muster.ok(shell(`echo ran {n}; ${until("go")}`, ...flags));
  await reaches(muster, id, "Running");
  expect(await muster.ok(["hold", "-l", "study=7"])).toContain("and held");
  await muster.ok(["update", "sweep", "--parallelism=5", "--cpu=0.02"]);
  await muster.ok(["cancel", "sweep", "--task=2-3"]);
  await muster.restart();
  await expect.poll(() => muster.ok(["get", "jobs"])).toContain("Held");
  const { items } = await muster.json(["get", "tasks", "--job=sweep"]);
  expect(items.map(({ status }) => status.state)).toEqual(["Bound", "Scheduling", "Killed", "Killed", "Scheduling"]);
  expect((await muster.run(["update", "sweep", "--memory=lots"])).stderr).toContain("--memory: ");
  await muster.ok(["release", "-l", "study=7"]);
  await expect.poll(async () => (await muster.json(["get", "queue", "default"])).status.used.cpu).toBe("0.05");

  muster.write("go", "");
  expect(await muster.run(["wait", "-l", "study=7"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("2 of 5"),
  });
  await muster.ok(["apply", muster.write("queue.yaml", "kind: Queue\nmetadata: {name: other}")]);
  await muster.ok(["retry", "sweep", "--queue=other"]);
  expect(await muster.json(["wait", "-l", "study=7"])).toMatchObject({ items: [{ spec: { queue: "other" } }] });
  expect(sorted(await muster.ok(["logs", "sweep"]))).toEqual([0, 1, 2, 3, 4].map((n) => `ran ${n}`));
});

test("delete takes the filters of get jobs, and leaves a job that runs unless it is forced", async () => {
  const muster = installation();
  await muster.ok(shell("true", "--name=done", "-l", "study=7"));
  await muster.ok(shell("true", "--name=other"));
  await reaches(muster, await muster.ok(shell(until("never"), "-d", "--name=busy", "-l", "study=7")), "Running");
  const names = async () => (await muster.json(["get", "jobs"])).items.map(({ metadata }) => metadata.name);
  expect((await muster.run(["delete", "jobs"])).code).toBe(2);
  expect((await muster.run(["delete", "jobs", "-l", "study=7"])).code).toBe(1);
  expect(await names()).toEqual(["busy", "other"]);
  await muster.ok(["delete", "jobs", "--state=active", "--force"]);
  await expect.poll(names).toEqual(["other"]);
});
