import { expect, test } from "vitest";
import { localSite } from "./site.ts";

test("labels and draining are reported at once, and last across restarts", async () => {
  const site = localSite();
  const first = await site.connect();
  await Promise.all([
    first.executor.changeNode("local", { labels: { disk: "ssd", rack: "7", "kubernetes.io/arch": null } }),
    first.executor.changeNode("local", { drained: true }),
    first.executor.changeNode("local", { labels: { rack: null } }),
  ]);
  const changed = first.nodes.at(-1);
  expect(Object.keys(changed.labels).sort()).toEqual(["disk", "kubernetes.io/hostname", "kubernetes.io/os"]);
  expect(changed).toMatchObject({ labels: { disk: "ssd" }, unschedulable: "it was drained" });
  await first.executor.close();

  const second = await site.connect();
  expect(second.nodes).toEqual([changed]);
  await second.executor.changeNode("local", { drained: false });
  expect(second.nodes.at(-1)).toEqual({ ...changed, unschedulable: undefined });
  await expect(second.executor.changeNode("other", { drained: true })).rejects.toThrow('there is no node "other"');
});

test("a damaged file is named, and not taken to mean that the node was restored", async () => {
  const site = localSite();
  await (await site.connect()).executor.close();
  const path = site.write("data/node.json", '{"labels": {}, "drai');
  await expect(site.connect()).rejects.toThrow(`cannot read ${path}`);
});
