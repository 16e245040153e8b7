import { expect, test } from "vitest";
import { rig } from "./rig.ts";

test("an array that one cluster lets start nothing goes to another", async () => {
  const muster = await rig(2);
  muster.cluster.deferral = "no such namespace";
  const west = await muster.addCluster("west", [2]);
  await muster.submit("sweep", { gang: "none", replicas: 3 });
  expect(await muster.status("sweep")).toMatchObject({
    state: "Accepted",
    reason: "ClusterRefused",
    message: expect.stringContaining("east: no such namespace"),
  });
  await muster.clock.advance(1000);
  expect(west.running).toHaveLength(2);
  await muster.finish("sweep");
  await muster.finish("sweep");
  expect(await muster.status("sweep")).toMatchObject({ state: "Completed", cluster: "west", tasks: { Completed: 3 } });
});

test("how one attempt's preparing went says nothing of the next", async () => {
  const muster = await rig(2);
  let fail: (error: Error) => void;
  muster.cluster.preparing = new Promise((_, reject) => {
    fail = reject;
  });
  await muster.submit("train");
  muster.cluster.end("j1-main-0-1", { reason: "Evicted" });
  await muster.clock.advance();
  expect(await muster.status("train")).toMatchObject({ state: "Reserving", attempt: 2 });
  muster.cluster.preparing = undefined;
  fail(new Error("its pod is gone"));
  await muster.clock.advance();
  expect(await muster.status("train")).toMatchObject({ state: "Running", attempt: 2 });
});
