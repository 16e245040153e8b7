import { expect, test } from "vitest";
import { CLAIMS, NAMESPACES, PODS, SERVICES, STORAGE_CLASSES, VOLUMES } from "../../../src/kube/index.ts";
import { toAmounts } from "../../../src/model/resources.ts";
import { podDraft } from "../../harness/kube/index.ts";
import { provisionClaims } from "../../harness/kube/provisioner.ts";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import { LIMIT_RANGES, NODE, QUOTAS, refuseBinds, sharedCluster } from "./fixtures.ts";
import { kubeSite } from "./site.ts";

describeOnControlPlane("launching tasks as pods", () => {
  const cluster = sharedCluster();
  const connect = async (options?) => {
    const site = await kubeSite(cluster.plane, options);
    const driver = await site.connect();
    return { site, driver, executor: driver.executor, namespace: site.namespace, client: cluster.client };
  };
  const replaced = (driver, tasks) => tasks.map((task) => ({ ...task, allocation: driver.executor.needs(task) }));
  const storageClass = (name, volumeBindingMode) =>
    cluster.client.create(STORAGE_CLASSES, { metadata: { name }, provisioner: "test.invalid/disk", volumeBindingMode });
  const setQuota = async (namespace, pods) => {
    const { metadata } = await cluster.client.create(QUOTAS, {
      metadata: { name: "q", namespace },
      spec: { hard: { pods } },
    });
    // No controller runs to count. Admission is seen to refuse, and then to admit, so it has caught up.
    const probe = () =>
      cluster.client.create(PODS, podDraft({ namespace, name: "probe" }), { dryRun: true }).then(
        () => "admitted",
        ({ message }) => message,
      );
    for (const [used, answer] of [
      [pods, "exceeded quota"],
      ["0", "admitted"],
    ]) {
      const status = { hard: { pods }, used: { pods: used } };
      await cluster.client.patch(QUOTAS, metadata, { status }, { subresource: "status" });
      await expect.poll(probe).toContain(answer);
    }
    return metadata;
  };

  test("makes a pod of a task and its template", async () => {
    const { site, driver } = await connect();
    const task = await driver.start(["train", "$(HOME)"], {
      resources: toAmounts({ cpu: "0.5", memory: "1Gi", gpu: 1, "example.com/nic": 2 }),
      env: { A: "1" },
      secretEnv: { TOKEN: { secret: "hf", key: "token" } },
      caller: { workingDir: "/home/me", env: { PRIVATE: "x" } },
      gracePeriodMs: 1500,
      podTemplate: {
        metadata: { labels: { team: "vision" } },
        spec: {
          containers: [
            { name: "proxy", image: "proxy", resources: { limits: { cpu: "1" } } },
            {
              name: "main",
              image: "other",
              env: [
                { name: "A", value: "2" },
                { name: "B", value: "$(A)" },
              ],
              resources: { limits: { cpu: "2" } },
            },
          ],
          volumes: [{ name: "tmp", emptyDir: {} }],
        },
      },
    });
    expect(task.allocation.resources).toEqual(toAmounts({ cpu: "1.5", memory: "1Gi", gpu: 1, "example.com/nic": 2 }));
    const { metadata, spec } = await site.podOf(task);
    expect(metadata).toMatchObject({ name: task.id, labels: { team: "vision", "muster.dev/job": task.jobId } });
    expect(spec).toMatchObject({
      nodeName: NODE,
      restartPolicy: "Never",
      terminationGracePeriodSeconds: 2,
      volumes: [{ name: "tmp" }, { emptyDir: { medium: "Memory" } }],
    });
    const devices = { memory: "1Gi", "nvidia.com/gpu": "1", "example.com/nic": "2" };
    expect(spec.containers).toMatchObject([
      {
        name: "main",
        image: task.image,
        command: ["train", "$$(HOME)"],
        env: [
          { name: "A", value: "1" },
          { name: "TOKEN", valueFrom: { secretKeyRef: { name: "hf", key: "token" } } },
          { name: "B", value: "$(A)" },
        ],
        resources: { requests: { cpu: "500m", ...devices }, limits: { cpu: "2", ...devices } },
        volumeMounts: [{ mountPath: "/dev/shm" }],
      },
      { name: "proxy" },
    ]);
    expect(spec.containers[0].workingDir).toBeUndefined();
  });

  test("prepares a gang unbound with its service, and finds it again after a crash", async () => {
    const { site, driver, client, namespace } = await connect();
    const gang = driver.gang(3, "true");
    expect(await driver.executor.prepare(gang)).toEqual({ type: "ready", rendezvous: gang[0].rendezvous });
    const made = await site.pods();
    expect(made.map(({ spec }) => [spec.hostname, spec.subdomain, spec.nodeName])).toEqual(
      gang.map(({ index, jobId }) => [`main-${index}`, jobId, undefined]),
    );
    expect(await client.list(SERVICES, { namespace })).toMatchObject([
      { metadata: { name: gang[0].jobId }, spec: { clusterIP: "None", publishNotReadyAddresses: true } },
    ]);
    await driver.executor.start(gang[0]);
    await driver.executor.close();

    const next = await site.connect();
    expect(await next.executor.prepare(gang)).toMatchObject({ type: "ready" });
    await Promise.all(gang.map((task) => next.executor.start(task)));
    expect((await site.pods()).map(({ metadata, spec }) => [metadata.uid, spec.nodeName])).toEqual(
      made.map(({ metadata }) => [metadata.uid, NODE]),
    );
    expect(next.foreignAllocations).toEqual([]);
  });

  test("leaves alone a pod, claim and service that have our names (K10)", async () => {
    const { site, driver, executor, client, namespace } = await connect();
    await storageClass("k10", "WaitForFirstConsumer");
    const fields = { jobId: "jtaken", volumes: [{ name: "data", size: "1Gi", storageClass: "k10", mountPath: "/d" }] };
    const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const others = [
      [PODS, await client.create(PODS, podDraft({ namespace, name: "jtaken-main-0-1" }))],
      [
        SERVICES,
        await client.create(SERVICES, { metadata: { namespace, name: "jtaken" }, spec: { clusterIP: "None" } }),
      ],
      [CLAIMS, await client.create(CLAIMS, { metadata: { namespace, name: "jtaken-data" }, spec: claim })],
    ];
    await expect
      .poll(() => JSON.stringify(driver.gang(2, "true", fields)[0].allocation.rules))
      .toMatch(/jtaken-data-\w+"(?!.*obstacle)/);
    await expect(executor.prepare(driver.gang(2, "true", fields))).rejects.toThrow("will use another name");
    const gang = driver.gang(2, "true", fields);
    await provisionClaims(cluster.plane);
    expect(await (await executor.prepare(gang)).outcome).toMatchObject({ type: "ready" });
    await executor.close();

    const next = await site.connect();
    await Promise.all(replaced(next, gang).map((task) => next.executor.start(task)));
    await Promise.all(gang.map((task) => next.started(task)));
    expect(await site.pods()).toHaveLength(3);
    expect((await site.podOf(gang[0])).spec.subdomain).toMatch(/^jtaken-\w{8}$/);
    await next.executor.collect("jtaken");
    for (const [kind, object] of others) expect(await client.get(kind, object.metadata)).toEqual(object);
    expect(await client.list(SERVICES, { namespace })).toHaveLength(1);
  });

  test("takes back a gang that a quota admits in part, and can prepare it again (K11)", async () => {
    const { site, driver, executor, client, namespace } = await connect();
    const quota = await setQuota(namespace, "3");
    const gang = driver.gang(4, "true");
    await expect(executor.prepare(gang)).rejects.toThrow("exceeded quota");
    expect(await site.pods()).toEqual([]);
    await client.delete(QUOTAS, quota);
    await expect.poll(() => executor.prepare(gang)).toMatchObject({ type: "ready" });
    await Promise.all(gang.map((task) => executor.start(task)));
    await Promise.all(gang.map((task) => driver.started(task)));
    expect(driver.all("taskEnded")).toEqual([]);
  });

  test("learns what admission adds, for gangs and for arrays", async () => {
    const { site, driver, executor, client, namespace } = await connect();
    const limits = [{ type: "Container", defaultRequest: { memory: "1Gi" } }];
    await client.create(LIMIT_RANGES, { metadata: { name: "l", namespace }, spec: { limits } });
    const gang = driver.gang(2, "true");
    expect(await executor.prepare(gang)).toEqual({ type: "changed" });
    expect(await site.pods()).toEqual([]);
    expect(driver.all("needsChanged")).toContainEqual({ type: "needsChanged", jobId: gang[0].jobId });
    expect(executor.needs(gang[0]).resources).toEqual(toAmounts({ cpu: "10m", memory: "1Gi" }));
    expect(await executor.prepare(replaced(driver, gang))).toMatchObject({ type: "ready" });

    const single = driver.task("true");
    await executor.start(single);
    expect(await driver.ended(single)).toMatchObject({ reason: "Deferred" });
    expect(await site.podOf(single)).toBeUndefined();
    executor.forget(single.id);
    await executor.start(replaced(driver, [single])[0]);
    await driver.started(single);
  });

  test("backs off when the allocation never suits the pods", async () => {
    const { driver, executor } = await connect();
    const task = driver.task("true", { allocation: { resources: new Map() } });
    for (let round = 0; round < 4; round++) expect(await executor.prepare([task])).toEqual({ type: "changed" });
    await expect(executor.prepare([task])).rejects.toThrow("each time its pods are admitted");
  });

  test.each([
    [{ tolerationz: [] }, 'unknown field "spec.tolerationz"'],
    [{ containers: [{ name: "main", env: "A=1" }] }, "cannot unmarshal"],
    [{ containers: [{ name: "main", volumeMounts: [null], resources: 3 }] }, "cannot unmarshal"],
    [{ containers: [{ name: "Bad_Name", image: "x" }] }, "Bad_Name"],
  ])("refuses the template %j", async (spec, words) => {
    const { site, driver, executor } = await connect();
    const task = driver.task("true", { podTemplate: { spec }, resources: toAmounts({ gpu: 1 }) });
    const message = expect.stringContaining(words);
    expect(await executor.prepare([task])).toEqual({ type: "refused", taskId: task.id, message });
    await executor.start(task);
    expect(await driver.ended(task)).toMatchObject({ reason: "Refused", message });
    expect(await site.pods()).toEqual([]);
  });

  test("refuses what Pod Security forbids, and waits for a namespace", async () => {
    const { driver, executor, client } = await connect();
    const task = driver.task("true", { namespace: "locked" });
    await expect(executor.prepare([task])).rejects.toThrow('namespaces "locked" not found');
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await client.create(NAMESPACES, { metadata: { name: "locked", labels } });
    expect(await executor.prepare([task])).toMatchObject({
      type: "refused",
      message: expect.stringContaining("PodSecurity"),
    });
  });

  test("defers a task whose bind is refused, and leaves nothing (K7)", async () => {
    const { site, driver, client, namespace } = await connect();
    await refuseBinds(client, namespace, "not today");
    const task = await driver.start("true");
    expect(driver.reports("taskEnded", task)).toMatchObject([
      { reason: "Deferred", message: expect.stringContaining("not today") },
    ]);
    expect(await site.pods()).toEqual([]);
    expect(await driver.output(task, true)).toBe("");
  });

  test("makes a prepared pod again if someone deletes it, and ends one that is stopped", async () => {
    const { site, driver, executor, client } = await connect();
    const [kept, stopped] = driver.gang(2, "true");
    await executor.prepare([kept, stopped]);
    await client.delete(PODS, (await site.podOf(kept)).metadata);
    expect(await executor.prepare([kept, stopped])).toMatchObject({ type: "ready" });
    await executor.stop(stopped, 0);
    await executor.start(kept);
    await executor.start(stopped);
    await driver.started(kept);
    expect(new Set(driver.all("taskEnded").map(({ taskId }) => taskId))).toEqual(new Set([stopped.id]));
    expect(await site.pods()).toMatchObject([{ metadata: { name: kept.id } }]);
  });

  test("tells a claim that waits for its first pod where that goes", async () => {
    const { driver, executor, client, namespace } = await connect();
    await storageClass("late", "WaitForFirstConsumer");
    const volumes = [{ name: "scratch", size: "1Gi", storageClass: "late", mountPath: "/scratch" }];
    await expect.poll(() => driver.task("true", { volumes }).allocation.rules.obstacle).toBeUndefined();
    const gang = driver.gang(2, "true", { volumes });
    const { type, outcome } = await executor.prepare(gang);
    await provisionClaims(cluster.plane);
    expect([type, await outcome]).toMatchObject(["pending", { type: "ready" }]);
    await Promise.all(gang.map((task) => executor.start(task)));
    await Promise.all(gang.map((task) => driver.started(task)));
    expect(await client.list(CLAIMS, { namespace })).toMatchObject([
      {
        metadata: { annotations: { "volume.kubernetes.io/selected-node": NODE } },
        spec: { accessModes: ["ReadWriteMany"], resources: { requests: { storage: "1Gi" } } },
      },
    ]);
  });

  test("waits for a new claim to be bound, and then keeps to its volume's zone", async () => {
    const { site, driver, executor, client, namespace } = await connect();
    await storageClass("early", "Immediate");
    const volumes = [{ name: "scratch", size: "1Gi", storageClass: "early", mountPath: "/scratch" }];
    await expect.poll(() => driver.task("true", { volumes }).allocation.rules.obstacle).toBeUndefined();
    const task = driver.task("true", { volumes });
    expect(await executor.prepare([task])).toEqual({ type: "changed" });
    expect(executor.needs(task).rules.obstacle.message).toContain("is not bound yet");

    const zone = { matchExpressions: [{ key: "zone", operator: "In", values: ["far"] }] };
    await client.create(VOLUMES, {
      metadata: { name: "disk" },
      spec: {
        accessModes: ["ReadWriteOnce"],
        capacity: { storage: "1Gi" },
        csi: { driver: "test.invalid", volumeHandle: "disk" },
        nodeAffinity: { required: { nodeSelectorTerms: [zone] } },
      },
    });
    const claim = { namespace, name: `${task.jobId}-scratch` };
    driver.observations.length = 0;
    await client.patch(CLAIMS, claim, { spec: { volumeName: "disk" } });
    await client.patch(CLAIMS, claim, { status: { phase: "Bound" } }, { subresource: "status" });
    await expect.poll(() => executor.needs(task).rules.obstacle).toBeUndefined();
    expect(driver.all("needsChanged")).toContainEqual({ type: "needsChanged", jobId: task.jobId });
    expect(JSON.stringify(executor.needs(task).rules)).toContain("far");
    expect(await site.pods()).toEqual([]);
    expect(await executor.prepare(replaced(driver, [task]))).toMatchObject({ type: "ready" });
  });

  test("shows demand as unschedulable pods, which do not outlive the connection", async () => {
    const { site, driver, executor, client, namespace } = await connect({ autoscaling: true, scaleUpTimeout: "2m" });
    expect(executor.autoscaling).toEqual({ timeoutMs: 120_000 });
    const group = driver.task("true", { resources: toAmounts({ gpu: 8 }) });
    const shown = async () => (await site.pods()).map(({ status }) => status.conditions?.[0]?.reason);
    executor.showDemand(group.jobId, [{ group, count: 3 }], "needs 24 gpu");
    await expect.poll(shown).toEqual(Array(3).fill("Unschedulable"));
    const [first] = await site.pods();
    expect(first.spec.containers[0].resources.requests).toEqual({ "nvidia.com/gpu": "8" });
    executor.showDemand(group.jobId, [{ group, count: 1 }], "needs 8 gpu");
    await expect.poll(shown).toHaveLength(1);
    executor.showDemand(group.jobId, [], "");
    await expect.poll(shown).toEqual([]);
    executor.showDemand(group.jobId, [{ group, count: 1 }], "needs 8 gpu");
    await expect.poll(shown).toEqual(["Unschedulable"]);
    await executor.close();
    expect(await shown()).toEqual([]);
    expect(driver.all("pod")).toEqual([]);

    // As a crash would have left it.
    await client.create(PODS, {
      metadata: { namespace, name: first.metadata.name, labels: first.metadata.labels },
      spec: first.spec,
    });
    await site.connect();
    await expect.poll(shown).toEqual([]);
  });
});
