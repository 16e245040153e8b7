import { afterAll, beforeAll, expect, test } from "vitest";
import { namespacedKind, PODS, SERVICES } from "../../../src/kube/index.ts";
import { BUSYBOX_IMAGE, ControlPlane, podDraft, RealNode } from "../../harness/kube/index.ts";
import { describeOnRealNode } from "../../harness/kube/suites.ts";
import { executorContract } from "../contract.ts";
import { HOUR_MS, KubeSite, kubeSite } from "./site.ts";

const SECRETS = namespacedKind("v1", "Secret", "secrets");
const IDLE = "while true; do sleep 1 & wait; done";

describeOnRealNode("on a real kubelet", () => {
  let plane: ControlPlane;
  let node: RealNode;
  beforeAll(async () => {
    plane = await ControlPlane.start();
    node = await RealNode.start(plane);
  });
  afterAll(() => plane?.stop());

  const connect = async () => {
    const site = await kubeSite(plane);
    const driver = await site.connect();
    return { site, driver, executor: driver.executor, namespace: site.namespace };
  };

  executorContract("kubernetes", () => KubeSite.open(plane));

  test("a gang's ranks reach each other, and their logs outlast their pods", async () => {
    const { site, driver, executor, namespace } = await connect();
    await plane.client.create(SECRETS, { metadata: { namespace, name: "s" }, stringData: { word: "hello" } });
    const script = `if [ $RANK = 0 ]; then echo $WORD | nc -l -p 29500 >/dev/null; echo served
      else until nc $MASTER_ADDR 29500 </dev/null 2>/dev/null; do sleep 0.2; done; exit 3; fi`;
    const gang = driver.gang(2, script, { secretEnv: { WORD: { secret: "s", key: "word" } } });
    await executor.prepare(gang);
    await Promise.all(gang.map((task) => executor.start(task)));
    expect(await Promise.all(gang.map((task) => driver.ended(task)))).toMatchObject([{ exitCode: 0 }, { exitCode: 3 }]);
    await executor.collect(gang[0].jobId);
    await expect.poll(() => site.pods()).toEqual([]);
    expect(await plane.client.list(SERVICES, { namespace })).toEqual([]);
    expect(await Promise.all(gang.map((task) => driver.output(task, true)))).toEqual(["served\n", "hello\n"]);
  });

  test("an evicted task's log is kept to its last words, by the rule of a local one", async () => {
    const driver = await (await kubeSite(plane, { maxLogSize: "1Mi" })).connect();
    const task = await driver.start(
      `trap 'echo bye; exit 0' TERM; yes $(seq -s '' 400) | head -n 1500; echo ready; ${IDLE}`,
    );
    const line = Array.from({ length: 400 }, (_, at) => at + 1).join("");
    const whole = `${`${line}\n`.repeat(1500)}ready\nbye\n`;
    await driver.printed(task, "ready");
    const pod = async () => (await plane.client.list(PODS)).find(({ metadata }) => metadata.name === task.id);
    await plane.client.evict((await pod()).metadata);
    expect(await driver.ended(task)).toMatchObject({ reason: "Evicted" });
    await expect.poll(pod).toBeUndefined();
    const quarter = 2 ** 18;
    const keptFrom = whole.length - (whole.length % quarter) - 2 * quarter;
    const gaps = (await driver.pieces(task)).filter(({ gap }) => gap);
    expect(gaps).toMatchObject([{ offset: keptFrom, gap: "sizeCap" }]);
    expect((await driver.output(task)) === whole.slice(0, quarter) + whole.slice(keptFrom)).toBe(true);
  });

  test("a task ends though its template's container runs on, and each has a log", async () => {
    const { site, driver, executor } = await connect();
    const extra = {
      name: "extra",
      image: BUSYBOX_IMAGE,
      command: ["sh", "-c", `trap 'exit 1' TERM; echo aside; ${IDLE}`],
    };
    const { task, end } = await driver.run("echo work", { podTemplate: { spec: { containers: [extra] } } });
    expect(end.exitCode).toBe(0);
    const logOf = async (container) => {
      let text = "";
      for await (const { data } of executor.logs(task, {
        container,
        follow: false,
        signal: AbortSignal.timeout(HOUR_MS),
      }))
        text += data;
      return text;
    };
    await expect.poll(() => logOf("extra")).toBe("aside\n");
    await expect(logOf("extro")).rejects.toThrow('did you mean "extra"?');
    executor.forget(task.id);
    await expect.poll(() => site.pods()).toEqual([]);
    expect(await driver.output(task)).toBe("work\n");
  });

  test("tasks are stuck on a missing image, secret or mount, in the kubelet's words, and can be stopped", async () => {
    const { driver, executor } = await connect();
    const mounting = {
      containers: [{ name: "main", volumeMounts: [{ name: "c", mountPath: "/c" }] }],
      volumes: [{ name: "c", configMap: { name: "no-such-map" } }],
    };
    const cases = [
      [
        "ErrImageNeverPull",
        "no-such-image",
        {
          image: "localhost/no-such-image",
          podTemplate: { spec: { containers: [{ name: "main", imagePullPolicy: "Never" }] } },
        },
      ],
      ["CreateContainerConfigError", "no-such-secret", { secretEnv: { A: { secret: "no-such-secret", key: "a" } } }],
      ["FailedMount", "no-such-map", { podTemplate: { spec: mounting } }],
    ];
    await Promise.all(
      cases.map(async ([reason, words, fields]) => {
        const task = await driver.start("true", fields);
        await expect
          .poll(() => driver.all("taskWaiting").findLast(({ taskId }) => taskId === task.id))
          .toMatchObject({ reason, stuck: true, message: expect.stringContaining(words) });
        await executor.stop(task, HOUR_MS);
        expect((await driver.ended(task)).exitCode).toBeUndefined();
        expect(driver.reports("taskStarted", task)).toEqual([]);
      }),
    );
  });

  test("the log of a pod that another made can be followed from before its bind", async () => {
    const { driver, executor, namespace } = await connect();
    const draft = podDraft(
      { namespace, name: "p" },
      { schedulerName: "muster" },
      { name: "app", command: ["echo", "hi"] },
    );
    const pod = await plane.client.create(PODS, draft);
    const { id } = await driver.sees(pod);
    const output = driver.output({ id, jobId: "j" }, true);
    await executor.bind(id, node.name);
    expect(await output).toBe("hi\n");
    await driver.sees(pod, { end: { exitCode: 0 } });
  });
});
