import { expect, test } from "vitest";
import { BUDGETS, PODS } from "../../../src/kube/index.ts";
import { podDraft } from "../../harness/kube/index.ts";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import { NODE, sharedCluster } from "./fixtures.ts";
import { kubeSite } from "./site.ts";

describeOnControlPlane("disruption budgets", () => {
  const cluster = sharedCluster();
  const budget = (namespace, name, selector) =>
    cluster.client.create(BUDGETS, { metadata: { namespace, name }, spec: { maxUnavailable: 0, selector } });

  test("shield the pods that they select, while they allow no disruption", async () => {
    const { client, plane } = cluster;
    const site = await kubeSite(plane);
    const { namespace } = site;
    const driver = await site.connect();
    const make = async (app) => {
      const draft = podDraft({ namespace, name: app, labels: { app } }, { schedulerName: "muster" });
      return (await driver.sees(await client.create(PODS, draft))).id;
    };
    const ids = [await make("db"), await make("web"), "unknown"];
    const shielded = () => ids.map((id) => driver.executor.isPreemptedLast(id));

    await budget(await plane.namespace(), "elsewhere", {});
    await budget(namespace, "of-nothing", undefined);
    await budget(namespace, "db", { matchLabels: { app: "db" } });
    await expect.poll(shielded).toEqual([true, false, false]);

    const status = JSON.stringify({ status: { disruptionsAllowed: 1 } });
    await plane.kubectl("patch", "pdb", "db", "-n", namespace, "--subresource=status", "--type=merge", "-p", status);
    await expect.poll(shielded).toEqual([false, false, false]);

    const all = await budget(namespace, "all", {});
    await expect.poll(shielded).toEqual([true, true, false]);
    await client.delete(BUDGETS, all.metadata);
    await expect.poll(shielded).toEqual([false, false, false]);
  });

  test("shield a task's pod, also if they were there first", async () => {
    const site = await kubeSite(cluster.plane);
    await budget(site.namespace, "trainers", { matchExpressions: [{ key: "role", operator: "Exists" }] });
    const driver = await site.connect();
    const podTemplate = { metadata: { labels: { role: "trainer" } } };
    const tasks = [{ podTemplate }, {}].map((fields) => driver.task(["sleep", "600"], { node: NODE, ...fields }));
    for (const task of tasks) await driver.executor.start(task);
    expect(tasks.map(({ id }) => driver.executor.isPreemptedLast(id))).toEqual([true, false]);
  });
});
