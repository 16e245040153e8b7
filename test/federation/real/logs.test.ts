import { expect, test } from "vitest";
import { installation } from "../../harness/muster.ts";

test("a gap in a member's log is marked at the host, with its cause", async () => {
  const [host, lab] = [installation(), installation()];
  await host.serve(["--config", host.write("config.yaml", "party: host")]);
  const [hosting, member] = [await host.client(), await lab.client()];
  const command = ["seq", "20000"];
  await member.join((await hosting.invite("lab", { url: host.server().url })).invitation);
  await member.apply([
    { kind: "Cluster", metadata: { name: "local" }, spec: { executor: "local", options: { maxLogSize: "4Ki" } } },
    {
      kind: "Link",
      metadata: { name: "host" },
      spec: { allowLocal: true, shareLogs: true, autoApprove: [{ command, max: { cpu: 1 } }] },
    },
  ]);
  await hosting.submit([{ metadata: { name: "long" }, spec: { groups: [{ command, party: "lab" }] } }]);
  await hosting.wait("long");
  expect(await host.ok(["logs", "long"])).toMatch(/^1\n[\d\n]+\n\[muster: \d+ bytes .* maxLogSize\]\n[\d\n]+\n20000$/);
});
