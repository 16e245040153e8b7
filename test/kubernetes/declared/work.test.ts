import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { clusterKind } from "../../../src/kube/index.ts";
import { BUSYBOX_IMAGE } from "../../harness/kube/index.ts";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import { sharedPlane, site } from "../site.ts";
import { installOwnCrds, JOBS, jobObject, objectSite, SWARMS } from "./site.ts";

const ROLES = clusterKind("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles");

describeOnControlPlane("Job and Swarm objects", () => {
  const plane = sharedPlane();
  const newSite = async (...cpus: number[]) => {
    const made = await objectSite(plane(), ...cpus);
    await plane()
      .client.list(JOBS)
      .catch(() => installOwnCrds(made));
    return made;
  };
  const jobsOf = async (at) => (await (await at.muster.client()).list("jobs", { allUsers: true })).items;

  test("with the CRDs installed while Muster runs, kubectl applies, gets, waits for and deletes one", async () => {
    const at = await newSite(2);
    await at.kubectlApply(jobObject("train", { replicas: 2, cpu: 0.5 }));
    await at.kubectl("wait", "--timeout=90s", "--for=condition=Running", "mjob/train");
    const { id } = await at.shows(JOBS, "train", { cluster: "east", tasks: { Bound: 2 } });
    expect(await at.kubectl("get", "mjob", "-o", "wide")).toMatch(
      new RegExp(`NAME +QUEUE +STATE +REASON +ID +SYNCED +AGE +MESSAGE\ntrain +default +Running +\\w+ +${id} +True `),
    );
    expect(await jobsOf(at)).toMatchObject([{ metadata: { id, name: "train", owner: `namespace:${at.namespace}` } }]);

    await at.createJob("report", { after: ["evaluate"] });
    await at.refuses(JOBS, "report", 'cannot wait for "evaluate"');
    await at.createJob("evaluate", { cpu: 2, after: ["train"] });
    await at.shows(JOBS, "report", { state: "New", reason: "Dependency" });

    await at.succeed(id, 2);
    await at.kubectl("wait", "--timeout=90s", "--for=condition=Complete", "mjob/train");
    expect((await at.get(JOBS, "train")).status.tasks).toEqual({ Completed: 2 });

    const evaluate = await at.shows(JOBS, "evaluate", { state: "Running" });
    expect((await at.get(JOBS, "evaluate")).metadata.finalizers).toBeUndefined();
    await at.kubectl("delete", "mjob", "evaluate", "train");
    await at.reaches("evaluate", { state: "Killed", reason: "ObjectDeleted" });
    // A task ends with its pod's final phase. The kubelet removes the pod after that.
    expect((await at.pods(evaluate.id)).filter(({ status }) => status.phase !== "Failed")).toEqual([]);
    await expect.poll(() => at.pods(evaluate.id)).toEqual([]);
    await at.shows(JOBS, "report", { state: "Skipped" });
    expect(await at.status("train")).toMatchObject({ state: "Completed" });
  });

  test("a sweep's pods get their parameters, and a number that is not in quotes is refused", async () => {
    const at = await newSite(2);
    const group = { command: ["echo", "{lr}", "{line}"] };
    await expect(at.createJob("lossy", { matrix: { lr: [0.1] }, group })).rejects.toThrow("must be of type string");
    await at.createJob("sweep", { matrix: { lr: ["0.10", "1e-3"] }, eachLine: ["a b"], group });
    const { id } = await at.shows(JOBS, "sweep", { tasks: { Bound: 2 } });
    await expect.poll(() => at.pods(id)).toHaveLength(2);
    const containers = (await at.pods(id)).map(({ spec }) => spec.containers[0]);
    expect(containers.map(({ command }) => command.slice(-2)).sort()).toEqual([
      ["0.10", "a b"],
      ["1e-3", "a b"],
    ]);
    expect(containers[0].env).toContainEqual({ name: "line", value: "a b" });
    await at.edit(JOBS, "sweep", { priority: -1 });
    const api = await at.api();
    await expect.poll(async () => (await api.get("jobs", id)).spec.priority).toBe(-1);
    await expect(api.update(id, { parallelism: 1 })).rejects.toThrow("is declared by an object");
    await api.hold(id);
    await at.shows(JOBS, "sweep", { reason: "Held", held: true });
  });

  test("the API server keeps every field of the examples", async () => {
    await plane()
      .client.list(JOBS)
      .catch(async () => installOwnCrds(await site(plane())));
    for (const name of ["array", "pipeline", "queues", "kubernetes/training"]) {
      const file = fileURLToPath(new URL(`../../../examples/${name}.yaml`, import.meta.url));
      const kept = JSON.parse(await plane().kubectl("apply", "--dry-run=server", "-o", "json", "-f", file));
      expect(kept.items ?? [kept]).toMatchObject(
        parseAllDocuments(readFileSync(file, "utf8")).map((each) => each.toJS()),
      );
    }
  });

  test("takes a container's forms, and its pod gets what they say", async () => {
    const at = await newSite(2);
    const group = {
      command: ["echo"],
      args: ["hello"],
      env: [
        { name: "PLAIN", value: "1.10" },
        { name: "TOKEN", valueFrom: { secretKeyRef: { name: "keys", key: "token" } } },
      ],
      resources: { requests: { cpu: "500m" }, limits: null },
      nodeSelector: null,
    };
    await at.kubectlApply(jobObject("typed", { group }));
    const { id } = await at.shows(JOBS, "typed", { state: "Running" });
    const [{ spec }] = await at.pods(id);
    expect(spec.containers).toMatchObject([
      { command: ["echo", "hello"], env: expect.arrayContaining(group.env), resources: { requests: { cpu: "500m" } } },
    ]);
    await at.kubectlApply(jobObject("twice", { group: { env: [{ name: "A" }, { name: "A", value: "1" }] } }));
    await at.refuses(JOBS, "twice", '"A" has another value in env[0]');
  });

  test("says in its status why it is refused, or waits, and follows the rules of apply", async () => {
    const at = await newSite(1);
    const podTemplate = { spec: { hostNetwork: true } };
    const refused = {
      vague: [{ group: { resources: { memory: 16000 } } }, "spec.groups[0].resources.memory"],
      mighty: [{ group: { podTemplate } }, "spec.hostNetwork needs an admin"],
      roaming: [{ clusters: ["local"], group: { command: ["id"] } }, "confined to its own cluster, east"],
      process: [{ group: { image: undefined, command: ["id"] } }, "east cannot"],
      joint: [{ group: { party: "hospital" } }, "spec.groups[0].party: an object may not use links"],
      lost: [{ queue: "absent" }, 'unknown queue "absent"'],
    };
    for (const [name, [fields]] of Object.entries(refused)) await at.createJob(name, fields);
    for (const [name, [, message]] of Object.entries(refused)) {
      await at.shows(JOBS, name, { state: "Refused", message: expect.stringContaining(message) });
    }
    await expect(at.kubectlApply(jobObject("typo", { retrys: 1 }))).rejects.toThrow('unknown field "spec.retrys"');
    expect(await jobsOf(at)).toEqual([]);

    await at.edit(JOBS, "vague", jobObject("vague").spec);
    await at.shows(JOBS, "vague", { state: "Running", observedGeneration: 2 });
    await at.queue("absent", { namespace: "default", maxPriority: 5 });
    await at.shows(JOBS, "lost", { state: "Accepted", message: expect.stringContaining("cpu") });

    await at.kubectl("label", "mjob/lost", "team=a");
    await at.edit(JOBS, "lost", jobObject("lost", { priority: 5, replicas: 2, cpu: 0.5 }).spec);
    await at.refuses(JOBS, "lost", "changes only its priority, preemptOwn, time limit and replicas");
    await at.edit(JOBS, "lost", jobObject("lost", { priority: 5 }).spec);
    const { id, conditions } = await at.shows(JOBS, "lost", { observedGeneration: 3 });
    expect(conditions[0]).toMatchObject({ type: "Synced", status: "True" });
    expect((await (await at.api()).get("jobs", id)).spec.priority).toBe(5);

    await at.remove(JOBS, "vague");
    await at.running(id, 1);
  });

  test("a queue takes jobs and pods only from the namespaces that it admits", async () => {
    const at = await newSite(4);
    await at.queue("team", { access: { namespaces: ["other"] } });
    await at.queue("team.vision", { access: {} });
    const why = `queue team.vision does not admit namespace ${at.namespace}, only other`;
    const metadata = { labels: { "muster.dev/queue": "team.vision" } };
    await at.createJob("job", { queue: "team.vision" });
    await at.createPod("pod", { metadata });
    await at.createPod("gang-0", { metadata, gang: "gang", size: 2, nodeName: "n0" });
    await at.createPod("gang-1", { metadata, gang: "gang", size: 2 });
    await at.shows(JOBS, "job", { state: "Refused", reason: "QueuePolicy", message: why });
    for (const pod of ["pod", "gang-1"]) await expect.poll(() => at.condition(pod)).toMatchObject({ message: why });

    await at.queue("team", { access: { namespaces: ["other", at.namespace] } });
    await at.running("", 4);
  });

  test("that one of two Clusters has taken is not shown as the other last saw it", async () => {
    const at = await newSite(8);
    await at.connect({ ...at.options, name: "twin", schedulerNames: ["yunikorn"] });
    // The other's write has to come late, which it does about one time in four.
    for (let round = 0; round < 20; round++) {
      const name = `late${round}`;
      await at.createJob(name, { queue: name, cpu: 0.1 });
      await at.shows(JOBS, name, { state: "Refused" });
      await at.queue(name, {});
      await at.shows(JOBS, name, { state: "Running" });
    }
  });

  test("is made once across crashes, clusters and installations, and cancelled if deleted meanwhile", async () => {
    const at = await newSite(8);
    await at.connect({ ...at.options, name: "twin", schedulerNames: ["yunikorn"] });
    const rival = await (await site(plane())).connect({ schedulerNames: ["volcano"] });
    await at.createJob("contested", { queue: "absent" });
    await at.shows(JOBS, "contested", { state: "Refused" });
    await Promise.all([at.queue("absent", {}), rival.queue("absent", {})]);
    await at.shows(JOBS, "contested", { state: "Running" });
    expect([...(await jobsOf(at)), ...(await jobsOf(rival))]).toHaveLength(1);
    await rival.muster.kill();
    await at.remove(JOBS, "contested");

    for (const name of ["kept", "dropped", "replaced"]) await at.createJob(name);
    const [kept, dropped, replaced] = await Promise.all(
      ["kept", "dropped", "replaced"].map((name) => at.shows(JOBS, name, { state: "Running" })),
    );
    await at.muster.kill();
    // As if the server had died before it could say what it had made.
    await plane().client.patch(
      JOBS,
      (await at.get(JOBS, "kept")).metadata,
      { status: null },
      { subresource: "status" },
    );
    await at.kubectl("delete", "mjob", "dropped", "replaced");
    await at.createJob("replaced");
    await at.muster.start();

    await at.shows(JOBS, "kept", { id: kept.id, state: "Running" });
    expect((await at.shows(JOBS, "replaced", { state: "Running" })).id).not.toBe(replaced.id);
    for (const { id } of [dropped, replaced]) {
      await expect.poll(async () => (await (await at.api()).get("jobs", id)).status.state).toBe("Killed");
    }
    expect((await jobsOf(at)).filter(({ metadata }) => metadata.name === "kept")).toHaveLength(1);

    await (await at.api()).delete("jobs", kept.id, { force: true });
    await at.shows(JOBS, "kept", { id: kept.id, state: "Killed", reason: "Deleted" });
  });

  test("kubectl applies, scales and deletes a swarm, and nothing else may change it", async () => {
    const at = await newSite(4);
    const template = { image: BUSYBOX_IMAGE, resources: { cpu: 0.5 } };
    await at.createJob("reader", { after: [{ swarm: "cameras" }] });
    const spec = { replicas: 2, items: ["a", "b", "c"], template: { ...template, ports: [80] } };
    await at.kubectlApply({ apiVersion: "muster.dev/v1", kind: "Swarm", metadata: { name: "cameras" }, spec });
    await at.kubectl("wait", "--timeout=90s", "--for=condition=Ready", "mswarm/cameras");
    await at.shows(SWARMS, "cameras", { readyReplicas: 2, heldItemCount: 3, service: `cameras.${at.namespace}` });
    await at.shows(JOBS, "reader", { state: "Running" });

    await at.kubectl("scale", "mswarm/cameras", "--current-replicas=2", "--replicas=3");
    await at.shows(SWARMS, "cameras", { state: "Ready", replicas: 3, observedGeneration: 2 });
    const scale = JSON.parse(await at.kubectl("get", "mswarm/cameras", "--subresource=scale", "-o", "json"));
    expect(scale).toMatchObject({ spec: { replicas: 3 }, status: { replicas: 3 } });
    expect((await at.kubectl("get", "pods", "-l", scale.status.selector, "-o", "name")).match(/pod\//g)).toHaveLength(
      3,
    );
    expect(await at.kubectl("get", "muster")).toMatch(/swarm.muster.dev\/cameras +default +Ready +3 +3 +3 +True/);

    const owner = `is owned by east:swarms.muster.dev/${at.namespace}/cameras`;
    const file = at.muster.write("swarm.json", JSON.stringify({ kind: "Swarm", metadata: { name: "cameras" }, spec }));
    for (const args of [
      ["scale", "swarm", "cameras", "1"],
      ["delete", "swarm", "cameras"],
      ["apply", file],
    ]) {
      expect(await at.muster.run(args)).toMatchObject({ code: 1, stderr: expect.stringContaining(owner) });
    }
    const { actions } = await (await at.muster.client()).allowed("swarms", "cameras");
    expect(actions.filter((action) => /scale|stop|delete/i.test(action))).toEqual([]);

    await at.edit(SWARMS, "cameras", { template: { podTemplate: { spec: { hostPID: true } } } });
    await at.refuses(SWARMS, "cameras", "spec.hostPID needs an admin");
    await at.create(SWARMS, "joint", { template, parties: [{ party: "hospital", replicas: 1, template }] });
    await at.refuses(SWARMS, "joint", "spec.parties: an object may not use links");

    // A namesake elsewhere waits for the name, and has it once this one has gone, even if Muster missed that.
    const namespace = await plane().namespace();
    const namesake = { name: "cameras", namespace };
    const statusOfNamesake = async () => (await plane().client.get(SWARMS, namesake)).status;
    await plane().client.create(SWARMS, { metadata: namesake, spec: { template } });
    await expect.poll(statusOfNamesake).toMatchObject({ state: "Refused", message: expect.stringContaining(owner) });
    await at.muster.kill();
    await at.kubectl("delete", "muster", "--all");
    await at.muster.start();
    await expect.poll(statusOfNamesake).toMatchObject({ state: "Ready", replicas: 1 });
    await expect.poll(() => at.pods()).toEqual([]);
  });

  test("without the permission to list them, their work goes on, and so does all else", async () => {
    const at = await newSite(2);
    await at.createJob("old");
    const { id } = await at.shows(JOBS, "old", { state: "Running" });
    await at.muster.kill();
    await at.remove(JOBS, "old");
    const role = await plane().client.get(ROLES, { name: "muster-objects" });
    await plane().client.patch(ROLES, role.metadata, { rules: [] });
    const canList = () => plane().kubectl("auth", "can-i", "list", "mjob", "--as=system:serviceaccount:muster:muster");
    await expect.poll(() => canList().catch(() => "no")).toBe("no");

    await at.muster.start();
    await at.createPod("plain");
    await at.running("plain", 1);
    await expect
      .poll(() => readFileSync(at.muster.home.serverLog, "utf8"))
      .toMatch(/cannot list resource \\"jobs\\" in API group \\"muster.dev/);
    expect(await at.status("old")).toMatchObject({ state: "Running" });

    await plane().client.patch(ROLES, role.metadata, { rules: role.rules });
    await at.reaches("old", { state: "Killed", reason: "ObjectDeleted" });
    await expect.poll(() => at.pods(id)).toEqual([]);
  });
});
