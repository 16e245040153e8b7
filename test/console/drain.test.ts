import { expect, test } from "vitest";
import { NODES } from "../../src/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { sharedPlane, site } from "../kubernetes/site.ts";
import { describeInBrowser, goTo, press, shows, visit } from "./visitor.ts";

describeOnControlPlane("on Kubernetes", () => {
  describeInBrowser("a node's dialog", () => {
    const plane = sharedPlane();

    test("cordons the Node, and lets it take work again", async () => {
      const at = await (await site(plane(), 2)).connect();
      const isCordoned = async () => (await plane().client.get(NODES, { name: "n0" })).spec.unschedulable ?? false;
      const page = await visit(await at.muster.ok(["console", "--no-open"]));
      await goTo(page, "/nodes?cluster=east&node=n0");
      await press(page, "Drain", "Drain it");
      await shows(page, "it is cordoned", "dialog");
      expect(await isCordoned()).toBe(true);
      await at.submit("waits");
      await at.reaches("waits", { state: "Accepted", reason: "NoRoom" });

      await press(page, "Restore");
      await shows(page, "Healthy", "dialog");
      expect(await isCordoned()).toBe(false);
      await shows(page, "waits", "dialog");
    });
  });
});
