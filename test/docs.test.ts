import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { z } from "zod";
import { LIFECYCLES, redraw } from "../scripts/draw-lifecycles.ts";
import { MusterClient } from "../src/client/client.ts";
import { CAPABILITIES } from "../src/model/capabilities.ts";
import { ERROR_STATUS } from "../src/model/errors.ts";
import { LIMITS } from "../src/model/limits.ts";
import { clusterManifest } from "../src/model/schemas/cluster.ts";
import { serverConfig } from "../src/model/schemas/config.ts";
import { datasetManifest, grantManifest } from "../src/model/schemas/dataset.ts";
import { jobManifest } from "../src/model/schemas/job.ts";
import { linkManifest } from "../src/model/schemas/link.ts";
import { queueManifest } from "../src/model/schemas/queue.ts";
import { swarmManifest } from "../src/model/schemas/swarm.ts";
import { installation } from "./harness/muster.ts";

const DOCS = new URL("../docs/", import.meta.url);
const read = (page: string | URL) => readFileSync(new URL(page, DOCS), "utf8");

/** The text under a second-level heading. */
function section(page: string, heading: string) {
  return read(page)
    .split(/^## /m)
    .find((part) => part.startsWith(`${heading}\n`));
}

/** Those of the words that are not set as code in the text. */
function missingFrom(text: string, words: string[]) {
  const spans = text.replace(/```.*?```/gs, "").match(/`[^`]+`/g);
  const written = new Set(spans.flatMap((span) => span.split(/\W+/)));
  return words.filter((word) => !written.has(word));
}

/** The names of the fields that a person may write, at any depth, and the values of those that have a choice. */
function wordsOf(schema): string[] {
  const { properties = {}, items, additionalProperties, anyOf = [], enum: choices = [] } = schema;
  const fields = Object.keys(properties).filter((name) => !properties[name].readOnly);
  const parts = [...fields.map((name) => properties[name]), items, additionalProperties, ...anyOf];
  return [...fields, ...choices, ...parts.filter(Boolean).flatMap(wordsOf)];
}

test.each([
  ["Job", jobManifest, "claim"],
  ["Swarm", swarmManifest, "handover"],
  ["Queue", queueManifest, "hostPath"],
  ["Cluster", clusterManifest, "executor"],
  ["Link", linkManifest, "autoApprove"],
  ["Dataset", datasetManifest, "columns"],
  ["Grant", grantManifest, "uses"],
])("the manifest reference has every field of a %s", (kind, schema, sample) => {
  const words = wordsOf(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }));
  expect(words).toContain(sample);
  expect(missingFrom(section("manifests.md", "Common fields") + section("manifests.md", kind), words)).toEqual([]);
});

test("the manifest reference states every limit, in order", () => {
  const stated = [...section("manifests.md", "Limits").matchAll(/\| ([\d,]+)( MiB)? +\|$/gm)];
  expect(stated.map(([, digits, mebi]) => digits.replaceAll(",", "") * (mebi ? 2 ** 20 : 1))).toEqual(
    Object.values(LIMITS),
  );
});

test("the command reference has every field of the configuration", () => {
  expect(missingFrom(section("commands.md", "serve"), Object.keys(serverConfig.shape))).toEqual([]);
});

test("the lifecycle diagrams are current; `npm run docs` redraws them", () => {
  const page = read("lifecycles.md");
  expect(page).toBe(redraw(page));
  for (const [name, { states }] of Object.entries(LIFECYCLES)) {
    const text = section("lifecycles.md", name[0].toUpperCase() + name.slice(1));
    expect(text).toContain(`<!-- lifecycle: ${name} -->\n\n\`\`\`mermaid\nstateDiagram-v2`);
    expect(missingFrom(text, [...states])).toEqual([]);
  }
});

test("the API's page has every route, error code and method of the client", async () => {
  const { url } = await installation().start();
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  const page = read("api.md");
  expect(Object.keys(paths)).toContain("/v1/jobs");
  expect(Object.keys(paths).filter((path) => !page.includes(`${path}\``))).toEqual([]);
  const rows = page.split("\n");
  const codes = Object.entries(ERROR_STATUS);
  expect(
    codes.filter(([code, status]) => !rows.some((row) => row.includes(`| ${status} `) && row.includes(`\`${code}\``))),
  ).toEqual([]);
  const methods = Object.getOwnPropertyNames(MusterClient.prototype).filter((name) => name !== "constructor");
  expect(missingFrom(section("api.md", "The typed client"), methods)).toEqual([]);
});

test("the executors' page has every capability", () => {
  expect(missingFrom(section("executors.md", "The kind"), Object.keys(CAPABILITIES))).toEqual([]);
});

test("every link between pages leads to a file, and to a heading if it names one", () => {
  const anchorsOf = (page: URL) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(
      ([, heading]) =>
        `#${heading
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-")}`,
    );
  const pages = [...readdirSync(DOCS), "../README.md", "../examples/README.md"].map((name) => new URL(name, DOCS));
  const links = pages
    .filter((page) => page.pathname.endsWith(".md"))
    .flatMap((page) => [...read(page).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(([, to]) => new URL(to, page)));
  const broken = links.filter((link) => !existsSync(link) || (link.hash && !anchorsOf(link).includes(link.hash)));
  expect(broken.map(String)).toEqual([]);
});

test("every source file that the architecture names exists", () => {
  const named = [...read("architecture.md").matchAll(/`([\w./-]+\.ts)`/g)].map(([, path]) => path);
  const exists = (path: string) =>
    ["", "src/", "src/control/"].some((root) => existsSync(new URL(`../${root}${path}`, DOCS)));
  expect(named).toContain("loop/turn.ts");
  expect(named.filter((path) => !exists(path))).toEqual([]);
});
