import { afterAll, beforeAll, expect, test } from "vitest";
import { HttpConnection } from "../../src/client/connection.ts";
import { InsightsClient } from "../../src/client/insights.ts";
import { fetchTransport } from "../../src/client/transport.ts";
import { Installation } from "../harness/muster.ts";

const muster = new Installation();
let insights: InsightsClient;
beforeAll(async () => {
  const { url, token } = await muster.start();
  insights = new InsightsClient(new HttpConnection(url, token, fetchTransport));
});
afterAll(() => muster.cleanup());

const GOOD = "metadata: {name: a}\nspec:\n  groups: [{command: [x], resources: {cpu: 0.1}}]\n";

test.each([
  ["bad syntax", `${GOOD}  queue: a: b\n`, 4, /./],
  ["an unknown queue in a later document", `${GOOD}---\n${GOOD}  queue: defualt\n`, 8, /did you mean "default"/],
  ["Windows' line endings", `\uFEFF${GOOD}  timeLimit: 90\n`.replaceAll("\n", "\r\n"), 4, /has no unit/],
  ["another kind", "\nkind: Queue\nmetadata: {name: a}\n", 2, /a Queue is made with "muster apply"/],
  ["no manifest", "# nothing\n", undefined, /^the text has no manifest/],
])("a check of text with %s names the line", async (_, text, line, message) => {
  const { faults, manifests } = await insights.check(text);
  expect([faults[0].line, faults[0].message, manifests]).toEqual([line, expect.stringMatching(message), []]);
});

test("a check takes a container's forms, and names all faults in line order", async () => {
  const typed = GOOD.replace("resources: {cpu: 0.1}", "env: [{name: A, value: 1.10}], resources: {limits: {cpu: 0.1}}");
  expect(await insights.check(`${typed}  volumes:\n`)).toMatchObject({ faults: [], forecasts: [{ name: "a" }] });
  const { faults } = await insights.check(`${GOOD}  ttl: 1\n  gang: all\n  ttl: 1\n  priority: high\n`);
  expect(faults.map(({ line }) => line)).toEqual([5, 6, 6, 7]);
});

test("a check makes nothing, and gives manifests that can be submitted", async () => {
  const text = `${GOOD}---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: beside}\n`;
  const { faults, warnings, manifests, forecasts } = await insights.check(text);
  expect([faults, warnings]).toMatchObject([[], [{ line: 6, message: expect.stringContaining("left out") }]]);
  expect(forecasts).toMatchObject([{ name: "a", clusters: [{ cluster: "local", fits: "now" }] }]);
  const client = await muster.client();
  expect((await client.list("jobs")).items).toEqual([]);
  expect(await client.submit(manifests)).toHaveLength(1);
  await expect(insights.check("#".repeat(300_000))).rejects.toMatchObject({ code: "Invalid" });
});
