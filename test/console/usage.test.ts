import { expect, test, vi } from "vitest";
import { installation } from "../harness/muster.ts";
import { describeInBrowser, goTo, names, shows, visit } from "./visitor.ts";

describeInBrowser("a job's measured use in the console", () => {
  test("is plotted against its request, by group, and still is after its end and a restart", async () => {
    const muster = installation();
    const client = await muster.client();
    const holding = `globalThis.kept = Buffer.alloc(150 * 2 ** 20, 1); setInterval(() => {}, 1000)`;
    const groups = [
      { name: "large", command: [process.execPath, "-e", holding], resources: { cpu: "500m", memory: "512Mi" } },
      { name: "small", command: ["sleep", "600"], resources: { cpu: "100m" } },
    ];
    const [{ metadata }] = await client.submit([{ metadata: { name: "holder" }, spec: { groups } }]);
    const { url, token } = muster.server();
    // Asking for the top tasks has them measured at once.
    const hasSteps = async () => {
      await client.top();
      const answer = await fetch(`${url}/v1/jobs/holder/measurements`, {
        headers: { authorization: `Bearer ${token}` },
      });
      const { items } = await answer.json();
      return items.length > 1 && items.at(-1).memory?.highest > 150 * 2 ** 20;
    };
    await vi.waitUntil(hasSteps, { timeout: 60_000, interval: 500 });
    await client.cancel(metadata.id);
    await client.wait(metadata.id);
    await muster.restart();

    const page = await visit((await (await muster.client()).ticket()).url);
    await goTo(page, `/jobs/${metadata.id}`);
    const memory = page.getByRole("slider", { name: "Memory" });
    await expect.poll(() => names(page, "Usage")).toEqual(["large", "large", "small", "small"]);
    await memory.press("PageUp");
    await expect.poll(() => memory.getAttribute("aria-valuenow")).toBe("0");
    const highest: number[] = [];
    for (let at = 0; at <= Number(await memory.getAttribute("aria-valuemax")); at++) {
      await expect.poll(() => memory.getAttribute("aria-valuenow")).toBe(`${at}`);
      const text = await memory.getAttribute("aria-valuetext");
      highest.push(Number(/Highest ([\d.]+)\sMiB, Asked 512\sMiB$/.exec(text)?.[1] ?? 0));
      await memory.press("ArrowRight");
    }
    expect(Math.max(...highest)).toBeGreaterThan(150);
    expect(await page.getByRole("slider").count()).toBe(2);

    await page.getByRole("combobox", { name: "Group to plot" }).selectOption("small");
    await shows(page, "Asked 0.1");
    expect(await memory.getAttribute("aria-valuetext")).not.toContain("Asked");
  });
});
