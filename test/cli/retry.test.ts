import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { installation } from "../harness/muster.ts";
import { shell } from "./jobs.ts";

const VOLUME = "--volume=out:1Gi:/out";

test("a retried array has the volume and the logs of the job before it, even once that is deleted", async () => {
  const muster = installation();
  const script = `cd "$MUSTER_VOLUME_OUT"
    if [ $MUSTER_INDEX = 2 ]; then [ -e checkpoint ] || { touch checkpoint; echo fell; exit 1; }; echo found *; fi
    touch result-$MUSTER_INDEX; echo done $MUSTER_INDEX`;
  const first = await muster.ok(shell(script, "-d", "--name=sweep", "--array=4", VOLUME));
  expect((await muster.run(["wait", first])).code).toBe(1);
  const second = await muster.ok(["retry", "sweep"]);
  await muster.ok(["wait", second]);
  const expected = ["done 0", "done 1", "done 2", "done 3", "found checkpoint result-0 result-1 result-3"];
  const lines = async () => (await muster.ok(["logs", "sweep"])).split("\n").sort();
  expect(await lines()).toEqual(expected);
  expect(await muster.ok(["describe", "job", first])).toMatch(new RegExp(`Retried by: +${second}`));
  await muster.ok(["delete", "job", first]);
  expect(await lines()).toEqual(expected);
});

test("retrying all failed jobs twice runs their work once", async () => {
  const muster = installation();
  await muster.run(shell("test -e mended && echo ran >> runs"));
  muster.write("mended", "");
  await muster.ok(["wait", await muster.ok(["retry", "--state=failed"])]);
  await muster.run(["retry", "--state=failed"]);
  expect((await (await muster.client()).list("jobs", {})).items).toHaveLength(2);
  expect(readFileSync(`${muster.dir}/runs`, "utf8")).toBe("ran\n");
});

test("a retry whose volumes have gone says so, and runs nothing", async () => {
  const muster = installation();
  await muster.run(shell("echo ran >> runs; test -e mended", "--name=train", "--ttl=0s", VOLUME));
  await expect.poll(() => muster.ok(["get", "events", "--job=train"])).toContain("VolumesRemoved");
  muster.write("mended", "");
  expect(await muster.run(["retry", "train"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("were removed"),
  });
  await muster.ok(["wait", await muster.ok(["retry", "--from-scratch", "train"])]);
  expect(readFileSync(`${muster.dir}/runs`, "utf8")).toBe("ran\nran\n");
});
