import { expect, test } from "vitest";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { loseAndRestore } from "../harness/restore.ts";
import { sharedPlane, site } from "./site.ts";

const uids = (pods) => pods.map(({ metadata }) => metadata.uid).sort();

describeOnControlPlane("after a restore", () => {
  const plane = sharedPlane();

  test("pods that run are adopted, those that ended are counted, and what left no pod is held", async () => {
    const east = await (await site(plane(), 2, 2)).connect();
    const submit = async (name: string, fields = {}) => (await east.submit(name, fields)).metadata.id;
    const [kept, swept] = [await submit("kept"), await submit("swept", { cpu: 2, ttl: "0s" })];
    const gang = await submit("gang", { replicas: 3 });
    await east.running("", 2);
    await east.muster.ok(["backup", "one.db"]);
    for (const id of [kept, swept]) await east.succeed(id, 1);
    await east.running(gang, 3);
    const unknown = await submit("unknown");
    const running = uids(await east.running("", 4));
    await expect.poll(() => east.pods(swept)).toEqual([]);

    await plane().dropLeases();
    await loseAndRestore(east.muster, "one.db");
    await east.reaches("kept", { state: "Completed" });
    await east.reaches("swept", { state: "Suspended", reason: "Restored" });
    await east.reaches("gang", { state: "Running", tasks: { Bound: 3 } });
    await east.reaches(`unknown-${unknown}`, { state: "Running" });
    expect([uids(await east.running("", 4)), await east.used()]).toMatchObject([running, { cpu: "4" }]);
    await east.succeed("", 4);
    await east.reaches("gang", { state: "Completed" });
    await east.muster.ok(["resume", "swept"]);
    await east.succeed(swept, 1);
    await east.reaches("swept", { state: "Completed" });
  });
});
