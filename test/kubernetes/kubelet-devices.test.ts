// A real kubelet starts a pod only if its claims are as Kubernetes' own scheduler would have left them.
import { expect, test } from "vitest";
import { startDeviceDriver } from "../harness/kube/device-driver.ts";
import { claimOf, classOf, DEVICE_FEATURES, fromTemplate, plainDevices, sliceOf } from "../harness/kube/devices.ts";
import { BUSYBOX_IMAGE, RealNode } from "../harness/kube/index.ts";
import { describeOnRealNode } from "../harness/kube/suites.ts";
import { Site, sharedPlane } from "./site.ts";

const GPU = "nvidia.com/gpu";

describeOnRealNode("devices on a real kubelet", () => {
  const plane = sharedPlane(DEVICE_FEATURES);

  test("it has the devices of tasks, claims and extended resources prepared, and released at their ends", async () => {
    const node = await RealNode.start(plane(), { featureGates: { DRAExtendedResource: true } });
    const prepared = await startDeviceDriver(plane(), node);
    const east = new Site(plane(), await plane().namespace());
    const slice = sliceOf(node.name, { devices: plainDevices(5) });
    const items = [classOf("any", { extendedResourceName: GPU }), slice, claimOf("one")];
    await east.kubectlApply({ apiVersion: "v1", kind: "List", items });
    await east.connect();

    const command = ["sh", "-c", "echo $PET_NPROC_PER_NODE $(df /dev/shm | grep -c ' 65536 '); exec sleep 600"];
    const main = (resources) => ({ name: "main", image: BUSYBOX_IMAGE, command, resources });
    const claims = [{ name: "devices" }];
    const podTemplate = { spec: { ...fromTemplate("one"), containers: [{ name: "main", resources: { claims } }] } };
    await east.submit("own", { group: { command, resources: { cpu: 0.1, gpu: 2 } } });
    await east.submit("claiming", { cpu: 0.1, group: { command, podTemplate } });
    await east.createPod("plain", { containers: [main({ limits: { [GPU]: "1" } })], terminationGracePeriodSeconds: 1 });
    await east.createPod("claimed", {
      containers: [main({ claims })],
      ...fromTemplate("one"),
      terminationGracePeriodSeconds: 1,
    });
    await east.running("", 4);
    expect([...prepared.values()].flat().sort()).toEqual(["d0", "d1", "d2", "d3", "d4"]);
    await expect.poll(() => east.muster.ok(["logs", "own"])).toBe("2 0");
    await expect.poll(() => east.muster.ok(["logs", "claiming"])).toBe("1 0");

    await east.muster.ok(["cancel", "--all-users", "--state", "active"]);
    await expect.poll(() => prepared.size).toBe(0);
    await east.muster.ok(["run", "--image", BUSYBOX_IMAGE, "--cpu", "0.1", "--gpu", "5", "--", "true"]);
  });
});
