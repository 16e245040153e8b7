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
