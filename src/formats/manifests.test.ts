import { describe, expect, test } from "vitest";
import { LIMITS } from "../model/limits.ts";
import { readConfig } from "./config.ts";
import { readManifests } from "./manifests.ts";

const JOB = `kind: Job
metadata: {name: train}
spec:
  retries: 2
  groups:
    - replicas: 4
      command:
        - echo
        - |
          grüß
          dich
`;
const VALUE = {
  kind: "Job",
  metadata: { name: "train" },
  spec: { retries: 2, groups: [{ replicas: 4, command: ["echo", "grüß\ndich\n"] }] },
};

const source = (content) => ({ name: "job.yaml", bytes: Buffer.from(content) });
const read = (content) => readManifests([source(content)]);
const values = (content) => read(content).map(({ value }) => value);
const group = (fields) => values(`spec: {groups: [{${fields}}]}`)[0].spec.groups[0];

describe("a file reads the same", () => {
  test.each([
    ["as it is", JOB],
    ["with a BOM", `\uFEFF${JOB}`],
    ["with CRLF", JOB.replaceAll("\n", "\r\n")],
    ["with CR", JOB.replaceAll("\n", "\r")],
    ["in UTF-16LE", Buffer.from(`\uFEFF${JOB}`, "utf16le")],
    ["in UTF-16BE", Buffer.from(`\uFEFF${JOB}`, "utf16le").swap16()],
    ["with CR CR LF", JOB.replaceAll("\n", "\r\r\n")],
    ["among empty documents", `---\n# nothing\n---\n${JOB}---\n...\n---\n`],
    ["as JSON with tabs", JSON.stringify(VALUE, null, "\t")],
    ["as a list", JSON.stringify([VALUE])],
    ["as a page", JSON.stringify({ items: [VALUE], next: "abc" })],
  ])("%s", (_, content) => {
    expect(values(content)).toEqual([VALUE]);
  });

  test("with a replacement character that was written as one", () => {
    expect(group("command: [\uFFFD]").command).toEqual(["\uFFFD"]);
  });

  test("when two with a BOM were joined", () => {
    expect(values(`\uFEFF${JOB}---\n\uFEFF${JOB}`)).toEqual([VALUE, VALUE]);
  });
});

describe("spelling", () => {
  const words = ["1.10", "0755", "0o17", "0x1F", "1e3", "+1", "-0", ".inf", "no", "True", "12345678901234567890"];

  test.each(words)("%s is kept in a command and a variable", (word) => {
    expect(group(`command: [${word}], env: {A: ${word}}`)).toEqual({ command: [word], env: { A: word } });
  });

  test("is kept in JSON, in keys, in names and in quantities", () => {
    expect(group('"env": {"A": 1.10, 007: x}').env).toEqual({ A: "1.10", "007": "x" });
    expect(group("resources: {fpga: 9223372036854775807}").resources).toEqual({ fpga: "9223372036854775807" });
    expect(values("metadata: {name: 2024.10}")).toEqual([{ metadata: { name: "2024.10" } }]);
  });

  test("follows the place where an alias is used", () => {
    expect(group("replicas: &n 04, env: {N: *n}")).toEqual({ replicas: 4, env: { N: "04" } });
  });

  test("leaves numbers where numbers belong", () => {
    expect(values("spec: {weight: 1.50}")).toEqual([{ spec: { weight: 1.5 } }]);
  });
});

test("a mapping's own keys win over merged ones, and earlier ones over later", () => {
  const { env } = group("env: {A: own, <<: [&x {A: x, B: x}, {B: y, C: 1.0}, *x]}");
  expect(env).toEqual({ A: "own", B: "x", C: "1.0" });
});

describe("places", () => {
  const [, second] = read(`${JOB}---\n${JOB}`.replaceAll("\n", "\r\n"));

  test.each([
    [[], "13:1"],
    [["spec", "retries"], "16:3"],
    [["spec", "groups", 0, "replicas"], "18:7"],
    [["spec", "groups", 0, "command", 1], "21:11"],
    [["spec", "queue"], "15:1"],
  ])("%j is at %s", (path, place) => {
    expect(second.locate(path)).toBe(`job.yaml:${place}`);
  });

  test("lead through lists and merges to where the field was written", () => {
    const [, job] = read("items:\n- spec: &s\n    queue: a\n- spec:\n    <<: *s\n");
    expect(job.locate(["spec", "queue"])).toBe("job.yaml:3:5");
  });
});

describe("refuses", () => {
  const laughs = Array.from({ length: 30 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}, *a${at}]`);
  const merges = Array.from({ length: 30 }, (_, at) => `a${at + 1}: &a${at + 1} {<<: [*a${at}, *a${at}]}`);

  test.each([
    ["an empty file", "# nothing\n---\n", "job.yaml: has no manifest in it"],
    ["plain text", "hello", "job.yaml:1:1: expected a manifest"],
    ["a tab", "spec:\n\tqueue: a\n", "job.yaml:2:1: a tab cannot indent YAML"],
    ["a repeated key", "kind: Job\nkind: Queue\n", 'job.yaml:2:1: "kind" is given twice'],
    ["a file that was cut short", '{"kind": "Job", "spec": {', "job.yaml:1:26:"],
    ["Latin-1", Buffer.from("a: b\nc: grüß\n", "latin1"), "job.yaml:2:6: this is not valid UTF-8"],
    ["UTF-16 with no BOM", Buffer.from(JOB, "utf16le"), "job.yaml:1:2: this is not text; expected YAML or JSON, in"],
    ["half a UTF-16 pair", Buffer.from("\uFEFFa: \uD83D\n", "utf16le"), "job.yaml:1:4: this is not valid"],
    [
      "UTF-16 that was cut short",
      Buffer.from("\uFEFFa: bc", "utf16le").subarray(0, -1),
      "job.yaml:1:5: this is not valid",
    ],
    ["a binary file", "\x7fELF\x02\0\0", "job.yaml:1:6: this is not text"],
    ["a glob without quotes", "command: [ls, *.txt]", 'job.yaml:1:15: there is no anchor ".txt"'],
    ["a word that YAML takes as a tag", "env: {A: !important note}", "job.yaml:1:10: unknown tag"],
    ["a negation without quotes", "command:\n- ! grep x", 'YAML drops a "!"'],
    ["an unfilled template", "image: {{ image }}", "job.yaml:1:9: a key must be text"],
    ["a key that JavaScript would lose", "env: {__proto__: x}", '"__proto__" cannot be a key'],
    ["a Markdown fence", `\`\`\`yaml\n${JOB}\`\`\``, "job.yaml:1:1: this is a Markdown fence"],
    ["a comment in JSON", `// mine\n${JSON.stringify(VALUE, null, 2)}`, 'job.yaml:1:1: a comment starts with "#"'],
    ["a no-break space", JOB.replace(": ", ":\u00A0"), "job.yaml:1:6: this is a no-break space"],
    ["millions of values", `[${"1,".repeat(4_000_000)}]`, "more than 2000000 words, marks and lines"],
    ["deep brackets", "[".repeat(1_000_000), "nested more than 64 levels deep"],
    ["deep dashes", "- ".repeat(1_000_000), "nested more than 64 levels deep"],
    ["an alias inside its own anchor", "a: &a [*a]", "nested more than 64 levels deep"],
    ["a merge of itself", "a: &a {<<: *a}", "nested more than 64 levels deep"],
    ["aliases that multiply", ["a0: &a0 x", ...laughs].join("\n"), "more than 10000 aliases"],
    ["merges that multiply", ["a0: &a0 {}", ...merges].join("\n"), "more than 10000 aliases"],
    ["many copies of a long text", `a: &a ${"x".repeat(1e5)}\nb: [${"*a,".repeat(200)}]`, "larger than 16 MiB"],
    [
      "many merges of a long list",
      `a: &a {k: [${"0,".repeat(999)}]}\nb: [${"{<<: *a},".repeat(1001)}]`,
      "than 1000000 values",
    ],
    [
      "aliases that are shared out among files within the file",
      `- queues.yaml: &a "a: &b [${"0,".repeat(999)}]\\nb: [${"*b,".repeat(600)}]"\n- queues.yaml: *a`,
      "than 1000000 values",
    ],
    ["a large file", Buffer.alloc(LIMITS.bodyBytes + 1, "#"), "job.yaml: is larger than the limit of 16 MiB"],
    ["too many manifests", "--- {}\n".repeat(10_001), "job.yaml:10001:5: more than 10000 manifests"],
  ])("%s", (_, content, message) => {
    expect(() => read(content)).toThrow(message);
  });

  test("nesting only past the limit", () => {
    const nested = (depth) => `${"{a: ".repeat(depth)}1${"}".repeat(depth)}`;
    expect(values(nested(LIMITS.yamlDepth))).toHaveLength(1);
    expect(() => read(nested(LIMITS.yamlDepth + 1))).toThrow("nested more than");
  });
});

describe("a configuration", () => {
  test("may be empty", () => {
    expect(readConfig(source("# later\n")).value).toMatchObject({ executorModules: [], clusters: [], queues: [] });
  });

  test("may have empty keys, unless that would change where data goes", () => {
    const empty = "listen:\nrateLimits:\nclusters:\nqueues:\n- metadata: {name: a}\n  spec:\n";
    expect(readConfig(source(empty)).value).toEqual(readConfig(source("queues: [{metadata: {name: a}}]")).value);
    expect(() => readConfig(source("database:\n"))).toThrow("job.yaml:1:1: database: is empty");
  });

  test("names the place of each fault", () => {
    const reading = () => readConfig(source("lisen: x\nqueues:\n  - metadata: {name: a}\n    spec: {weight: 0}\n"));
    expect(reading).toThrow('job.yaml:1:1: unknown field "lisen"; did you mean "listen"?\njob.yaml:4:12: queues[0]');
  });

  test("is one document", () => {
    expect(() => readConfig(source("{}\n---\n{}\n"))).toThrow("job.yaml:3:1: a configuration is one document");
  });
});
