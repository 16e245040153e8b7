import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { basename } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import {
  credentialsFromText,
  credentialsInCluster,
  flattenKubeconfig,
  KubeClient,
  NODES,
} from "../../src/kube/index.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { ControlPlane } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";

describeOnControlPlane("credentials", () => {
  let plane: ControlPlane;
  beforeAll(async () => {
    plane = await ControlPlane.start();
  });
  afterAll(() => plane?.stop());

  const clientWith = (parts, options?) => plane.connect(plane.writeKubeconfig(parts), options);
  const noCa = { "certificate-authority-data": undefined };

  function clientFrom(credentials) {
    const client = new KubeClient(credentials);
    onTestFinished(() => client.close());
    return client;
  }

  async function userOf(client) {
    const path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
    return (await client.request({ method: "POST", path, body: {} })).status.userInfo;
  }
  const nameOf = async (client) => (await userOf(await client)).username;

  /** A plugin that prints what it was last given, and records what each run was told. */
  function plugin(name) {
    const apiVersion = "client.authentication.k8s.io/v1";
    const path = plane.write(name, '#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >>"$0.runs"\ncat "$0.$1$SUFFIX"\n');
    chmodSync(path, 0o755);
    const env = [{ name: "SUFFIX", value: "put" }];
    return {
      exec: { apiVersion, command: `./${name}`, args: ["out"], env, provideClusterInfo: true },
      give: (status) => plane.write(`${name}.output`, JSON.stringify({ apiVersion, kind: "ExecCredential", status })),
      runs: () => readFileSync(`${path}.runs`, "utf8").trim().split("\n"),
    };
  }

  it("reads files beside the kubeconfig, and flattens them into text that stands alone", async () => {
    const { certFile, keyFile } = plane.authority.user("ada");
    const path = plane.writeKubeconfig({
      cluster: { ...noCa, "certificate-authority": basename(plane.authority.root.certFile) },
      user: { "client-certificate": basename(certFile), "client-key": basename(keyFile) },
      namespace: "team",
    });
    expect(await nameOf(plane.connect(path))).toBe("ada");

    const flat = await flattenKubeconfig(path);
    const credentials = await credentialsFromText(flat);
    expect(await nameOf(clientFrom(credentials))).toBe("ada");
    expect(credentials.namespace).toBe("team");
    expect(await plane.kubectl("--kubeconfig", plane.write("flat", flat), "auth", "whoami")).toContain("ada");
  });

  it("flattens a token file, and leaves out the other contexts' secrets", async () => {
    const path = plane.writeKubeconfig({ user: { tokenFile: plane.write("flat-token", `${plane.token}\n`) } });
    await plane.kubectl("--kubeconfig", path, "config", "set-credentials", "other", "--token", "not-for-upload");
    const flat = await flattenKubeconfig(path);
    expect(flat).not.toContain("not-for-upload");
    expect(await nameOf(clientFrom(await credentialsFromText(flat)))).toBe("admin");
  });

  it("says that a token was rejected, and recovers when its file changes", async () => {
    const client = await clientWith({ user: { tokenFile: plane.write("rotating", "stale-token") } });
    await expect(client.list(NODES)).rejects.toMatchObject({
      status: 401,
      message: "the API server rejected the credentials (401 Unauthorized); they are wrong or have expired",
    });
    plane.write("rotating", plane.token);
    expect(await nameOf(client)).toBe("admin");
  });

  it("names the verb and resource of a missing permission", async () => {
    const { kubeconfig } = await plane.serviceAccount("getter", [
      { apiGroups: [""], resources: ["nodes"], verbs: ["get"] },
    ]);
    const client = await plane.connect(kubeconfig);
    expect(await client.find(NODES, { name: "absent" })).toBeUndefined();
    await expect(client.list(NODES)).rejects.toMatchObject({
      status: 403,
      reason: "Forbidden",
      message: expect.stringContaining('cannot list resource "nodes"'),
    });
  });

  it("impersonates", async () => {
    const as = { as: "zoë", "as-groups": ["a", "b"], "as-user-extra": { "example.com/team": ["x"] } };
    expect(await userOf(await clientWith({ user: { token: plane.token, ...as } }))).toEqual({
      username: "zoë",
      groups: ["a", "b", "system:authenticated"],
      extra: { "example.com/team": ["x"] },
    });
  });

  it("runs a plugin once for many requests, and once more after a 401", async () => {
    const { exec, give, runs } = plugin("token-plugin");
    give({ token: "revoked" });
    const client = await clientWith({ user: { exec } });
    await expect(client.list(NODES)).rejects.toMatchObject({ status: 401 });
    expect(runs()).toHaveLength(2);

    give({ token: plane.token });
    expect(await Promise.all(Array.from({ length: 20 }, () => nameOf(client)))).toEqual(Array(20).fill("admin"));
    expect(runs()).toHaveLength(3);
    expect(JSON.parse(runs()[0]).spec).toMatchObject({ interactive: false, cluster: { server: plane.url } });
  });

  it("runs a plugin again at its expiry, and reconnects with the new certificate", async () => {
    const { exec, give } = plugin("certificate-plugin");
    const issue = (name, hours) => {
      const { cert, key } = plane.authority.user(name);
      const expirationTimestamp = new Date(Date.now() + hours * 3_600_000).toISOString();
      give({ clientCertificateData: cert, clientKeyData: key, expirationTimestamp });
    };
    let skewMs = 0;
    const options = {
      allowExec: true,
      filesFrom: plane.folder,
      clock: { ...systemClock, now: () => Date.now() + skewMs },
    };
    const client = clientFrom(await credentialsFromText(plane.kubeconfigText({ user: { exec } }), options));
    issue("first", 1);
    expect(await nameOf(client)).toBe("first");
    issue("second", 2);
    expect(await nameOf(client)).toBe("first");
    skewMs = 3_600_000;
    expect(await nameOf(client)).toBe("second");
  });

  it("uses a pod's service account, and follows its token", async () => {
    plane.write("ca.crt", plane.authority.root.cert);
    plane.write("namespace", "muster\n");
    plane.write("token", "expired");
    const env = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: `${plane.port}` };
    const credentials = await credentialsInCluster({ env, folder: plane.folder });
    plane.write("token", (await plane.serviceAccount("inside", [])).token);
    expect(await nameOf(clientFrom(credentials))).toBe("system:serviceaccount:default:inside");
    expect(credentials.namespace).toBe("muster");
  });

  it("checks the server's certificate unless told not to", async () => {
    await expect(nameOf(clientWith({ cluster: noCa }))).rejects.toThrow(/cannot reach .*verify the first certificate/);
    await expect(nameOf(clientWith({ cluster: { "tls-server-name": "other.test" } }))).rejects.toThrow(/other.test/);
    expect(await nameOf(clientWith({ cluster: { "tls-server-name": "localhost" } }))).toBe("admin");
    expect(await nameOf(clientWith({ cluster: { ...noCa, "insecure-skip-tls-verify": true } }))).toBe("admin");
  });

  it("tunnels through a proxy, and keeps its password out of errors", async () => {
    const targets = [];
    const proxy = createServer().on("connect", (request, client) => {
      client.on("error", () => {});
      if (request.headers["proxy-authorization"] !== `Basic ${btoa("ada:p@ss")}`) {
        client.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
        return;
      }
      targets.push(request.url);
      const server = connect(plane.port, "127.0.0.1").on("error", () => client.destroy());
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(server).pipe(client);
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    const address = `127.0.0.1:${proxy.address().port}`;

    expect(await nameOf(clientWith({ cluster: { "proxy-url": `http://ada:p%40ss@${address}` } }))).toBe("admin");
    expect(targets).toEqual([`127.0.0.1:${plane.port}`]);
    await expect(nameOf(clientWith({ cluster: { "proxy-url": `http://ada:wrong@${address}` } }))).rejects.toThrow(
      `cannot reach ${plane.url} through the proxy http://${address}: the proxy answered with HTTP 407`,
    );
  });
});
