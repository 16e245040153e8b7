// Other systems' manifests, through the built command and the HTTP API.
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";
import { batchJob, pytorchJob, task, template, volcanoJob, yaml } from "../formats/convert.ts";
import { Installation, installation } from "../harness/muster.ts";

const example = (name: string) => fileURLToPath(new URL(`../../examples/moving/${name}`, import.meta.url));
const muster = new Installation();
afterAll(() => muster.cleanup());

const small = (command: string[]) => template({ command, resources: { requests: { cpu: "100m" } } });

test("convert needs no server, and warns on standard error", async () => {
  const alone = installation();
  const { code, stdout, stderr } = await alone.run([
    "convert",
    "-o",
    "json",
    "--cluster",
    "a,b",
    example("volcano-job.yaml"),
  ]);
  expect([code, JSON.parse(stdout).items[0].spec]).toMatchObject([0, { completeWith: "client", clusters: ["a", "b"] }]);
  expect(stderr).toMatch(/^warning: \S+volcano-job.yaml:11:5: spec.plugins.svc: /);
  expect(alone.server()).toBeUndefined();
});

test("an indexed Job runs locally, in the queue that a LocalQueue became", async () => {
  expect(await muster.ok(["apply", example("kueue-queues.yaml")])).toContain("queue research.vision.training created");
  expect(await muster.ok(["apply", example("kueue-queues.yaml")])).not.toMatch(/created|updated/);
  expect(await muster.ok(["describe", "queue", "research.vision.training"])).toMatch(/Aliases: +\S+\/training/);
  const flags = ["--cluster", "local", "--queue", "training", "--wait"];
  const [{ metadata, spec }] = (await muster.json(["submit", ...flags, example("indexed-job.yaml")])).items;
  expect(spec.queue).toBe("research.vision.training");
  expect((await muster.ok(["logs", metadata.id])).split("\n").sort()).toEqual(
    [0, 1, 2].map((index) => `shard ${index}, or part-${index}`),
  );
});

test("a command that needs a shell for its index stays the words that it was", async () => {
  const words = ["it's", '"; echo `id` $HOME', "", "*"];
  const job = batchJob(
    { completionMode: "Indexed", template: small(["printf", "[%s]", ...words]) },
    { annotations: { "muster.dev/cluster": "local" } },
  );
  const id = await muster.ok(["submit", "--wait", "-"], { input: yaml(job) });
  expect(await muster.ok(["logs", id])).toBe(words.map((word) => `[${word}]`).join(""));
});

test("a Volcano Job completes with the task that its policy names", async () => {
  const policies = [{ event: "TaskCompleted", action: "CompleteJob" }];
  const tasks = [
    task("ps", 2, { template: small(["sleep", "600"]) }),
    task("worker", 1, { policies, template: small(["true"]) }),
  ];
  const { items } = await muster.json(["submit", "--wait", "--cluster", "local", "-"], {
    input: yaml(volcanoJob({ tasks })),
  });
  expect(items[0].status).toMatchObject({ state: "Completed", tasks: { Completed: 1, Killed: 2 } });
});

test("the server's refusals point into the file as it was written", async () => {
  const refusal = async (job: object) => (await muster.run(["submit", "-"], { input: yaml(job) })).stderr;
  const labels = { "kueue.x-k8s.io/queue-name": "nowhere" };
  expect(await refusal(pytorchJob(template(), { labels }))).toContain('<stdin>:6:5: unknown queue "nowhere"');
  expect(await refusal(batchJob())).toContain("local cannot run container images (name it to run the command there)");
});

test("POST /v1/jobs takes a manifest as it is, and answers with warnings", async () => {
  const { url, token } = await muster.start();
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const post = async (body: object) =>
    (await fetch(`${url}/v1/jobs`, { method: "POST", headers, body: JSON.stringify(body) })).json();
  const annotations = { "muster.dev/cluster": "local" };
  expect(await post(batchJob({ successPolicy: { rules: [{}] } }, { annotations }))).toMatchObject({
    spec: { groups: [{ command: ["true"] }] },
    warnings: [{ path: ["spec", "successPolicy"] }],
  });
  expect(
    await post({ items: [batchJob({}, { annotations, labels: { "muster.dev/queue": "nowhere" } })] }),
  ).toMatchObject({
    code: "UnknownQueue",
    issues: [{ path: ["items", 0, "metadata", "labels", "muster.dev/queue"] }],
  });
});
