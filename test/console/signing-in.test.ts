import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { Installation } from "../harness/muster.ts";
import { barriers, describeInBrowser, goTo, press, shows, visit } from "./visitor.ts";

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

  test("a role is offered only what it may do", async () => {
    const client = await muster.client();
    await client.apply([{ kind: "Queue", metadata: { name: "held" }, spec: { maxRunningJobs: 0 } }]);
    const spec = { queue: "held", groups: [{ command: ["true"] }] };
    const [{ metadata }] = await client.submit([{ metadata: { name: "theirs" }, spec }]);
    const offered = async (role: string) => {
      const MUSTER_TOKEN = await muster.ok(["token", "create", "--user", `a-${role}`, "--role", role]);
      const env = { MUSTER_URL: muster.server().url, MUSTER_TOKEN };
      const page = await visit(await muster.ok(["console", "--no-open"], { env }));
      await goTo(page, `/jobs/${metadata.id}`);
      await shows(page, "Why it waits");
      await shows(page, `a-${role}`, ".account");
      const all = await page.locator("a, button").allTextContents();
      return ["Approvals", "Submit", "Cancel", "Logs", "Terminal", "Events"].filter((name) => all.includes(name));
    };
    expect(await offered("viewer")).toEqual(["Events"]);
    expect(await offered("user")).toEqual(["Submit", "Events"]);
    expect(await offered("admin")).toEqual(["Approvals", "Submit", "Cancel", "Logs", "Terminal", "Events"]);
  });

  test("a page says that the server is away, keeps what it had, and catches up when it is back", async () => {
    const page = await visit(await link());
    await goTo(page, "/queues");
    await shows(page, "default");
    const { host } = new URL(muster.server().url);
    await muster.kill();
    await shows(page, "The server cannot be reached");
    await shows(page, "default");
    await press(page, "Submit");
    await shows(page, "This part of the console could not be fetched");
    await press(page, "Queues");
    await muster.serve(["--listen", host]);
    await (await muster.client()).apply([{ kind: "Queue", metadata: { name: "afterwards" } }]);
    await shows(page, "afterwards");
    expect(await page.getByRole("alert").count()).toBe(0);
  });
});
