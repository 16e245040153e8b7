import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import type { MusterClient } from "../../src/client/client.ts";
import { Installation } from "../harness/muster.ts";
import { barriers, describeInBrowser, goTo, names, press, shows, visit } from "./visitor.ts";

const ODD_NAME = '<b>"é";\u202e.html';

describeInBrowser("a job's outputs in the console", () => {
  const muster = new Installation();
  const model = randomBytes(9 * 2 ** 20);
  let client: MusterClient;
  beforeAll(async () => {
    client = await muster.client();
  });
  afterAll(() => muster.cleanup());

  async function run(name: string, script: string, spec = {}, group = {}) {
    const groups = [{ command: ["sh", "-c", `mkdir out; cd out; ${script}`], resources: { cpu: "10m" }, ...group }];
    const [{ metadata }] = await client.submit([{ metadata: { name }, spec: { outputs: ["out"], groups, ...spec } }]);
    await client.wait(metadata.id);
    return metadata.id;
  }

  async function save(page: Page, within: Locator | Page, name: string) {
    const saving = page.waitForEvent("download");
    await within.getByRole("button", { name, exact: true }).click();
    const download = await saving;
    return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
  }

  const row = (page: Page, text: string) => page.getByRole("row").filter({ hasText: text }).last();
  const namesIn = (archive: Buffer) => `${execFileSync("tar", ["t"], { input: archive })}`.trim().split("\n").sort();

  /** Serves Muster under /team/, and returns that address. */
  async function proxy() {
    const server = createServer(({ url, method, headers }, response) => {
      if (!url.startsWith("/team/")) return void response.writeHead(404).end();
      const onward = request(muster.server().url + url.slice("/team".length), { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      );
      response.on("close", () => onward.destroy()).req.pipe(onward.on("error", () => response.destroy()));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}/team`;
  }

  test("are browsed and downloaded whole, behind a proxy under a path", async () => {
    const env = { MODEL: muster.write("model", model), ODD_NAME };
    const script = `cp "$MODEL" model.pt; ln -s model.pt latest; echo odd > "$ODD_NAME"; : > empty
      mkdir steps; cd steps; seq 150 | xargs touch`;
    const id = await run("train", script, {}, { env });
    const base = await proxy();
    const page = await visit((await client.ticket()).url.replace(muster.server().url, base));
    await page.goto(`${base}/console/jobs/${id}`);
    await press(page, "Outputs", "out");
    const listed = ["steps", '<b>"é";\\u202e.html', "empty", "latest → model.pt", "model.pt"];
    await expect.poll(() => names(page, "Files")).toEqual(listed);
    expect(await barriers(page)).toEqual([]);

    const saved = await save(page, row(page, "model.pt"), "Download");
    expect([saved.name, saved.bytes.equals(model)]).toEqual(["model.pt", true]);
    expect(await save(page, row(page, "<b>"), "Download")).toEqual({
      name: "_b__é_;_.html",
      bytes: Buffer.from("odd\n"),
    });
    expect(await save(page, row(page, "empty"), "Download")).toEqual({ name: "empty", bytes: Buffer.alloc(0) });
    const archive = await save(page, row(page, "steps"), "Download tar");
    expect([archive.name, namesIn(archive.bytes).length]).toEqual(["train-steps.tar", 151]);

    await press(page, "steps", "Next");
    await shows(page, "101–150 of 150 items");
    await page.reload();
    await expect.poll(async () => (await names(page, "Files")).slice(0, 2)).toEqual(["101", "102"]);
    await press(page, "out", "latest");
    await expect.poll(() => names(page, "Files")).toEqual(["latest"]);
    expect((await save(page, page, "Download")).bytes.equals(model)).toBe(true);
  });

  test("each rank's file can be had, and each attempt of an array's task, also through its retry", async () => {
    const gang = await run("gang", "echo $RANK > rank; echo same > shared", {}, { replicas: 2 });
    const page = await visit((await client.ticket()).url);
    await goTo(page, `/jobs/${gang}?tab=outputs&path=out`);
    await expect.poll(() => names(page, "Files")).toEqual(["rank", "rank.main-1", "shared"]);
    expect(await save(page, row(page, "rank.main-1"), "Download")).toEqual({
      name: "rank.main-1",
      bytes: Buffer.from("1\n"),
    });
    expect(await muster.ok(["cp", "--list", "gang:"])).toMatch(/^SIZE +FILES +NAME\n9 bytes +3 +out\/$/);

    const sweep = await run("sweep", 'echo "$n $MUSTER_ATTEMPT" > score; [ $n = 1 ]', {
      matrix: { n: "1,2" },
      retries: 1,
    });
    await goTo(page, `/jobs/${sweep}?tab=outputs&tasks=attempts`);
    await page.getByRole("link", { name: "main-1" }).first().click();
    await press(page, "out");
    expect(`${(await save(page, page, "Download")).bytes}`).toBe("2 1\n");
    expect((await muster.run(["cp", "--list", "sweep:out"])).stderr).toContain("name one with --task");

    const retry = await muster.ok(["retry", sweep]);
    await client.wait(retry);
    await client.delete("jobs", sweep);
    await goTo(page, `/jobs/${retry}`);
    await press(page, "Outputs");
    const all = await save(page, page, "Download all");
    expect(namesIn(all.bytes).filter((name) => name.endsWith("score"))).toEqual([
      "main-0/out/score",
      "main-1/out/score",
    ]);
    await press(page, "main-0", "out");
    expect(`${(await save(page, page, "Download")).bytes}`).toBe("1 1\n");
  });

  test("a job says when there are none yet, and one that keeps none has no tab", async () => {
    const job = (name: string, outputs: string[]) => ({
      metadata: { name },
      spec: { held: true, outputs, groups: [{ command: ["true"] }] },
    });
    const [later, never] = await client.submit([job("later", ["out"]), job("never", [])]);
    expect((await client.allowed("jobs", never.metadata.id)).actions).not.toContain("outputs");
    const page = await visit((await client.ticket()).url);
    await goTo(page, `/jobs/${later.metadata.id}?tab=outputs`);
    await shows(page, "No outputs yet");
  });
});
