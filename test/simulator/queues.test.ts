import { expect, test } from "vitest";
import { lines, run, swf, waits } from "./traces.ts";

test("placement rules give each user a queue, and what a queue keeps stays idle", () => {
  const queues = lines(
    "metadata: {name: default}",
    "spec: {allQueues: {placement: [{queue: $user, create: true}], template: {maxRunningJobs: 1}}}",
    "---",
    "{metadata: {name: idle}, spec: {min: {cpu: 2}, keep: {cpu: 2}}}",
  );
  // The last number of each job is its user.
  const log = swf(4, [0, 10, 1, 10, 1], [0, 10, 1, 10, 1], [0, 30, 1, 30, 2], [21, 10, 2, 10, 3]);
  expect(waits(run(log, { queues }))).toEqual({ 1: 0, 2: 10, 3: 0, 4: 9 });
});
