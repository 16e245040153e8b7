// Dynamic resource allocation, on a real API server with Kubernetes' own controller of claims.
import { expect, onTestFinished, test } from "vitest";
import { DEVICE_TAINT_RULES, PODS, RESOURCE_CLAIMS, RESOURCE_SLICES } from "../../src/kube/index.ts";
import { claimOf, classOf, DRIVER, fromTemplate, plainDevices, sharing, sliceOf } from "../harness/kube/devices.ts";
import { BUSYBOX_IMAGE, installCrd } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { hardwarePlane } from "./hardware-site.ts";
import { crdOf, exampleRules, VOLCANO } from "./operators/site.ts";
import { refuseBinds } from "./site.ts";

const GPU = "nvidia.com/gpu";
const asking = (limits) => ({ containers: [{ name: "main", image: BUSYBOX_IMAGE, resources: { limits } }] });
const nodesOf = (pods) => pods.map(({ spec }) => spec.nodeName).sort();

describeOnControlPlane("published devices", () => {
  const { plane, start } = hardwarePlane();

  test("a claim gets a device that its class selects before its pod is bound, and frees it at the end", async () => {
    const east = await start(4, 4);
    await east.add(
      classOf("large", { cel: 'A.size == "large"' }),
      sliceOf("n0", { devices: { small: { size: "small" } } }),
      sliceOf("n1", { devices: { small: { size: "small" }, large: { size: "large", productName: "NVIDIA H100" } } }),
      claimOf("one", { class: "large" }),
    );
    await east.connect();
    await east.createPod("first", fromTemplate("one"));
    expect(nodesOf(await east.running("first", 1))).toEqual(["n1"]);
    expect(await east.devicesOf("first")).toEqual(["n1/large"]);
    const [[claim], [bound]] = [await east.claims(), [...east.kubelet.bound.values()]];
    expect(Number(claim.metadata.resourceVersion)).toBeLessThan(Number(bound.metadata.resourceVersion));
    expect(await east.used()).toEqual({ cpu: "1", gpu: "1", "gpu/h100": "1" });
    const [node] = (await east.muster.json(["get", "nodes"])).items.filter(({ metadata }) => metadata.name === "n1");
    expect(node.status).toMatchObject({ capacity: { gpu: "2" }, used: { gpu: "1" } });

    await east.createPod("second", fromTemplate("one"));
    await east.isTold("second", "short of devices for its claim");
    await east.muster.restart();
    await east.isTold("second", "short of devices for its claim");
    await east.succeed("first", 1);
    await east.running("second", 1);
    expect(await east.devicesOf("second")).toEqual(["n1/large"]);
  });

  test("a class that backs nvidia.com/gpu serves others' pods and Muster's own tasks", async () => {
    const east = await start(4, 4);
    await east.add(classOf("gpus", { extendedResourceName: GPU }), sliceOf("n1", { devices: plainDevices(3) }));
    await east.connect();
    await east.createPod("plain", asking({ [GPU]: "2" }));
    const [{ spec, status }] = await east.running("plain", 1);
    const { id } = (await east.submit("own", { group: { resources: { gpu: 1 } } })).metadata;
    const [own] = await east.running(id, 1);

    expect([spec.nodeName, status.extendedResourceClaimStatus.requestMappings]).toEqual([
      "n1",
      [{ containerName: "main", resourceName: GPU, requestName: "container-0-request-0" }],
    ]);
    expect([await east.devicesOf("plain"), await east.devicesOf(own.metadata.name)]).toEqual([
      ["n1/d0", "n1/d1"],
      ["n1/d2"],
    ]);
    expect(await east.tasks(id)).toMatchObject([{ devices: [`${DRIVER}/n1/d2`] }]);
    await east.muster.restart();
    await east.submit("more", { group: { resources: { gpu: 1 } } });
    await east.reaches("more", { reason: "NoRoom" });
    expect(await east.used()).toMatchObject({ gpu: "3" });
    await east.succeed(id, 1);
    await east.reaches("more", { state: "Running" });
  });

  test("a gang takes no device until all of its claims can be met", async () => {
    const east = await start(4, 4);
    await east.add(classOf("any"), sliceOf("n0", { devices: plainDevices(2) }), claimOf("two", { count: 2 }));
    await east.connect();
    for (const name of ["g0", "g1"]) await east.createPod(name, { gang: "g", size: 2, ...fromTemplate("two") });
    await east.isTold("g1", "4 gpu");
    expect([await east.allocated(), await east.bound()]).toEqual([[], []]);
    await east.add(sliceOf("n1", { devices: plainDevices(2) }));
    expect(nodesOf(await east.running("g", 2))).toEqual(["n0", "n1"]);
  });

  test("a job's template has claims, and its dry run says when they can be met", async () => {
    const east = await start(4);
    await east.add(classOf("any"), sliceOf("n0", { devices: plainDevices(2) }), claimOf("one"));
    await east.connect();
    const claiming = (name) => ({ podTemplate: { spec: fromTemplate(name) } });
    expect(await east.forecast({ replicas: 2, ...claiming("one") })).toMatchObject({ fits: "now" });
    expect(await east.forecast({ replicas: 3, ...claiming("one") })).toMatchObject({ fits: "never" });
    expect(await east.forecast(claiming("missing"))).toMatchObject({ fits: "later", reason: "DeviceNotReady" });

    const { id } = (await east.submit("train", { replicas: 2, group: claiming("one") })).metadata;
    await east.running(id, 2);
    expect(await east.allocated()).toEqual(["n0/d0", "n0/d1"]);
    expect(await east.forecast(claiming("one"))).toMatchObject({ fits: "later", reason: "NoRoom" });
    await east.succeed(id, 2);
    await expect.poll(() => east.forecast({ replicas: 2, ...claiming("one") })).toMatchObject({ fits: "now" });
  });

  test("pods that share a claim join its device, which is charged once until the last has ended", async () => {
    const east = await start(4, 4);
    await east.add(classOf("any"), ...["n0", "n1"].map((node) => sliceOf(node, { devices: plainDevices(1) })));
    await east.add(claimOf("common", { shared: true }));
    await east.connect();
    for (const name of ["s0", "s1"]) await east.createPod(name, { gang: "s", size: 2, ...sharing("common") });
    await east.running("s", 2);
    await east.createPod("s2", sharing("common"));
    expect(new Set(nodesOf(await east.running("s", 3))).size).toBe(1);
    await expect.poll(() => east.used()).toEqual({ cpu: "3", gpu: "1" });
    for (const name of ["s0", "s1"]) await east.succeed(name, 1);
    await expect.poll(() => east.used()).toEqual({ cpu: "1", gpu: "1" });
    await east.succeed("s2", 1);
    await expect.poll(() => east.allocated()).toEqual([]);

    const { id } = (await east.submit("own", { replicas: 2, group: { podTemplate: { spec: sharing("common") } } }))
      .metadata;
    const variables = (await east.running(id, 2)).flatMap(({ spec }) => spec.containers[0].env.map(({ name }) => name));
    expect([await east.allocated(), variables.includes("ACCELERATE_USE_CPU")]).toEqual([[expect.any(String)], false]);
  });

  test("a swarm's members and a submitted object's pods get their devices too", async () => {
    const east = await start(8);
    await east.add(classOf("any"), sliceOf("n0", { devices: plainDevices(4) }), claimOf("one"));
    await east.connect();
    const client = await east.muster.client();
    const member = { image: BUSYBOX_IMAGE, resources: { gpu: 1 } };
    await client.apply([{ kind: "Swarm", metadata: { name: "serve" }, spec: { replicas: 2, template: member } }]);
    await east.running("", 2);

    const pod = { restartPolicy: "Never", ...asking(), ...fromTemplate("one") };
    const submit = (name, parallelism) => {
      const metadata = { name, annotations: { "muster.dev/gang-size": `${parallelism}` } };
      const job = { apiVersion: "batch/v1", kind: "Job", metadata, spec: { parallelism, template: { spec: pod } } };
      return east.muster.run(["submit", east.muster.write("job.json", JSON.stringify(job))]);
    };
    await submit("train", 2);
    await east.running("train", 2);
    await submit("late", 2);
    await east.reaches("late", { reason: "NoRoom" });
    expect([await east.pods("late"), await east.used()]).toMatchObject([[], { gpu: "4" }]);
    await east.succeed("train", 2);
    await east.running("late", 2);
  });

  test("a PodGroup's minResources hold published GPUs for pods that come later with claims", async () => {
    await installCrd(plane(), crdOf(VOLCANO));
    const east = await start(8);
    await east.add(classOf(DRIVER), sliceOf("n0", { devices: plainDevices(2) }), claimOf("one", { class: DRIVER }));
    await east.connect();
    const spec = { minMember: 2, minResources: { cpu: "2", [GPU]: "2" } };
    const group = await plane().client.create(VOLCANO, { metadata: { name: "g", namespace: east.namespace }, spec });
    onTestFinished(() => void plane().client.delete(VOLCANO, group.metadata));
    await expect.poll(() => east.used()).toMatchObject({ gpu: "2" });
    await east.createPod("other", fromTemplate("one"));
    await east.isTold("other", "0 of 2 gpu free");
    const metadata = { annotations: { "scheduling.k8s.io/group-name": "g" } };
    for (const name of ["g-0", "g-1"]) await east.createPod(name, { metadata, ...fromTemplate("one") });
    await east.running("g-", 2);
    expect([await east.bound("other"), await east.used()]).toEqual([[], { cpu: "2", gpu: "2" }]);
  });

  test("an allocation has the option that was taken, and the configuration of its class and its claim", async () => {
    const east = await start(4);
    const config = (mode) => [{ opaque: { driver: DRIVER, parameters: { mode } } }];
    const claim = claimOf("best", { options: [{ cel: 'A.size == "large"' }, { count: 2 }] });
    claim.spec.spec.devices.config = config("claim");
    await east.add(classOf("any", { config: config("class") }), claim);
    await east.add(sliceOf("n0", { devices: plainDevices(2, { size: "small" }) }));
    await east.connect();
    await east.createPod("p", fromTemplate("best"));
    await east.running("p", 1);
    expect((await east.claims())[0].status.allocation).toMatchObject({
      devices: {
        results: [{ request: "r0/o1" }, { request: "r0/o1" }],
        config: [
          { source: "FromClass", ...config("class")[0] },
          { source: "FromClaim", ...config("claim")[0] },
        ],
      },
      nodeSelector: { nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", values: ["n0"] }] }] },
    });
  });

  const memory = (value) => ({ memory: { value } });
  const part = (value) => ({ more: { consumesCounters: [{ counterSet: "gpu", counters: memory(value) }] } });
  test.each([
    [
      "shared",
      { devices: { gpu: { more: { allowMultipleAllocations: true, capacity: memory("80Gi") } } } },
      ["gpu", "gpu"],
    ],
    [
      "partitioned",
      {
        sharedCounters: [{ name: "gpu", counters: memory("80Gi") }],
        devices: { gpu: part("80Gi"), left: part("40Gi"), right: part("40Gi") },
      },
      ["left", "right"],
    ],
  ])("--gpu 0.5 runs two tasks on a %s GPU, and a third waits", async (_, slice, given) => {
    const east = await start(8);
    await east.add(classOf(DRIVER), sliceOf("n0", slice));
    await east.connect();
    const run = ["run", "--detach", "--image", BUSYBOX_IMAGE, "--gpu", "0.5", "--array", "3", "--", "true"];
    const id = (await east.muster.ok(run)).trim();
    const pods = await east.running(id, 2);
    expect(await east.allocated()).toEqual(given.map((name) => `n0/${name}`));
    expect(pods[0].spec.containers[0].resources).toMatchObject({ claims: [{ name: "muster-gpu" }] });
    await east.muster.restart();
    await expect.poll(() => east.used()).toEqual({ cpu: "2", gpu: "1" });
    expect(await east.bound(id)).toHaveLength(2);
    await east.kubelet.succeed(pods[0].metadata);
    await expect.poll(() => east.kubelet.bound.size).toBe(3);
  });

  test("--gpu 0.5 is refused where the driver offers only whole GPUs", async () => {
    const east = await start(8);
    await east.add(classOf(DRIVER), sliceOf("n0", { devices: plainDevices(2) }));
    await east.connect();
    const { stderr } = await east.muster.run(["run", "--image", BUSYBOX_IMAGE, "--gpu", "0.5", "--", "true"]);
    expect(stderr).toContain("no driver offers a shared GPU, or a partition of one");
  });

  test("a device that kube-scheduler has given away is not given again", async () => {
    const east = await start(4);
    await east.add(classOf("any"), sliceOf("n0", { devices: plainDevices(2) }), claimOf("one"));
    await east.connect();
    const scheduler = plane().startScheduler();
    try {
      await east.createPod("theirs", { ...fromTemplate("one"), schedulerName: "default-scheduler" });
      await east.running("theirs", 1);
      await east.createPod("ours", fromTemplate("one"));
      await east.running("ours", 1);
      await east.createPod("late", fromTemplate("one"));
      await east.isTold("late", "0 of 2 gpu free");
      expect([await east.allocated(), await east.used()]).toEqual([["n0/d0", "n0/d1"], { cpu: "1", gpu: "1" }]);
      await east.succeed("theirs", 1);
      await east.running("late", 1);
    } finally {
      await scheduler.stop();
    }
  });

  test("a device that a rule taints is given out only once the rule has gone", async () => {
    const east = await start(4);
    await east.add(classOf("any"), sliceOf("n0", { devices: plainDevices(1) }), claimOf("one"));
    const spec = { deviceSelector: { pool: "n0" }, taint: { key: "xid", effect: "NoSchedule" } };
    const rule = await plane().client.create(DEVICE_TAINT_RULES.at(-1), { metadata: { name: "sick" }, spec });
    await east.connect();
    await east.createPod("p", fromTemplate("one"));
    await east.isTold("p", "with the taint xid on devices that it needs");
    await east.submit("own", { group: { resources: { gpu: 1 } } });
    await east.reaches("own", { state: "Accepted", message: expect.stringContaining("with the taint xid") });
    await plane().client.delete(DEVICE_TAINT_RULES.at(-1), rule.metadata);
    await east.succeed("p", 1);
    await east.reaches("own", { state: "Running" });
  });

  test("a job is not rejected while a driver is publishing its devices, or restarting", async () => {
    const east = await start(4);
    const part = (name) => {
      const pool = { name: "n0", generation: 1, resourceSliceCount: 2 };
      return { ...sliceOf("n0", { devices: { [name]: {} }, pool }), metadata: { name } };
    };
    const gpus = (gpu) => ({ resources: { gpu } });
    const waits = (words) => ({ reason: "DeviceNotReady", message: expect.stringContaining(words) });
    await east.add(classOf(DRIVER), part("first"));
    await east.connect();
    await east.submit("early", { group: gpus(1) });
    await east.submit("huge", { group: gpus(3) });
    await east.reaches("early", waits(`the pool ${DRIVER}/n0`));
    expect(await east.forecast(gpus(1))).toMatchObject({ fits: "later", ...waits("the pool") });
    await east.add(part("second"));
    await east.reaches("early", { state: "Running" });
    await east.reaches("huge", { state: "Rejected" });

    for (const name of ["first", "second"]) await plane().client.delete(RESOURCE_SLICES, { name });
    await expect.poll(() => east.forecast(gpus(1))).toMatchObject(waits("no slice lists the device"));
    await east.submit("late", { group: gpus(1) });
    await east.add(part("first"), part("second"));
    await east.reaches("late", { state: "Running" });
  });

  test("without the right to read devices, other work runs, and what needs them names that", async () => {
    const east = await start(4);
    await east.add(classOf(DRIVER), sliceOf("n0", { devices: plainDevices(1) }), claimOf("one", { class: DRIVER }));
    const rules = exampleRules("muster", "muster-leases").filter(({ apiGroups }) => apiGroups[0] !== "resource.k8s.io");
    await east.connect({ kubeconfig: (await plane().serviceAccount("blind", rules)).kubeconfig });
    await east.createPod("claiming", fromTemplate("one"));
    await east.createPod("plain");
    await east.running("plain", 1);
    await east.isTold("claiming", "does not let Muster read its devices");
    await east.submit("own", { group: { resources: { gpu: 1 } } });
    await east.reaches("own", {
      state: "Rejected",
      message: expect.stringContaining("may not read published devices"),
    });
  });

  test("a preempted task does not join again the claim that is being cleared", async () => {
    const east = await start(8);
    await east.add(classOf("any"), sliceOf("n0", { devices: plainDevices(1) }));
    await east.add(claimOf("common", { shared: true }), claimOf("one"));
    await east.connect();
    const ids = [];
    for (const name of ["quick", "slow"]) {
      ids.push((await east.submit(name, { group: { podTemplate: { spec: sharing("common") } } })).metadata.id);
      await east.running("", ids.length);
    }
    east.kubelet.holdDeletions(true);
    await east.submit("urgent", {
      priority: 9,
      preemptOwn: true,
      group: { podTemplate: { spec: fromTemplate("one") } },
    });
    await expect
      .poll(async () => (await east.pods()).filter(({ metadata }) => metadata.deletionTimestamp))
      .toHaveLength(2);
    const quick = (await east.pods()).find(({ metadata }) => metadata.name.startsWith(ids[0]));
    await plane().client.delete(PODS, quick.metadata, { gracePeriodSeconds: 0 });
    await east.reaches("quick", { message: expect.stringContaining("is being released") });
    east.kubelet.holdDeletions(false);
    await east.reaches("urgent", { state: "Running" });
    expect(east.kubelet.bound.size).toBeLessThanOrEqual(3);
  });

  test("a guarantee takes a claimed GPU back", async () => {
    const east = await start(4);
    await east.add(classOf("any"), sliceOf("n0", { devices: plainDevices(1) }), claimOf("one"));
    await east.connect();
    await east.queue("owner", { min: { gpu: 1 } });
    await east.createPod("guest", fromTemplate("one"));
    await east.running("guest", 1);
    await east.createPod("owner", { ...fromTemplate("one"), metadata: { labels: { "muster.dev/queue": "owner" } } });
    await east.running("owner", 1);
    expect([await east.pods("guest"), await east.devicesOf("owner")]).toEqual([[], ["n0/d0"]]);
  });

  test("a bind that is refused leaves its device to others", async () => {
    const east = await start(4);
    await east.add(classOf("any"), sliceOf("n0", { devices: plainDevices(1) }), claimOf("one"));
    await east.connect();
    const allow = await refuseBinds(east, 'request.name == "barred"');
    await east.createPod("barred", fromTemplate("one"));
    await east.isTold("barred", "not on my watch");
    await east.createPod("other", fromTemplate("one"));
    await east.running("other", 1);
    expect([await east.allocated(), await east.devicesOf("other")]).toEqual([["n0/d0"], ["n0/d0"]]);
    await allow();
  });

  test("a pod is bound once its driver has readied the device, and goes elsewhere if that fails", async () => {
    const east = await start(4);
    const more = { bindsToNode: true, bindingConditions: ["Attached"], bindingFailureConditions: ["Failed"] };
    await east.add(classOf("any"), sliceOf("n0", { devices: plainDevices(1, { more }) }), claimOf("one"));
    await east.connect();
    await east.createPod("p", fromTemplate("one"));
    const report = async (type) => {
      await expect.poll(() => east.allocated()).toEqual(["n0/d0"]);
      const conditions = [
        { type, status: "True", reason: type, lastTransitionTime: "2030-01-01T00:00:00Z", message: "" },
      ];
      const status = { devices: [{ driver: DRIVER, pool: "n0", device: "d0", conditions }] };
      const [{ metadata }] = await east.claims();
      expect(await east.bound()).toEqual([]);
      await plane().client.patch(RESOURCE_CLAIMS, metadata, { status }, { subresource: "status" });
    };
    await report("Failed");
    await east.isTold("p", "reports Failed");
    await expect.poll(async () => (await east.claims())[0].status.devices).toBeUndefined();
    await report("Attached");
    await east.running("p", 1);
  });

  test("a selector that fails holds up only its own pod, until the slice has what it asks about", async () => {
    const east = await start(4);
    await east.add(classOf("any"), sliceOf("n0", { devices: plainDevices(2) }));
    await east.add(claimOf("one"), claimOf("red", { cel: 'A.colour == "red"' }));
    await east.connect();
    await east.createPod("picky", fromTemplate("red"));
    await east.createPod("plain", fromTemplate("one"));
    await east.running("plain", 1);
    await east.isTold("picky", "No such key: colour");
    const { metadata, spec } = sliceOf("n0", { devices: plainDevices(2, { colour: "red" }) });
    await plane().client.patch(RESOURCE_SLICES, metadata, { spec: { devices: spec.devices } });
    await east.running("picky", 1);
    await plane().client.delete(PODS, { name: "picky", namespace: east.namespace });
    await expect.poll(() => east.allocated()).toHaveLength(1);
  });
});
