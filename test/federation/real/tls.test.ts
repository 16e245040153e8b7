import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { Authority } from "../../harness/kube/authority.ts";
import { freePort } from "../../harness/kube/ports.ts";
import { CLI, installation } from "../../harness/muster.ts";

test("two people can follow the page on joint jobs", async () => {
  const page = readFileSync(new URL("../../../docs/federation.md", import.meta.url), "utf8");
  const port = await freePort();
  const people = { "hospital-a": installation(), "hospital-b": installation() };
  const outputs = [];
  for (const [, who, written] of page.matchAll(/```sh\n# at ([\w-]+).*?\n(.*?)```/gs)) {
    const commands = written
      .replace("0.0.0.0", "127.0.0.1")
      .replace("muster.a.example", "localhost")
      .replaceAll("7420", `${port}`);
    const shell = people[who].spawnProgram("sh", [
      "-ec",
      `muster() { "${process.execPath}" "${CLI}" "$@"; }\n${commands}`,
    ]);
    if (commands.trimEnd().endsWith("&")) {
      await expect.poll(() => shell.stderr).toContain('"ready"');
      continue;
    }
    expect(await shell.result).toMatchObject({ code: 0 });
    outputs.push(shell.stdout);
    people["hospital-b"].write("invitation.txt", readFileSync(join(people["hospital-a"].dir, "invitation.txt")));
  }
  const [, joined, explained, approved, finished] = outputs;
  expect(joined).toMatch(/State: +Synced/);
  expect(explained).toContain("waits for hospital-b to approve it");
  expect(approved).toMatch(/MUSTER_INPUT_SCANS.*is approved.*rank 1 of 2 reads \/data\/scans/s);
  expect(finished).toMatch(/hospital-b +- +Completed.*rank 0 of 2/s);
  expect(finished).not.toContain("/data/scans");
});

test("TLS may end at a proxy only if the member trusts its certificate", async () => {
  const [host, member] = [installation(), installation()];
  const authority = new Authority(host.dir);
  const port = await freePort();
  const proxy = createServer(authority.server("IP:127.0.0.1"), (outer) => {
    const inner = connect(port, "127.0.0.1");
    for (const socket of [outer, inner]) socket.on("error", () => {});
    outer.pipe(inner).pipe(outer);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  await host.serve([
    "--party",
    "a",
    "--listen",
    `127.0.0.1:${port}`,
    "--advertise",
    `https://127.0.0.1:${proxy.address().port}`,
  ]);
  const { invitation } = await (await host.client()).invite("b");

  await expect((await member.client()).join(invitation)).rejects.toThrow("TLS ends at a proxy whose certificate");
  await member.kill("SIGTERM");
  await member.serve([], { env: { NODE_EXTRA_CA_CERTS: authority.root.certFile } });
  await (await member.client()).join(invitation);
  await expect.poll(async () => (await (await host.client()).get("links", "b")).status.state).toBe("Synced");
});

test("says what is missing before an invitation or TLS can be had", async () => {
  const muster = installation();
  const refusal = async (...args: string[]) => (await muster.run(args)).stderr;
  expect(await refusal("serve", "--tls-cert", "cert.pem")).toContain("needs both --tls-cert and --tls-key");
  expect(await refusal("serve", "--tls-cert", "cert.pem", "--tls-key", "key.pem")).toMatch(
    /cannot serve TLS.*cert\.pem/,
  );
  expect(await refusal("link", "invite", "b")).toContain("serve --party NAME");
  await muster.kill("SIGTERM");
  await muster.serve(["--party", "a", "--trusted-proxy", "127.0.0.1"]);
  expect(await refusal("link", "invite", "b", "--url", "http://muster.example")).toContain("needs TLS");

  // The proxy says that the caller is on another machine, and no https address is advertised.
  const dial = (from: string) =>
    new WebSocket(`${muster.server().url.replace("http", "ws")}/v1/federation`, {
      headers: { "x-forwarded-for": from },
    });
  await expect(once(dial("192.0.2.7"), "open")).rejects.toThrow("403");
  const near = dial("127.0.0.1");
  await once(near, "open");
  near.terminate();
});
