import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { credentialsFromFile, credentialsFromText, credentialsInCluster, KubeError } from "../../src/kube/index.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { Authority } from "../harness/kube/authority.ts";
import { describeWithProgram } from "../harness/kube/suites.ts";

// Nothing here connects to anything: credentials are only read.
const folder = mkdtempSync(join(tmpdir(), "muster-kubeconfig-"));
afterAll(() => rmSync(folder, { recursive: true }));

const SECRET = "hunter2-secret";
const EXEC = "client.authentication.k8s.io/v1";
const base64 = (text) => Buffer.from(text).toString("base64");
const pairOf = ({ cert, key }) => ({ "client-certificate-data": base64(cert), "client-key-data": base64(key) });

function config({ cluster = {}, user = {}, ...rest } = {}) {
  return stringify({
    contexts: [{ name: "east", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: { server: "https://127.0.0.1:1", ...cluster } }],
    users: [{ name: "u", user }],
    ...rest,
  });
}

async function expectRefusal(work, message) {
  const error = await work.then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(KubeError);
  expect(error).toMatchObject({ reason: "BadCredentials", message: expect.stringMatching(message) });
  expect(error.stack).not.toContain(SECRET);
}

describe("choosing a context", () => {
  const contexts = [
    { name: "east", context: { cluster: "c", user: "u", namespace: "one" } },
    { name: "west", context: { cluster: "c", namespace: "two" } },
    { name: "broken", context: { cluster: 7 } },
  ];

  it("takes the one asked for, then the current one, then the only one", async () => {
    const text = config({ contexts, "current-context": "east" });
    expect((await credentialsFromText(text, { context: "west" })).namespace).toBe("two");
    expect((await credentialsFromText(text)).namespace).toBe("one");
    expect((await credentialsFromText(config())).namespace).toBe("default");
  });

  it("names the choices", async () => {
    await expectRefusal(credentialsFromText(config({ contexts })), "no current-context; choose from east, west");
    await expectRefusal(credentialsFromText(config(), { context: "north" }), 'no context "north"; it has east');
  });
});

describe("a wrong kubeconfig", () => {
  it.each([
    ["is empty", "", "has no contexts"],
    ["is not a mapping", SECRET, "expected object"],
    ["is not YAML", `users:\n  token: ${SECRET}: [`, "not valid YAML at line 2"],
    ["is indented with a tab", `users:\r\t- token: ${SECRET}`, "line 2, column 1: a tab cannot indent"],
    ["is two, joined", `users: []\nusers: [${SECRET}]`, "line 2, column 1: a key is given twice"],
    ["is in a fence", `\`\`\`yaml\ntoken: ${SECRET}\n\`\`\``, "line 1, column 1: .*remove any fence"],
    ["has a stray alias", `token: *${SECRET}`, "not valid YAML"],
    ["lacks its cluster", config({ clusters: null }), 'no cluster "c"; it has none'],
    ["has a token of the wrong type", config({ user: { token: [SECRET] } }), 'user "u" .*token: .*expected string'],
    ["has a token of two lines", config({ user: { token: `${SECRET}\nx: y` } }), "characters that no token may have"],
    ["has a plain server", config({ cluster: { server: "http://127.0.0.1:1" } }), "must be an https:// address"],
    ["has a login in its server", config({ cluster: { server: `https://a:${SECRET}@127.0.0.1:1` } }), "under its user"],
    [
      "has a SOCKS proxy",
      config({ cluster: { "proxy-url": `socks5://a:${SECRET}@127.0.0.1:1` } }),
      "proxy-url must be",
    ],
    ["has a bad CA", config({ cluster: { "certificate-authority-data": SECRET } }), "not a PEM certificate"],
    ["has a lone key", config({ user: { "client-key-data": base64(SECRET) } }), "no client certificate"],
    ["has an auth-provider", config({ user: { "auth-provider": { config: { token: SECRET } } } }), "is not supported"],
  ])("%s", (_, text, message) => expectRefusal(credentialsFromText(text), message));

  it("is missing, or names a missing file", async () => {
    const path = join(folder, "config");
    await expectRefusal(credentialsFromFile(path), `cannot read the kubeconfig ${path}: ENOENT`);
    writeFileSync(path, config({ user: { tokenFile: "absent" } }));
    await expectRefusal(credentialsFromFile(path), `cannot read tokenFile ${join(folder, "absent")}: ENOENT`);
  });
});

describeWithProgram("openssl", "a kubeconfig with certificates", () => {
  let authority: Authority;
  beforeAll(() => {
    authority = new Authority(folder);
  });

  it("has another's key", async () => {
    const user = pairOf({ cert: authority.user("a").cert, key: authority.root.key });
    await expectRefusal(credentialsFromText(config({ user })), "matches the client certificate");
  });

  it("both checks the server and does not", async () => {
    const cluster = { "certificate-authority-data": base64(authority.root.cert), "insecure-skip-tls-verify": true };
    await expectRefusal(credentialsFromText(config({ cluster })), "keep one");
  });

  it("has an expired certificate", async () => {
    const clock = { ...systemClock, now: () => Date.now() + 30 * 86_400_000 };
    await expectRefusal(credentialsFromText(config({ user: pairOf(authority.user("a")) }), { clock }), "expired at 2");
  });
});

describe("an uploaded kubeconfig", () => {
  const file = join(folder, "on-the-server");
  beforeAll(() => writeFileSync(file, SECRET));

  it.each([
    ["certificate-authority", { cluster: { "certificate-authority": file } }],
    ["client-certificate", { user: { "client-certificate": file } }],
    ["client-key", { user: { "client-key": file } }],
    ["tokenFile", { user: { token: SECRET, tokenFile: file } }],
  ])("may not name a file in %s", (field, parts) =>
    expectRefusal(credentialsFromText(config(parts), { allowExec: true }), `names a file in ${field},`),
  );

  it("may not run a program", async () => {
    const text = config({ user: { exec: { apiVersion: EXEC, command: "true" } } });
    await expectRefusal(credentialsFromText(text, { filesFrom: folder }), "runs an exec plugin");
  });
});

describe("a token file", () => {
  it("is read again each minute, and its last token serves while it cannot be read", async () => {
    let nowMs = 0;
    const tokenFile = join(folder, "token");
    writeFileSync(tokenFile, "first\n");
    const clock = { ...systemClock, now: () => nowMs };
    const { identities } = await credentialsFromText(config({ user: { tokenFile } }), { clock, filesFrom: folder });
    writeFileSync(tokenFile, "second");
    expect((await identities.current()).authorization).toBe("Bearer first");
    nowMs += 60_000;
    expect((await identities.current()).authorization).toBe("Bearer second");
    rmSync(tokenFile);
    nowMs += 60_000;
    expect((await identities.current()).authorization).toBe("Bearer second");
  });
});

describe("a failing exec plugin", () => {
  const script = (code) => ({ command: "sh", args: ["-c", code] });
  const printing = (output) => ({ command: "echo", args: [JSON.stringify(output)] });
  it.each([
    [{ command: "./absent", installHint: "Install it\nfirst" }, "absent was not found: Install it first"],
    [
      { ...script('echo "login expired for $KEY" >&2; exit 3'), env: [{ name: "KEY", value: SECRET }] },
      /exited with code 3: login expired for \[hidden\]$/,
    ],
    [script(`echo ${SECRET}; exit 1`), /exited with code 1$/],
    [script(`echo ${SECRET}`), "did not print an ExecCredential"],
    [printing({ apiVersion: `${EXEC}beta1`, kind: "ExecCredential", status: { token: SECRET } }), "did not print"],
    [printing({ apiVersion: EXEC, kind: "ExecCredential", status: {} }), "neither a token nor a certificate"],
    [{ command: "true", args: [`${SECRET}\0`] }, "could not be started"],
    [{ command: "true", interactiveMode: "Always" }, "needs a terminal"],
  ])("is explained: %#", async (exec, message) => {
    const text = config({ user: { exec: { apiVersion: EXEC, ...exec } } });
    const { identities } = await credentialsFromText(text, { allowExec: true, filesFrom: folder });
    await expectRefusal(identities.current(), message);
  });
});

describe("HTTPS_PROXY", () => {
  it.each([
    ["api.east.test", "", true],
    ["api.east.test", "*", false],
    ["api.east.test", "other.test, EAST.test", false],
    ["api.beast.test", "east.test", true],
    ["east.test", ".east.test", true],
    ["api.east.test", "*.east.test", false],
    ["east.test:6443", "east.test:6443", false],
    ["east.test", "east.test:6443", true],
    ["192.0.2.7", "192.0.2.0/24", false],
    ["192.0.2.7", "192.0.2.0/30,2.7,192.0.2.0/99", true],
    ["[2001:db8::1]", "2001:db8::/32", false],
    ["[2001:db8::1]:6443", "[2001:db8::1]:6443", false],
    ["127.0.0.1", "", false],
    ["localhost", "", false],
  ])("for %s with NO_PROXY=%s is used: %s", async (host, NO_PROXY, used) => {
    const env = { https_proxy: "127.0.0.1:2", NO_PROXY };
    const { proxy } = await credentialsFromText(config({ cluster: { server: `https://${host}` } }), { env });
    expect(proxy?.origin).toBe(used ? "http://127.0.0.1:2" : undefined);
  });
});

it("says so when it is not in a pod", () => expectRefusal(credentialsInCluster({ env: {}, folder }), "not in a pod"));
