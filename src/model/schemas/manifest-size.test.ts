import { expect, test } from "vitest";
import { checkJob } from "../../formats/jobs/convert.ts";
import { validateManifest } from "./manifest.ts";
import { checkManifestSize, checkWholeSize } from "./manifest-size.ts";

const job = (spec: object, group = {}) => ({
  metadata: { name: "a" },
  spec: { groups: [{ command: ["a"], ...group }], ...spec },
});
const env = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`PART_${at}`, "x".repeat(131_000)]));

test("a job that is too large is told where its bulk is, whoever's manifest it is", () => {
  expect(() => checkJob(job({}, { env }))).toThrow("at most 2 MiB, and most of this one is in spec.groups[0].env;");
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "a" }, spec: { containers: Array(70_000).fill({}) } };
  expect(() => checkJob(pod)).toThrow("most of this one is in spec.containers;");
  expect(() => checkJob(job({ object: pod }))).toThrow("at most 2 MiB");
});

test("an object from a cluster may be nested no deeper than a file", () => {
  const deep = JSON.parse(`${'{"a":'.repeat(9000)}1${"}".repeat(9000)}`);
  expect(() => validateManifest(job({}, { podTemplate: { spec: deep } }), "Job")).toThrow("at most 64 deep");
});

test("a declared object's rows count towards its size, and those of a request do not", () => {
  const sweep = job({ eachLine: Array(70_000).fill("a") });
  expect(() => checkManifestSize(sweep)).not.toThrow();
  expect(() => checkWholeSize(sweep)).toThrow("most of this one is in spec.eachLine;");
});

test("a mistake in every row is found without reading them all", () => {
  const rows = Array(5000).fill([1]);
  Object.defineProperty(rows, 2000, { get: () => expect.unreachable("a later row was read") });
  expect(() => checkJob(job({ eachRow: { columns: ["a"], rows } }))).toThrow("rows[0][0]: must be text");
});

test("the start of a long list is not taken for all of it", () => {
  const eachLine = Array(5000).fill("a");
  expect(checkJob(job({ eachLine }, { replicas: 5000 })).manifest.spec.eachLine).toHaveLength(5000);
  expect(() => checkJob(job({ eachLine: eachLine.with(4000, []) }))).toThrow("eachLine[4000]");
});
