import { expect, test } from "vitest";
import { installation } from "../harness/muster.ts";
import { barriers, describeInBrowser, goTo, names, shows, visit } from "./visitor.ts";

describeInBrowser("budgets in the console", () => {
  test("a queue's page shows the budgets over it, and what it does about idle GPUs", async () => {
    const muster = installation();
    const queue = (name, spec) => ({ kind: "Queue", metadata: { name }, spec });
    await (await muster.client()).apply([
      queue("lab", { budgets: [{ gpuHours: 1000, period: "7d" }] }),
      queue("lab.vision", {
        budgets: [{ gpuHours: 0, period: "1d", model: "h100", whenSpent: "borrow" }],
        idleGpus: { warnAfter: "30m", reclaimAfter: "1h" },
      }),
      queue("other", { budgets: [{ gpuHours: 5, period: "1d", per: "user" }] }),
    ]);
    const page = await visit(await muster.ok(["console", "--no-open"]));
    await goTo(page, "/queues?queue=lab.vision");
    await shows(page, "0 GPU-hours of h100 in 1d, then work only borrows");
    await shows(page, "Spent");
    await shows(page, "warned after 30m; may be preempted after 1h");
    expect(await names(page, "Budgets")).toEqual(["lab.vision", "lab"]);
    expect(await barriers(page)).toEqual([]);
  });
});
