import { expect, onTestFinished, test } from "vitest";
import { toAmounts } from "../../src/model/resources.ts";
import { Rig } from "./rig.ts";

test("a foreign pod's GPU model counts against its queue after a restart, while its cluster is out of reach", async () => {
  const owningJob = { key: "p", name: "p", kind: "Pod", queue: "default", priority: 0 };
  const needs = { resources: toAmounts({ gpu: 1 }) };
  const pod = { id: "p", name: "p", namespace: "ns", needs, owningJob, rawStatus: "Pending" };
  let isReachable = true;
  let report: (observation: object) => void;
  const executor = {
    register: () => (isReachable ? Promise.resolve() : Promise.reject(new Error("no answer"))),
    async watch(listener) {
      report = listener;
      report({ type: "node", node: { name: "n", gpus: [{ id: "0", model: "a100" }] } });
      report({ type: "pod", pod });
    },
    bind: async (_, node) => report({ type: "pod", pod: { ...pod, node, rawStatus: "Running" } }),
    close: async () => {},
  };
  const muster = new Rig();
  onTestFinished(() => muster.database.destroy());
  await muster.restart();
  muster.clusters.set("east", { connect: () => executor });
  await muster.addCluster("east", []);
  await muster.clock.advance(2000);
  expect(muster.used()).toEqual({ gpu: "1", "gpu/a100": "1" });

  isReachable = false;
  await muster.restart();
  expect(await muster.states("p")).toEqual(["Recovering"]);
  expect(muster.used()).toEqual({ gpu: "1", "gpu/a100": "1" });
});
