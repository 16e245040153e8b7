import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { localJob, Team } from "../access/team.ts";
import { CLIENT, IdentityProvider } from "../harness/identity-provider.ts";
import { Authority } from "../harness/kube/authority.ts";
import { Daemon } from "../harness/kube/daemon.ts";
import { freePort } from "../harness/kube/ports.ts";
import { describeWithProgram } from "../harness/kube/suites.ts";
import { describeInBrowser, inShell, logLines, press, shows, visit } from "./visitor.ts";

/** The location is the one that docs/console.md gives. */
function nginxConfig(port: number, upstream: string, { certFile, keyFile }) {
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  return `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off; ${folders.join(" ")}
      server {
        listen 127.0.0.1:${port} ssl; ssl_certificate ${certFile}; ssl_certificate_key ${keyFile};
        location /tools/muster/ {
          proxy_pass http://${upstream}/;
          proxy_http_version 1.1;
          proxy_set_header Upgrade $http_upgrade;
          proxy_set_header Connection $http_connection;
          proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
          client_max_body_size 0;
        }
      }
    }`;
}

describeWithProgram("nginx", "behind nginx", () => {
  describeInBrowser("the console, over TLS and under a path", () => {
    const provider = new IdentityProvider();
    let nginx: Daemon;
    let outside: string;
    const team = new Team(async () => {
      const { muster } = team;
      const [port, listen] = [await freePort(), `127.0.0.1:${await freePort()}`];
      outside = `https://127.0.0.1:${port}/tools/muster`;
      const config = muster.write(
        "nginx.conf",
        nginxConfig(port, listen, new Authority(muster.dir).server("IP:127.0.0.1")),
      );
      nginx = new Daemon("nginx", muster.dir, ["nginx", "-e", "stderr", "-p", muster.dir, "-c", config]);
      await provider.start(`${outside}/v1/oidc/callback`);
      muster.write("secret", CLIENT.secret);
      const roles = { admin: ["platform"] };
      const oidc = { issuer: provider.issuer, clientId: CLIENT.id, clientSecretFile: "secret", roles };
      return {
        listen,
        advertise: outside,
        trustedProxies: ["127.0.0.1"],
        oidc: { ...oidc, scopes: ["email", "groups"] },
      };
    });
    afterAll(() => Promise.all([nginx?.stop(), provider.stop()]));

    test("a link to a job leads through the identity provider to it, and its log and its shell work", async () => {
      const script = `echo first; until [ -e ${team.muster.dir}/go ]; do sleep 0.1; done; echo second; sleep 600`;
      const [{ metadata }] = await team.owner.submit([localJob("far", ["sh", "-c", script])]);
      provider.person = { email: "admin@example.com", groups: ["platform"] };
      const link = `${outside}/console/jobs/${metadata.id}?tab=terminal`;
      const page = await visit(link, { alsoAsks: [provider.issuer] });
      await press(page, "Sign in with your organisation", "Continue");
      await shows(page, "admin@example.com", ".account");
      expect(page.url()).toBe(link);
      expect(await page.context().cookies(outside)).toContainEqual(
        expect.objectContaining({ secure: true, httpOnly: true }),
      );

      await inShell(page, `touch ${team.muster.dir}/go; echo $((6 * 7))`, "42");
      await press(page, "Logs");
      await expect.poll(() => logLines(page)).toEqual(["first", "second"]);
      const [saved] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
      expect(readFileSync(await saved.path(), "utf8")).toBe("first\nsecond\n");
      await press(page, "Manifest");
      await page.reload();
      await shows(page, "apiVersion");
      await team.owner.cancel("far");
      await shows(page, "Killed", ".page-title");
      await press(page, "Sign out");
      await shows(page, "Sign in", "h1");
    });
  });
});
