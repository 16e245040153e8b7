import { linkSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { describeUnless } from "../harness/kube/suites.ts";
import { installation } from "../harness/muster.ts";
import { SmallDisk, whyNoSmallDisk } from "../harness/small-disk.ts";
import { barriers, describeInBrowser, goTo, shows, visit } from "./visitor.ts";

describeInBrowser("gaps in a log in the console", () => {
  describeUnless(whyNoSmallDisk(), "on a disk that fills", () => {
    test("each is shown in its place, also one at the very end", async () => {
      const disk = new SmallDisk(1);
      onTestFinished(() => disk.remove());
      const muster = installation();
      const local = join(muster.home.dir, "clusters", "local");
      mkdirSync(local, { recursive: true, mode: 0o700 });
      symlinkSync(disk.path, join(local, "logs"));
      const spec = { executor: "local", options: { maxLogSize: "1Ki" } };
      await (await muster.client()).apply([{ kind: "Cluster", metadata: { name: "local" }, spec }]);
      // Each line is a quarter of the cap. The last write is lost, as it begins a segment on a disk with no room.
      const script = `for n in 1 2 3 4 5 6; do printf '%-255s\\n' $n; done; until [ -e go ]; do sleep 0.02; done; echo lost`;
      const id = await muster.ok(["run", "--detach", "--name=gaps", "--", "sh", "-c", script]);
      await expect.poll(() => muster.ok(["logs", "gaps"])).toMatch(/6$/);

      const page = await visit(await muster.ok(["console", "--no-open"]));
      await goTo(page, "/jobs/gaps?tab=logs");
      const lines = async () => (await page.getByRole("log").locator("p").allTextContents()).map((line) => line.trim());
      const kept = [
        "1",
        "[muster: 512 bytes are missing here: the log outgrew its cluster's maxLogSize]",
        "4",
        "5",
        "6",
      ];
      await expect.poll(lines).toEqual(kept);
      // The segment that is dropped next must not make room.
      linkSync(join(disk.path, id, `${id}-main-0-1.more`, "768"), join(disk.path, "pinned"));
      disk.fill();
      muster.write("go", "");
      await shows(page, "Completed", ".page-title");
      await expect
        .poll(lines)
        .toEqual([...kept, expect.stringContaining("5 bytes are missing here: the server's disk")]);
      expect(await page.locator("[role=log] .gap").count()).toBe(2);
      expect(await barriers(page)).toEqual([]);
    });
  });
});
