import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:tls";
import { expect, test } from "vitest";
import { readCertificate } from "../../src/api/tls/certificate.ts";
import { clientOf } from "../../src/cli/connection/remote.ts";
import { serverConfig } from "../../src/model/schemas/config.ts";
import { checkExposure } from "../../src/server/exposure.ts";
import { Authority } from "../harness/kube/authority.ts";
import { freePort } from "../harness/kube/ports.ts";
import { describeUnless } from "../harness/kube/suites.ts";
import { type Installation, installation } from "../harness/muster.ts";
import { whyNoPostgres } from "../harness/postgres.ts";
import { sharedPostgres } from "../harness/replicas.ts";
import { localJob, serveWith } from "./team.ts";

async function serveTls(muster: Installation, authority: Authority, config = {}) {
  const port = await freePort();
  const issue = () => {
    const { cert, key } = authority.server("IP:127.0.0.1");
    muster.write("tls.key", key);
    muster.write("tls.crt", cert);
    return new X509Certificate(cert).fingerprint256;
  };
  const served = async () => {
    const socket = connect({ host: "127.0.0.1", port, ca: authority.root.cert });
    await once(socket, "secureConnect");
    const { fingerprint256 } = socket.getPeerCertificate();
    socket.destroy();
    return fingerprint256;
  };
  issue();
  const running = await serveWith(muster, {
    listen: `127.0.0.1:${port}`,
    tls: { cert: "tls.crt", key: "tls.key" },
    ...config,
  });
  return { url: `https://127.0.0.1:${port}`, running, rotate: () => expect.poll(served).toBe(issue()) };
}

test("commands trust a private authority only when told to, and the owner's need none", async () => {
  const [muster, laptop] = [installation(), installation()];
  const authority = new Authority(muster.dir);
  const { url, rotate } = await serveTls(muster, authority);
  const token = await muster.ok(["token", "create", "--user=ada", "--role=admin"]);
  const id = await muster.ok(["run", "--detach", "--", "sleep", "600"]);
  const env = { MUSTER_URL: url, MUSTER_TOKEN: token };
  const untrusted = { code: 1, stderr: expect.stringMatching(/cannot trust .* MUSTER_CA_FILE/) };
  expect(await laptop.run(["wait", id], { env })).toMatchObject(untrusted);
  expect(await laptop.ok(["get", "job", id], { env: { ...env, MUSTER_CA_FILE: authority.root.certFile } })).toContain(
    id,
  );
  expect((await laptop.run(["login", url, "--ca-file", authority.root.keyFile])).stderr).toContain("no certificate");
  await laptop.ok(["login", url, "--ca-file", authority.root.certFile], { input: token });
  await rotate();
  expect(await laptop.ok(["exec", id, "--", "echo", "inside"])).toBe("inside");
});

test("a pair of files that cannot be served is refused, and the one at fault is named", async () => {
  const { certFile, keyFile } = new Authority(installation().dir).root;
  const other = new Authority(installation().dir).root.keyFile;
  await expect(readCertificate({ certFile: keyFile, keyFile: certFile })).rejects.toThrow(
    `${keyFile} is not a usable cert`,
  );
  await expect(readCertificate({ certFile, keyFile: certFile })).rejects.toThrow(`${certFile} is not a private key`);
  await expect(readCertificate({ certFile, keyFile: other })).rejects.toThrow(`${other} is not the key of ${certFile}`);
});

const oidc = { issuer: "https://localhost", clientId: "muster", defaultRole: "viewer" };

test.each([
  ["0.0.0.0", {}, "0.0.0.0 is beyond loopback, so it needs TLS"],
  ["::", {}, "needs TLS"],
  ["127.example.com", {}, "needs TLS"],
  ["::1", {}, undefined],
  ["0.0.0.0", { tls: { cert: "a", key: "b" } }, undefined],
  ["0.0.0.0", { trustedProxies: ["10.0.0.0/8"] }, undefined],
  ["::1", { oidc }, "oidc needs advertise"],
  ["::1", { oidc, advertise: "http://muster.example.com" }, "needs an https URL"],
  ["::1", { oidc: { ...oidc, clientSecretFile: "/dev/null" }, advertise: "http://localhost" }, "is empty"],
])("listening on %s with %j: %s", async (host, config, refusal) => {
  const checked = checkExposure({ listen: { host, port: 0 }, config: serverConfig.parse(config) });
  await (refusal ? expect(checked).rejects.toThrow(refusal) : expect(checked).resolves.toBeUndefined());
});

test("serve makes those checks, and reads --trusted-proxy", async () => {
  const muster = installation();
  const unsafe = await muster.run(["serve", "--config", muster.write("config.yaml", JSON.stringify({ oidc }))]);
  expect(unsafe).toMatchObject({ code: 1, stderr: expect.stringContaining("oidc needs advertise") });
  expect(await muster.run(["serve", "--trusted-proxy", "proxy"])).toMatchObject({ code: 2 });
  await muster.serve(["--trusted-proxy", "127.0.0.0/8"]);
  await fetch(`${muster.server().url}/v1/jobs`, { headers: { authorization: "Bearer x", "x-forwarded-for": "::9" } });
  expect((await (await muster.client()).audit()).items).toMatchObject([{ address: "::9" }]);
});

describeUnless(whyNoPostgres(), "replicas with TLS", () => {
  const postgres = sharedPostgres();

  test("a follower passes on requests, terminals and links, through a rotation, and then leads", async () => {
    const [first, second, member] = [installation(), installation(), installation()];
    const authority = new Authority(first.dir);
    const config = { database: await postgres().create(), party: "host" };
    const leader = await serveTls(first, authority, config);
    const [{ url, running }] = await Promise.all([serveTls(second, authority, config), member.start()]);
    const owner = await second.client();
    const { id, secret } = await owner.createToken({ user: "ada", role: "admin" });
    const ada = clientOf({ url, token: secret, ca: authority.root.cert });
    expect(await ada.server()).toMatchObject({ user: "ada", pid: first.server().pid });

    // The member does not trust the certificate, so it signs a value of its connection with the follower.
    await (await member.client()).join((await ada.invite("member", { url })).invitation);
    await leader.rotate();
    await ada.submit([localJob("long", ["sleep", "600"])]);
    await expect.poll(() => ada.exec("long", { command: ["sh", "-c", "exit 7"] })).toBe(7);

    expect(running.stderr).not.toContain("Warning");

    const events = ada.watch({ kind: "Queue", cursor: 0 });
    await events.next();
    const other = await owner.createToken({ user: "vic", role: "viewer" });
    await owner.revokeToken(id);
    await expect(events.next()).rejects.toMatchObject({ code: "Unauthorized" });

    await first.kill("SIGTERM");
    const vic = clientOf({ url, token: other.secret, ca: authority.root.cert });
    expect(await vic.server()).toMatchObject({ user: "vic", pid: second.server().pid });
    await expect(ada.server()).rejects.toMatchObject({ code: "Unauthorized" });
    expect((await owner.audit({ user: "ada", object: "link/member", since: "1h" })).items).toMatchObject([
      { action: "inviteParty", token: id, address: "127.0.0.1" },
    ]);
    expect((await (await member.client()).audit()).items).toMatchObject([
      { action: "joinHost", objects: ["Link/host"] },
    ]);
  });
});
