import { expect, test } from "vitest";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { ADA, job, rig } from "./rig.ts";

test.each([
  [{ replicas: 1 }, "now", "Fits"],
  [{ replicas: 2 }, "later", "NoRoom"],
  [{ replicas: 3 }, "later", "GangTimeout"],
  [{ replicas: 2, cpu: 3 }, "never", expect.any(String)],
])("a soft gang of %o, with one of two CPUs free, fits %s", async (size, fits, reason) => {
  const muster = await rig(2);
  await muster.submit("busy");
  const manifest = validateManifest(job("soft", { gang: "soft", ...size }), "Job");
  const [{ clusters }] = await muster.control.commands.forecast(ADA, { items: [{ manifest, path: [] }] });
  expect(clusters).toMatchObject([{ cluster: "east", fits, reason }]);
});

test("a job that waits for one which has already failed would be skipped, unless that is what it waits for", async () => {
  const muster = await rig(2);
  await muster.submit("first");
  await muster.finish("first", { exitCode: 1 });
  const items = ["succeeded", "failed"].map((condition) => ({
    manifest: validateManifest(job("next", { after: [{ job: "first", condition }] }), "Job"),
    path: [],
  }));
  const forecasts = await muster.control.commands.forecast(ADA, { items });
  expect(forecasts.map(({ objection }) => objection)).toEqual(["would be skipped, since first is Failed", undefined]);
});

test("a copy of a job that was not shown whole is refused", async () => {
  const muster = await rig(2);
  await muster.submitAll([job("hers", { group: { env: { KEY: "secret" } } })], { ...ADA, user: "olive" });
  const { spec } = await muster.control.reads.job(ADA, "j1");
  await expect(muster.submitAll([{ metadata: { name: "copy" }, spec }])).rejects.toThrow('"(hidden)" stands for');
});
