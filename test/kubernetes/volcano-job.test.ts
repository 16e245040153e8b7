// A Volcano Job on a real kubelet, in a cluster that has no Volcano.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { BUSYBOX_IMAGE, RealNode } from "../harness/kube/index.ts";
import { describeOnRealNode } from "../harness/kube/suites.ts";
import { Site, sharedPlane } from "./site.ts";

describeOnRealNode("a Volcano Job", () => {
  const plane = sharedPlane();

  test("its pods find each other as its plugins promise, and it ends with its client", async () => {
    await RealNode.start(plane());
    const east = await new Site(plane(), await plane().namespace()).connect();
    const example = readFileSync(new URL("../../examples/moving/volcano-job.yaml", import.meta.url), "utf8");
    await east.muster.ok(["submit", "--wait", "-"], { input: example.replaceAll("busybox:1.37", BUSYBOX_IMAGE) });
    expect(await east.muster.ok(["logs", "roll-call", "--task", "client-0"])).toBe("server 0 of 2\nserver 1 of 2");
    expect(await east.status("roll-call")).toMatchObject({ state: "Completed", tasks: { Completed: 1, Killed: 2 } });
  });
});
