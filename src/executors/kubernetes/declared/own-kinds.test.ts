import { expect, test } from "vitest";
import { OWN_JOB } from "./own-kinds.ts";

const object = { metadata: { name: "train", generation: 1 } };

test("a job that was deleted before any status named it is shown as deleted, and one that was never made as refused", () => {
  expect(OWN_JOB.status(object, { generation: 1, isUnmade: false })).toMatchObject({
    state: "Killed",
    reason: "Deleted",
  });
  const refusal = { reason: "UnknownQueue", message: "unknown queue" };
  expect(OWN_JOB.status(object, { generation: 1, isUnmade: true, refusal })).toMatchObject({
    state: "Refused",
    ...refusal,
  });
});
