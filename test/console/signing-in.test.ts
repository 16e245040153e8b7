import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { Installation } from "../harness/muster.ts";
import { barriers, describeInBrowser, press, shows, visit } from "./visitor.ts";

describeInBrowser("signing in to the console", () => {
  const muster = new Installation();
  afterAll(() => muster.cleanup());
  const link = () => muster.ok(["console", "--no-open"]);

  test("a link signs in once, and leaves nothing in the address", async () => {
    const once = await link();
    const page = await visit(once);
    await shows(page, "Overview", "h1");
    expect(page.url()).toBe(`${muster.server().url}/console/`);
    expect(await page.evaluate("document.cookie")).toBe("");
    await press(page, "Sign out");
    await shows(page, "Sign in", "h1");

    const second = await visit(once);
    await shows(second, "has been used already");
    expect(await barriers(second)).toEqual([]);
    await second.getByLabel("Or use a token").fill("wrong");
    await press(second, "Sign in");
    await shows(second, /token is not valid/);
    await second.getByLabel("Or use a token").fill(muster.server().token);
    await press(second, "Sign in");
    await shows(second, "Overview", "h1");
    expect(await second.evaluate("JSON.stringify([localStorage, sessionStorage])")).not.toContain(
      muster.server().token,
    );
  });

  test("another site's page cannot act through the browser", async () => {
    const page = await visit(await link());
    const { url } = muster.server();
    let cookie: string | undefined;
    const site = createServer((request, response) => {
      cookie ??= request.headers.cookie;
      response.setHeader("content-type", "text/html").end(`<iframe src="${url}/console/"></iframe>`);
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void site.close().closeAllConnections());
    await once(site, "listening");
    const drain = (at: string, options: object) =>
      other.evaluate(
        ([address, init]) =>
          fetch(address, { method: "POST", credentials: "include", ...init }).then(({ status }) => status, String),
        [`${at}/v1/nodes/local/drain`, options],
      );

    // Another port of this host is the same site to a browser, so it is sent the cookie.
    const other = await page.context().newPage();
    await other.goto(`http://127.0.0.1:${site.address().port}/`);
    expect(cookie).toMatch(/^muster-/);
    expect((await fetch(`${url}/v1/jobs`, { headers: { cookie } })).status).toBe(401);
    expect(await other.frameLocator("iframe").locator("#root").count()).toBe(0);
    await drain(url, { mode: "no-cors" });
    // Even the session's key would not help it.
    const headers = { "muster-session-key": await page.evaluate("localStorage['muster.session-key']") };
    expect(await drain(url, { headers })).toContain("Failed to fetch");

    const rebound = url.replace("127.0.0.1", "rebound.test");
    await other.goto((await link()).replace(url, rebound));
    await shows(other, `This sign-in link is for ${url}`);
    expect(await drain(rebound, { headers })).toBe(401);
    expect((await (await muster.client()).get("nodes", "local")).status.state).toBe("Healthy");
  });

  test("a tab follows a sign-in in another: it stays signed in, and shows whom it acts as", async () => {
    const page = await visit(await link());
    const second = await page.context().newPage();
    await second.goto(await link());
    await shows(second, "Overview", "h1");
    await (await muster.client()).apply([{ kind: "Queue", metadata: { name: "later" } }]);
    await press(page, "Queues");
    await shows(page, "later");
    await shows(page, "Live", ".sidebar");

    const MUSTER_TOKEN = await muster.ok(["token", "create", "--user", "guest", "--role", "viewer"]);
    await second.goto(
      await muster.ok(["console", "--no-open"], { env: { MUSTER_URL: muster.server().url, MUSTER_TOKEN } }),
    );
    await shows(page, "guest", ".account");
    expect(await page.getByRole("link", { name: "Submit" }).count()).toBe(0);
    await press(second, "Sign out");
    await shows(page, "Sign in", "h1");
  });
});
