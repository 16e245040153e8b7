import { afterAll, expect, test } from "vitest";
import { Installation } from "../harness/muster.ts";
import { manifest } from "./jobs.ts";

const muster = new Installation();
afterAll(() => muster.cleanup());

test("submit prints an id for each job, from files and standard input", async () => {
  muster.write("one.yaml", manifest("one", "[echo, one]"));
  const ids = await muster.ok(["submit", "--wait", "one.yaml", "-"], {
    input: manifest("two", "[true]", "after: [one]"),
  });
  const jobs = await Promise.all(ids.split("\n").map((id) => muster.json(["get", "job", id])));
  expect(jobs.map(({ metadata, status }) => `${metadata.name} ${status.state}`)).toEqual([
    "one Completed",
    "two Completed",
  ]);
});

test("a file from Windows runs, with its words spelt as they were written", async () => {
  const text = manifest("windows", "[echo, 1.10, 0755, no, grüß]").replaceAll("\n", "\r\n");
  muster.write("windows.yaml", Buffer.from(`\uFEFF${text}`, "utf16le"));
  expect(await muster.ok(["logs", await muster.ok(["submit", "--wait", "windows.yaml"])])).toBe("1.10 0755 no grüß");
});

test.each([
  ["retrys: 1", /^bad.yaml:15:3: unknown field "retrys" in spec; did you mean "retries"\?\n$/],
  ["queue: nowhere", /^bad.yaml:15:3: .*nowhere/],
  ["after: [bad]", /^bad.yaml:15:\d+: .*bad/],
  ["timeLimit: 1:30", /^bad.yaml:15:3: .*could mean two things/],
  ["queue: [", /^bad.yaml:16:1: /],
])("%s is shown at its line, and nothing is made", async (line, message) => {
  muster.write("bad.yaml", `${manifest("good", "[true]")}---\n${manifest("bad", "[true]", line)}`);
  for (const command of ["submit", "apply"]) {
    expect(await muster.run([command, "bad.yaml"])).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  }
  expect((await muster.run(["get", "job", "good"])).code).toBe(1);
});

test.each([
  ["missing.yaml", "missing.yaml: cannot be read: no such file or directory\n"],
  [".", ".: cannot be read: illegal operation on a directory\n"],
  ["-", "<stdin>: has no manifest in it\n"],
  ["/dev/zero", "/dev/zero: is larger than the limit of 16 MiB\n"],
])("submit %s names the cause", async (file, stderr) => {
  expect(await muster.run(["submit", file])).toEqual({ code: 1, stdout: "", stderr });
});

test("submit fails for a rejected job, and with --wait for a failed one", async () => {
  const huge = manifest("huge", "[true]").replace("0.01", "100000");
  expect(await muster.run(["submit", "-"], { input: huge })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^huge can never start: .*Try/),
  });
  const { code, stdout } = await muster.run(["submit", "--wait", "-o", "json", "-"], {
    input: manifest("f", "[false]"),
  });
  expect(JSON.parse(stdout).items).toMatchObject([{ status: { state: "Failed", exitCode: 1 } }]);
  expect(code).toBe(1);
});

test("apply creates and updates, and what get prints applies with no change", async () => {
  const queue = (weight) => `{kind: Queue, metadata: {name: lab, labels: {v: 1.10}}, spec: {weight: ${weight}}}`;
  expect(await muster.ok(["apply", "-f", muster.write("q.yaml", queue(1))])).toBe("queue lab created");
  expect(await muster.ok(["apply", "q.yaml"])).toBe("queue lab unchanged");
  expect(await muster.ok(["apply", "-"], { input: queue(2) })).toBe("queue lab updated");
  for (const format of ["yaml", "json"]) {
    const input = await muster.ok(["get", "queues", "-l", "v=1.10", "-o", format]);
    expect(await muster.ok(["apply", "-"], { input })).toBe("queue lab unchanged");
  }
  expect(await muster.ok(["delete", "queue", "lab"])).toBe("queue lab deleted");
});

const AS_FOR_KUBERNETES = `kind: Job
metadata:
  name: typed
  labels:
spec:
  after:
  groups:
    - command: [sh, -c]
      args: ['echo "$VERSION $MODE [$BLANK]"']
      nodeSelector:
      env:
        - name: VERSION
          value: 1.10
        - name: MODE
          value: 0755
        - name: BLANK
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits:
          memory: 128Mi
`;

test("a manifest as a Kubernetes user types it is the same job as a clean one", async () => {
  const id = await muster.ok(["submit", "--wait", "-"], { input: AS_FOR_KUBERNETES });
  expect(await muster.ok(["logs", id])).toBe("1.10 0755 []");
  const clean = `{kind: Job, metadata: {name: typed}, spec: {groups: [{
    command: [sh, -c, 'echo "$VERSION $MODE [$BLANK]"'], env: {VERSION: "1.10", MODE: "0755", BLANK: ""},
    resources: {cpu: 10m, memory: 128Mi}}]}}`;
  for (const input of [clean, AS_FOR_KUBERNETES]) {
    expect(await muster.ok(["apply", "-"], { input })).toBe(`job typed (${id}) unchanged`);
  }
});

const FAULTY = `kind: Job
spec:
  groups:
    - resources: {memory: 4GB, cpus: 2, gpu: [1]}
      replicas: many
      comand: [x]
    - name: b
      minReplicas: 3
  parallelism: 2
  timeLimit: 90
metadata: {name: a b}
`;
const PLACES = ["4:19", "4:32", "4:41", "5:7", "6:7", "7:7", "8:7", "9:3", "10:3", "11:12"];

async function placesOfFaults(...args: string[]) {
  const { code, stderr } = await muster.run(args);
  expect(code).toBe(1);
  return stderr.match(/^\S+(?=: )/gm);
}

test("one call names every fault in line order, through documents and files", async () => {
  muster.write("z.yaml", `${FAULTY}---\nkind: Job\nmetadata: {name: c}\nspec: {retries: -1, groups: [{}]}\n`);
  muster.write("a.yaml", FAULTY);
  const expected = [
    ...[...PLACES, "15:8", "15:30"].map((place) => `z.yaml:${place}`),
    ...PLACES.map((place) => `a.yaml:${place}`),
  ];
  expect(await placesOfFaults("submit", "z.yaml", "a.yaml")).toEqual(expected);
  expect(await placesOfFaults("apply", "z.yaml", "a.yaml")).toEqual(expected);

  muster.write("broken.yaml", "kind: Job\nmetadata: {name: a, name: b}\nspec: {groups: 1}\n---\nkind: [\n");
  expect(await placesOfFaults("apply", "z.yaml", "broken.yaml", "a.yaml")).toEqual(
    expected.toSpliced(12, 0, "broken.yaml:2:21", "broken.yaml:3:8", "broken.yaml:6:1"),
  );
});

test("names that the server does not know are reported together too", async () => {
  const job =
    "metadata: {name: a}\nspec:\n  after: [x, y]\n  clusters: [moon]\n  queue: q\n  groups: [{command: [x]}]\n";
  muster.write("names.yaml", `${job}---\n${job}`);
  const places = ["3:11", "3:14", "4:14", "5:3", "10:11", "10:14", "11:14", "12:3"];
  expect(await placesOfFaults("submit", "names.yaml")).toEqual(places.map((place) => `names.yaml:${place}`));
});

test("past the limit, it says that there are more faults", async () => {
  const { stderr } = await muster.run(["submit", "-"], { input: `${FAULTY}---\n`.repeat(30) });
  expect(stderr.trimEnd().split("\n").slice(199)).toEqual([
    expect.stringMatching(/^<stdin>:239:12: /),
    "only the first 200 faults are shown",
  ]);
});
