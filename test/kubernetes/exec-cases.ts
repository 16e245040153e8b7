// Cases for kubelet.test.ts, whose kubelet they share.
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { PODS } from "../../src/kube/index.ts";
import { runShell, useShell } from "../cli/terminal-cases.ts";
import { BUSYBOX_IMAGE, type ControlPlane } from "../harness/kube/index.ts";
import { exampleRules } from "./operators/site.ts";
import { Site } from "./site.ts";

const IDLE = ["sh", "-c", "trap 'exit 0' TERM; sleep 600 & wait"];
const rules = exampleRules("muster", "muster-leases");

export function execCases(plane: () => ControlPlane) {
  test("exec and run -it give a shell in a pod, on a real terminal, with the example's role", async () => {
    const { kubeconfig } = await plane().serviceAccount("example", rules);
    const east = await new Site(plane(), await plane().namespace()).connect({ kubeconfig });
    await east.submit("train", { cpu: 0.1, group: { command: IDLE } });
    await east.running("", 1);
    await Promise.all([
      useShell(east.muster, ["exec", "train"], "train"),
      runShell(east.muster, "--image", BUSYBOX_IMAGE),
    ]);
  });

  test("exec enters a container of another's pod, and names a permission that it lacks", async () => {
    const east = await new Site(plane(), await plane().namespace()).connect();
    const { muster, namespace } = east;
    const containers = ["app", "proxy"].map((name) => ({
      name,
      image: BUSYBOX_IMAGE,
      command: IDLE,
      env: [{ name: "WHO", value: name }],
    }));
    await plane().client.create(PODS, {
      metadata: { name: "web", namespace },
      spec: { schedulerName: "muster", containers },
    });
    await east.running("web", 1);
    const who = (...flags: string[]) =>
      muster.run(["exec", "web", ...flags, "--", "sh", "-c", "echo $WHO; cat"], { input: "in" });
    expect(await Promise.all([who(), who("--container=proxy"), who("--container=proxi")])).toMatchObject([
      { code: 0, stdout: "app\nin" },
      { code: 0, stdout: "proxy\nin" },
      { code: 1, stderr: 'its pod has no container "proxi"; did you mean "proxy"?\n' },
    ]);

    const older = rules.filter(({ resources }) => !resources.includes("pods/exec"));
    await east.connect({ kubeconfig: (await plane().serviceAccount("older", older)).kubeconfig });
    await expect.poll(async () => (await who()).stderr).toContain("needs get and create on pods/exec");
    expect(await east.cluster()).toMatchObject({ state: "Running" });

    await checkCredentials(plane(), { name: "web", namespace });
  });
}

/** An exec has a connection of its own, so each way to reach a cluster is tried again. */
async function checkCredentials(plane: ControlPlane, pod: { name: string; namespace: string }) {
  const exec = async (parts: object) => {
    const client = await plane.connect(plane.writeKubeconfig(parts));
    return client.exec(pod, { command: ["sh", "-c", "exit 4"], container: "app", input: [], output() {} });
  };
  const { certFile, keyFile } = plane.authority.user("ada");
  await expect(exec({ user: { "client-certificate": certFile, "client-key": keyFile } })).rejects.toThrow(
    'User "ada" cannot',
  );
  const as = { token: plane.token, as: "zoë" };
  await expect(exec({ user: as })).rejects.toThrow('User "zoë" cannot');
  expect(await exec({ user: { ...as, "as-groups": ["a", "system:masters"] } })).toBe(4);

  const apiVersion = "client.authentication.k8s.io/v1";
  const credential = JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token: "%s" } });
  const script = `#!/bin/sh\n[ -e "$0.ran" ] && token=${plane.token}\n: >"$0.ran"\nprintf '${credential}' "\${token:-stale}"`;
  const command = plane.write("stale-at-first", script);
  chmodSync(command, 0o755);
  expect(await exec({ user: { exec: { apiVersion, command } } })).toBe(4);

  await expect(exec({ cluster: { "tls-server-name": "other.test" } })).rejects.toThrow(/cannot reach .*other.test/);

  const tunnels = [];
  const proxy = createServer().on("connect", ({ url, headers }, client) => {
    tunnels.push([url, headers["proxy-authorization"]]);
    const server = connect(plane.port, "127.0.0.1").on("error", () => client.destroy());
    client.on("error", () => server.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(server).pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  expect(await exec({ cluster: { "proxy-url": `http://ada:pw@127.0.0.1:${proxy.address().port}` } })).toBe(4);
  expect(tunnels).toEqual([[`127.0.0.1:${plane.port}`, `Basic ${btoa("ada:pw")}`]]);
}
