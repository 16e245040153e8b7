import { expect, test, vi } from "vitest";
import { rig } from "./rig.ts";

// A kind that the rest of control has never heard of: a batch job that gives up at its second failed task.
vi.mock("../../src/control/workloads/registry.ts", async (original) => {
  const { workloadsByKind } = await original();
  const { failJob } = await import("../../src/control/jobs/index.ts");
  const { batchWorkload } = await import("../../src/control/workloads/batch/index.ts");

  function impatientWorkload(deps) {
    const batch = batchWorkload(deps);
    return {
      ...batch,
      takes: (spec) => spec.groups[0].name === "impatient",
      taskEnded(task, end) {
        const { job } = task;
        batch.taskEnded(task, end);
        if (task.state !== "Failed") return;
        job.update({ strikes: (job.record.strikes ?? 0) + 1 });
        if (job.record.strikes === 2) failJob(job, { reason: "OutOfPatience", message: "two tasks failed" });
      },
    };
  }

  return { workloadsByKind: (deps) => ({ ...workloadsByKind(deps), impatient: impatientWorkload(deps) }) };
});

test("a new kind needs only its line in the registry, and its kind and its state outlast a restart", async () => {
  const muster = await rig(6);
  await muster.submit("new", { gang: "none", replicas: 3, group: { name: "impatient" } });
  await muster.submit("usual", { gang: "none", replicas: 3 });
  for (const name of ["new", "usual"]) await muster.finish(name, { exitCode: 1 }, [0]);
  await muster.clock.advance(2000);
  await muster.restart();
  expect(await muster.states("new", "usual")).toEqual(["Running", "Running"]);

  for (const name of ["new", "usual"]) await muster.finish(name, { exitCode: 1 }, [1]);
  expect((await muster.status("new")).reason).toBe("OutOfPatience");
  expect(muster.running("new")).toEqual([]);
  expect(await muster.states("usual")).toEqual(["Running"]);
});
