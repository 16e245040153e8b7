import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { MusterClient } from "../../src/client/client.ts";
import { Installation } from "../harness/muster.ts";
import { barriers, describeInBrowser, goTo, loseAnswer, names, offers, press, shows, visit } from "./visitor.ts";

const PATIENCE = { timeout: 60_000, interval: 50 };
const SLEEPER = { command: ["sleep", "600"], resources: { cpu: 0.1 } };
const LOCATION = `s3://${"a-long-bucket-name/".repeat(8)}scans`;
const COLUMNS = Array.from({ length: 30 }, (_, at) => ({ name: `column\u202e${at}`, type: "int" }));

describeInBrowser("other parties in the console", () => {
  const [atHost, atLab] = [new Installation(), new Installation()];
  let host: MusterClient;
  let lab: MusterClient;
  beforeAll(async () => {
    await Promise.all([atHost.serve(["--party", "host"]), atLab.start()]);
    [host, lab] = [await atHost.client(), await atLab.client()];
    await lab.join((await host.invite("lab", { url: atHost.server().url })).invitation, { allowLocal: true });
    await lab.apply([
      { kind: "Dataset", metadata: { name: "scans" }, spec: { location: LOCATION, type: "table", columns: COLUMNS } },
      { kind: "Grant", metadata: { name: "once" }, spec: { dataset: "scans", party: "host", uses: 1 } },
    ]);
  });
  afterAll(() => Promise.all([atHost.cleanup(), atLab.cleanup()]));

  const open = async (client: MusterClient, path: string) => {
    const page = await visit((await client.ticket()).url);
    await goTo(page, path);
    return page;
  };
  const offer = async (name: string, group: object = {}) => {
    const groups = [{ ...SLEEPER, party: "lab", ...group }];
    return (await host.submit([{ metadata: { name }, spec: { gracePeriod: "1s", groups } }]))[0].metadata.id;
  };
  const arrival = (name: string) => vi.waitFor(() => lab.get("approvals", name), PATIENCE);
  const giveReason = (page: Page, reason: string) => page.getByRole("textbox", { name: /A reason/ }).fill(reason);

  test("an approver sees every character, and a rejection stays with who made it and why", async () => {
    const id = await offer("sly", { command: ["echo", "safe\u202e;hs"], env: { NOTE: "a\u200bb" } });
    const page = await open(lab, "/approvals");
    for (const text of ["safe\\u202e;hs", "a\\u200bb"]) await shows(page, text, "pre");
    expect(await page.locator("main").innerText()).not.toMatch(/[\u202e\u200b]/);
    const [described, json] = await Promise.all([
      atLab.ok(["describe", "approval", "sly"]),
      atLab.ok(["get", "approval", "sly", "-o", "json"]),
    ]);
    expect(described).toContain('NOTE: "a\\u200bb"');
    expect(described + json).not.toMatch(/[\u202e\u200b]/);
    expect(JSON.parse(json).spec.groups[0].env.NOTE).toBe("a\u200bb");

    await press(page, "Reject");
    await giveReason(page, "not reviewed");
    await loseAnswer(page, "**/reject");
    await press(page, "Reject it");
    await shows(page, "Nothing waits for approval");
    expect((await host.wait(id)).status.message).toBe("sly was rejected by lab: not reviewed");
    const { user } = await lab.server();
    for (const text of ["Rejected", "not reviewed", user]) await shows(page, text, "table");
    await press(page, "Details");
    await shows(page, "a\\u200bb", "dialog");
    expect(await barriers(page)).toEqual([]);
    expect(await atLab.ok(["get", "approvals", "--decided"])).toMatch(
      new RegExp(`sly +host +Rejected .* ${user} .* not reviewed`),
    );
  });

  test("only the member that suspended a job is offered to resume it", async () => {
    const id = await offer("train", { inputs: ["scans"] });
    const part = (await lab.approve((await arrival("train")).metadata.id)).metadata.id;
    await expect.poll(async () => (await host.get("jobs", id)).status.state, PATIENCE).toBe("Running");
    expect((await lab.approve(part)).status.state).toBe("Approved");
    await lab.suspend(part);
    const page = await open(host, `/jobs/${id}`);
    await shows(page, "suspended at lab, which alone can resume it");
    expect(await offers(page)).toContain("Cancel");
    expect(await offers(page)).not.toContain("Resume");
    expect((await lab.allowed("jobs", part)).actions).toContain("resume");
  });

  test("on a phone a dataset's terms are in reach, and a spent grant is revoked", async () => {
    const page = await open(lab, "/datasets");
    await page.setViewportSize({ width: 390, height: 800 });
    await press(page, "and 18 more");
    for (const text of [LOCATION, "column\\u202e29: int", "Spent", "1 of 1", "never"]) await shows(page, text);
    const isCutOff = (box: Element) => box.scrollWidth > box.clientWidth;
    for (const table of await page.locator(".table").all()) expect(await table.evaluate(isCutOff)).toBe(false);

    await press(page, "Revoke");
    await giveReason(page, "the study has ended");
    await press(page, "Revoke it");
    await shows(page, /by .*: the study has ended/);
    expect(await page.getByRole("button", { name: "Revoke" }).count()).toBe(0);
    expect(await barriers(page)).toEqual([]);
    expect(await lab.delete("grants", "once")).toMatchObject({ deleted: true });
    expect((await host.wait(await offer("late", { inputs: ["scans"] }))).status.reason).toBe("GrantRevoked");
  });

  test("a member reads all of a host's swarm and stops it, and the host is told why", async () => {
    const template = { ...SLEEPER, env: { WARD: "icu" } };
    const spec = { replicas: 0, gracePeriod: "1s", template, parties: [{ party: "lab" }] };
    await host.apply([{ kind: "Swarm", metadata: { name: "cameras" }, spec }]);
    await lab.approve((await arrival("cameras")).metadata.id);
    await vi.waitFor(() => lab.get("swarms", "cameras-host"), PATIENCE);
    const page = await open(lab, "/swarms/cameras-host");
    await press(page, "All that was approved");
    await shows(page, "WARD: icu", "dialog");
    await page.goBack();
    await shows(page, "Ready", ".page-title");
    expect(await offers(page)).toEqual(["Stop"]);
    await press(page, "Stop");
    await giveReason(page, "it floods our network");
    await press(page, "Stop it");
    await shows(page, "There is no swarm");

    const hosts = await open(host, "/swarms/cameras");
    await shows(hosts, "rejected by lab: it floods our network");
    expect(await offers(hosts)).toEqual(["Scale", "Delete"]);
    await press(hosts, "Delete", "Delete the swarm");
    await shows(hosts, "There is no swarm");
  });

  test("a viewer is told that items are hidden, and a kill whose answer is lost is not made twice", async () => {
    const spec = { items: ["cam-1", "cam-2"], gracePeriod: "1s", template: SLEEPER };
    await lab.apply([{ kind: "Swarm", metadata: { name: "feeds" }, spec }]);
    const { secret: token } = await lab.createToken({ user: "vera", role: "viewer" });
    const viewers = await open(new MusterClient({ url: atLab.server().url, token }), "/swarms/feeds?item=cam-1");
    for (const text of ["You may not see which items they hold", "2 items"]) await shows(viewers, text);
    expect(await names(viewers, "Members")).toEqual(["member-0"]);
    expect(await viewers.locator("main :is(button, input)").count()).toBe(0);

    const page = await open(lab, "/swarms/feeds");
    await press(page, "Kill");
    await loseAnswer(page, "**/kill");
    await press(page, "Kill the member");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await expect
      .poll(async () => (await lab.get("swarms", "feeds")).status.members, PATIENCE)
      .toMatchObject([{ ready: true, restarts: 1 }]);
  });
});
