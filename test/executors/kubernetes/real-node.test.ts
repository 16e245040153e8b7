import { afterAll, beforeAll } from "vitest";
import { ControlPlane, RealNode } from "../../harness/kube/index.ts";
import { describeOnRealNode } from "../../harness/kube/suites.ts";
import { executorContract } from "../contract.ts";
import { KubeSite } from "./site.ts";

describeOnRealNode("on a real kubelet", () => {
  let plane: ControlPlane;
  beforeAll(async () => {
    plane = await ControlPlane.start();
    await RealNode.start(plane);
  });
  afterAll(() => plane?.stop());

  executorContract("kubernetes", () => KubeSite.open(plane));
});
