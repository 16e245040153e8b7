import { expect, test } from "vitest";
import { ObservedJob } from "./observed-job.ts";
import { countSucceeded, isNewRun, joinRun, succeededInAll, succeededInRun } from "./runs.ts";

const gang = { name: "g", size: 2 };

function jobWith(record: object) {
  const definition = { spec: { gang: "hard", groups: [] }, source: { ownerId: "a" } };
  return new ObservedJob({ save() {}, touch() {} }, { definition, record: { ended: {}, ...record } });
}

function allocate(job: ObservedJob, ownerId: string) {
  const [task, pod] = [{ state: "Allocated" }, { gang, member: "worker", owningJob: { ownerId } }];
  job.tasks.add(task);
  job.pods.set(task, pod);
  return { task, pod };
}

function runWhole(job: ObservedJob, ownerId: string) {
  const members = [allocate(job, ownerId), allocate(job, ownerId)];
  for (const { task, pod } of members) {
    joinRun(job, pod);
    task.state = "Bound";
  }
  for (const { pod } of members) countSucceeded(job, pod);
  job.tasks.clear();
}

test("past runs still count in all, and do not make the record grow", () => {
  const job = jobWith({ tallies: [] });
  for (const owner of "abcde") runWhole(job, owner);
  const of = { gang: "g", member: "worker" };
  expect([succeededInAll(job, of), succeededInRun(job, of), job.record.tallies.length]).toEqual([10, 2, 2]);
  expect([succeededInAll(job, { gang: "other" }), succeededInAll(job, { member: "master" })]).toEqual([0, 0]);
});

test("successes that name no gang, as those from stored format 1 do, count for any", () => {
  const job = jobWith({ tallies: [{ owner: "a", succeeded: 2 }] });
  expect(["a", "b"].map((owner) => isNewRun(job, gang, [allocate(job, owner).task]))).toEqual([false, true]);
  job.tasks.clear();
  runWhole(job, "b");
  expect([succeededInAll(job, { gang: "g" }), succeededInRun(job, { gang: "g" })]).toEqual([4, 2]);
});
