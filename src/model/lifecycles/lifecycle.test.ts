import { describe, expect, test } from "vitest";
import { clusterLifecycle } from "./cluster.ts";
import { jobLifecycle } from "./job.ts";
import { nodeLifecycle } from "./node.ts";
import { taskLifecycle } from "./task.ts";

describe.each(Object.entries({ jobLifecycle, taskLifecycle, nodeLifecycle, clusterLifecycle }))(
  "%s",
  (_, lifecycle) => {
    const reachableFrom = (start: string) => {
      const reached = new Set([start]);
      for (const state of reached) {
        for (const { from, to } of lifecycle.transitions) if (from.includes(state) && to !== "same") reached.add(to);
      }
      return reached;
    };

    test("reaches every state from New", () => {
      expect(reachableFrom("New")).toEqual(new Set(lifecycle.states));
    });

    test("leaves every state but the final ones", () => {
      expect(lifecycle.states.filter((state) => reachableFrom(state).size === 1)).toEqual(lifecycle.final);
    });
  },
);

test("an event that a state does not accept leads nowhere", () => {
  expect(jobLifecycle.next("Killing", "Fail")).toBeUndefined();
  expect(taskLifecycle.next("Killing", "Complete")).toBeUndefined();
});
