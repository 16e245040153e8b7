import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { readQueues } from "../../src/formats/traces/queues.ts";
import { readNodes } from "../../src/formats/traces/read.ts";
import { toResources } from "../../src/model/resources.ts";
import * as sample from "./traces.ts";

const { lines, read, shapes, source, swf, nodeList, POD_HEADER, page, recordedJob, recordedTask } = sample;
const faults = ({ malformed }) => malformed.map(({ line, message }) => `${line}: ${message}`);

describe("SWF", () => {
  const log = swf(8, [5, 60, 4, 90, 7]);

  test.each([
    ["plain", log],
    ["gzip", gzipSync(log)],
    ["CRLF with a BOM", `\uFEFF${log.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\uFEFF${log}`, "utf16le")],
    ["Latin-1 in a comment", Buffer.from(`; Universit\u00e9\n${log}`, "latin1")],
    ["tabs", log.replaceAll(" ", "\t")],
  ])("is read from %s", (_, content) => {
    const { jobs, machine, malformed } = read(content);
    expect(jobs).toMatchObject([{ user: "7", times: { submitMs: 5000, runMs: 60_000 }, timeLimitMs: 90_000 }]);
    expect([shapes(jobs[0]), toResources(machine.capacity), malformed]).toEqual([
      [[1, { cpu: "4" }]],
      { cpu: "8" },
      [],
    ]);
  });

  test("the size is what was asked for, or else what was given, and on nodes it is a gang", () => {
    const rest = "10 -1 1 1 1 -1 1 -1 -1 -1";
    const { jobs } = read(lines(`1 0 0 10 8 -1 -1 6 ${rest}`, `2 0 0 10 8 -1 -1 -1 ${rest}`), true);
    expect(jobs.map(shapes)).toEqual([[[6, { cpu: "1" }]], [[8, { cpu: "1" }]]]);
  });

  test("rows without a size, run time or limit are counted, and malformed ones are named", () => {
    const trace = read(`${swf(8, [0, 0, 1], [0, 5, -1], [0, 5, 1, -1], [0, 5, 1], [0, 5, "1O"], [-1, 5, 1])}7 0 0 5`);
    expect([trace.jobs.length, ...trace.leftOut.values()]).toEqual([1, 3]);
    expect(faults(trace)).toEqual([
      '6: field 5 is "1O"; expected a number',
      "7: it has no submit time",
      "8: it has 4 fields, and SWF has 18",
    ]);
  });
});

describe("Alibaba's lists", () => {
  test("a pod has its share, and runs from its scheduling to its deletion", () => {
    const { jobs } = read(
      lines(POD_HEADER, "a,6000,12288,1,460,,LS,Running,10,100,40", "b,500,0,2,1000,,BE,Pending,10,100,"),
    );
    expect(jobs.map(shapes)).toEqual([
      [[1, { cpu: "6", memory: "12Gi", gpu: "0.46" }]],
      [[1, { cpu: "0.5", gpu: "2" }]],
    ]);
    expect(jobs.map(({ times }) => times)).toEqual([{ submitMs: 10_000, runMs: 60_000 }, undefined]);
  });

  test.each([
    ["five columns", "name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,1000,1024,1,500"],
    ["a title and semicolons", "Pods\n\nName;CPU_milli;memory_mib;num_gpu;gpu_milli\n;;;;\na;1000;1.024E+03;1;500"],
    [
      "quotes, in another order",
      '"num_gpu","name","gpu_milli","cpu_milli","memory_mib"\n"1","a,b","500","1000.0","1024"',
    ],
  ])("are read with %s", (_, text) => {
    expect(read(text).jobs.map(shapes)).toEqual([[[1, { cpu: "1", memory: "1Gi", gpu: "0.5" }]]]);
  });

  test.each([
    ['a,"12,000",1,1,1000,,,,0,1,0', 'cpu_milli is "12,000"'],
    ["a,12.000,1,1,1000,,,,0,1,0", 'cpu_milli is "12.000"'],
    ["a,1.2E+04,1,1,1000,,,,0,1,0", 'cpu_milli is "1.2E+04"'],
    ["a,1,,1,1000,,,,0,1,0", "memory_mib is empty"],
    ["a,1,1,2,500,,,,0,1,0", "only one GPU can be shared"],
    ["a,1,1,1,1000,,,,0,1,2", "deleted before"],
    ["a,1,1,1", "4 fields, and the header has 11"],
    ['"a,1,1,1,1000,,,,0,1,0', "quotation marks"],
  ])("%s is malformed", (row, message) => {
    expect(read(lines(POD_HEADER, row))).toMatchObject({
      jobs: [],
      malformed: [{ line: 2, message: expect.stringContaining(message) }],
    });
  });

  test("a fault in the nodes or the queues is an error, with its place", () => {
    expect(() => readNodes(source(nodeList("a,1,1,0,", "b,x,1,0,")))).toThrow('trace:3: cpu_milli is "x"');
    expect(() => readNodes(source(nodeList("a,1,1,0,", "a,1,1,0,")))).toThrow("trace:3: there are two nodes");
    expect(() => readNodes(source(nodeList("a,1,1,0,", "Total,1,1,0,")))).toThrow('trace:3: sn is "Total"');
    expect(() => readQueues(source("metadata: {name: a}\nspec: {wieght: 2}"))).toThrow(/trace:2:8: .*"weight"/);
    expect([...readQueues(source("kind: Swarm\n---\nmetadata: {name: a}\nspec:\n")).keys()]).toEqual(["a"]);
  });
});

describe("sacct", () => {
  const HEADER = "JobID|JobName|User|Submit|Start|End|Elapsed|Timelimit|ReqTRES|AllocTRES|State";
  const row = (changes = {}) =>
    Object.values({
      id: "7",
      name: 'say "hi',
      user: "ada",
      submit: "2024-03-01T09:00:00",
      start: "2024-03-01T10:00:00",
      end: "2024-03-02T12:00:05",
      elapsed: "1-02:00:05",
      limit: "2-00:00:00",
      asked: "billing=4,cpu=4,mem=4000M,node=1",
      given: "billing=8,cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=62.50G,node=1",
      state: "COMPLETED",
      ...changes,
    }).join("|");

  test("a job takes what it was given", () => {
    const [job] = read(lines(HEADER, row())).jobs;
    expect(job).toMatchObject({ times: { submitMs: Date.UTC(2024, 2, 1, 9), runMs: 93_605_000 }, timeLimitMs: 1728e5 });
    expect(shapes(job)).toEqual([[1, { cpu: "8", gpu: "2", memory: "64000Mi" }]]);
  });

  test("steps, and jobs that never started or ended, are counted", () => {
    const trace = read(
      lines(
        HEADER,
        row({ id: "7_1", limit: "UNLIMITED" }),
        row({ id: "7_1.batch", user: "", limit: "" }),
        row({ id: "8+0", limit: "Partition_Limit" }),
        row({ id: "9_[1-5%2]", start: "Unknown", end: "Unknown", given: "", state: "PENDING" }),
        row({ start: "None", elapsed: "00:00:00", given: "", state: "CANCELLED by 1000" }),
        row({ start: "2024-03-02T12:00:05", elapsed: "00:00:00", given: "", state: "CANCELLED by 1000" }),
        row({ end: "Unknown", state: "RUNNING" }),
      ),
    );
    expect(trace.jobs.map(({ name, timeLimitMs }) => timeLimitMs ?? name)).toEqual(["7_1", "8+0"]);
    expect(Object.fromEntries(trace.leftOut)).toEqual({
      "of job steps": 1,
      "of jobs that never started": 3,
      "of jobs that had not ended": 1,
    });
  });

  test("an id that a spreadsheet gave a decimal point is not taken for a step", () => {
    const trace = read(lines(HEADER, row({ id: "7.0" }), row({ id: "7.0", user: "", limit: "" })));
    expect([trace.jobs.map(({ name }) => name), [...trace.leftOut]]).toEqual([["7"], [["of job steps", 1]]]);
  });

  test("on nodes, a job is shared out with nothing lost", () => {
    const [job] = read(lines(HEADER, row({ given: "cpu=8,gres/gpu=1,mem=3G,node=3" })), true).jobs;
    expect(shapes(job)).toEqual([
      [1, { cpu: "3", gpu: "1", memory: "1Gi" }],
      [1, { cpu: "3", memory: "1Gi" }],
      [1, { cpu: "2", memory: "1Gi" }],
    ]);
  });

  test("without nodes, the machine is the most that was used at once", () => {
    const starts = ["2024-03-01T10:00:00", "2024-03-01T11:00:00", "2024-03-02T12:00:05"];
    const { machine } = read(lines(HEADER, ...starts.map((start) => row({ start, given: "cpu=3" }))));
    expect(toResources(machine.capacity)).toEqual({ cpu: "6" });
  });

  test("raw and plain columns will do, as will --parsable", () => {
    const header = "JobIDRaw|Submit|Start|ElapsedRaw|TimelimitRaw|NCPUS|NNodes|ReqMem|";
    const [job] = read(lines(header, "7|1709283600|1709283660|90|5|4|1|512Mc|")).jobs;
    expect(job).toMatchObject({ times: { submitMs: 1709283600_000, runMs: 90_000 }, timeLimitMs: 300_000 });
    expect(shapes(job)).toEqual([[1, { cpu: "4", memory: "2Gi" }]]);
  });

  test.each([
    [{ name: "a|b" }, "12 fields"],
    [{ submit: "01/03/2024 09:00" }, 'Submit is "01/03/2024 09:00"'],
    [{ start: "2024-02-30T10:00:00" }, "Start is"],
    [{ limit: "90" }, 'Timelimit is "90"'],
    [{ given: "cpu=8,mem=lots" }, "an amount for mem"],
    [{ id: "Total" }, "a job's number"],
  ])("%j is malformed", (changes, message) => {
    expect(faults(read(lines(HEADER, row(changes))))).toEqual([expect.stringContaining(message)]);
  });
});

describe("history", () => {
  test("an item that is not a job is named by its line", () => {
    const text = page(
      recordedJob("a", [0, 1, 2], {}, { env: { A: '}]"{' } }),
      { kind: "Queue" },
      recordedJob("b", [0]),
    );
    const trace = read(text);
    const line = text.split("\n").findIndex((each) => each.includes('"Queue"'));
    expect(faults(trace)).toEqual([`${line}: expected a Job or a Task, as muster get prints them`]);
    expect([trace.jobs.length, ...trace.leftOut]).toEqual([1, ["of jobs that never started", 1]]);
  });

  test("an array's tasks have the times of their last attempts, or else an estimate that is owned up to", () => {
    const jobs = page(recordedJob("a", [0, 0, 40], { gang: "none", parallelism: 1 }, { replicas: 2 }));
    expect(read(jobs)).toMatchObject({
      jobs: [{ times: { runMs: 20_000 } }],
      notes: [expect.stringMatching(/estimated/)],
    });
    const tasks = page(recordedTask("a", 0, 1), recordedTask("a", 1, 30), recordedTask("a", 0, 9, 2));
    expect(read(jobs + tasks)).toMatchObject({ jobs: [{ groups: [{ runsMs: [9000, 30_000] }] }], notes: [] });
  });
});

test.each([
  ["", "is empty"],
  ["hello", "is in no format"],
  [gzipSync("; MaxProcs: 1").subarray(0, 15), "damaged gzip"],
  [nodeList("a,1,1,0,"), "give it to --nodes"],
  ["JobID|JobName|State\n1|a|COMPLETED", "trace:1: there is no column Submit, Start, End or AllocTRES"],
  ["JobID    JobName\n------ ------", "--parsable2"],
  ['{"items": [], "next": "7"}', "only one page"],
  ['{"items": [{"kind": "Job"}', "cut short"],
])("%j is refused", (content, message) => {
  expect(() => read(content)).toThrow(message);
});
