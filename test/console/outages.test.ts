import { afterAll, expect, onTestFinished, test } from "vitest";
import { Installation } from "../harness/muster.ts";
import { describeInBrowser, goTo, press, shows, visit } from "./visitor.ts";

describeInBrowser("the console in an outage", () => {
  const muster = new Installation();
  afterAll(() => muster.cleanup());
  const open = async () => visit(await muster.ok(["console", "--no-open"]));
  const addQueue = async (name: string) => (await muster.client()).apply([{ kind: "Queue", metadata: { name } }]);

  test("a server that is stopped, and so closes no connection, is not called live", async () => {
    const page = await open();
    await goTo(page, "/queues");
    await shows(page, "default");
    const { pid } = muster.server();
    process.kill(pid, "SIGSTOP");
    onTestFinished(() => void process.kill(pid, "SIGCONT"));
    await shows(page, "Disconnected", ".sidebar");
    await shows(page, "The server does not answer");
    await shows(page, "default");
    await press(page, "Swarms");
    process.kill(pid, "SIGCONT");
    await shows(page, "There is no swarm");
    await shows(page, "Live", ".sidebar");
    await addQueue("resumed");
    await press(page, "Queues");
    await shows(page, "resumed");
  });

  test("a page that is first opened while the server is away mends itself when it is back", async () => {
    const page = await open();
    const { host } = new URL(muster.server().url);
    await muster.kill();
    await shows(page, "The server does not answer");
    await press(page, "Submit");
    await shows(page, "this part of the console could not be fetched");
    await muster.serve(["--listen", host]);
    await shows(page, "Fits now");
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("a console that loads while its API is away waits for it, and does not take its user for a viewer", async () => {
    const page = await open();
    await page.route("**/v1/**", (route) => route.abort());
    await page.reload();
    await shows(page, "The server does not answer");
    await page.unrouteAll();
    await shows(page, "Approvals", ".sidebar");
    await shows(page, "Nothing has run here yet");
  });
});
