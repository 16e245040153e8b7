import { mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { HeldOutput } from "../../../src/executors/logs/held-output.ts";
import { heldSeries, logSeries, logStem } from "../../../src/executors/logs/layout.ts";
import { LogReader } from "../../../src/executors/logs/reader.ts";
import { LogWriter } from "../../../src/executors/logs/writer.ts";
import { VirtualClock } from "../../control/virtual-clock.ts";

const CAP = 1024;
const TASK = { id: "j-main-0-1", jobId: "j" };

/** Each byte tells its own offset. */
const bytesAt = (offset: number, length: number) => Buffer.from(Array.from({ length }, (_, at) => (offset + at) % 251));

function folder() {
  const made = mkdtempSync(join(tmpdir(), "muster-logs-"));
  onTestFinished(() => rmSync(made, { recursive: true }));
  return made;
}

const readerOf = (dir: string, task = TASK) => new LogReader([heldSeries(dir, task), logSeries(logStem(dir, task))]);

/** The gaps that it meets. It checks every byte on the way. */
async function gapsOn(reader: LogReader, isLast = true) {
  const gaps = [];
  let position = reader.offset;
  for await (const { offset, data, gap } of reader.readOn({ isLast })) {
    if (offset !== position) gaps.push([position, offset, gap]);
    expect(bytesAt(offset, data.length).equals(data)).toBe(true);
    position = offset + data.length;
  }
  return gaps;
}

function write(dir: string, held: HeldOutput, length: number, task = TASK) {
  const writer = new LogWriter(logStem(dir, task), CAP, { held, task });
  writer.resume();
  for (let left = length; left > 0; left -= 1000) writer.write(bytesAt(writer.size, Math.min(left, 1000)));
  writer.close();
}

test("a held reader meets just the gaps that the writer did, through any reads and restarts", async () => {
  const step = fc.oneof(fc.integer({ min: 1, max: 1500 }), fc.constantFrom("skip", "read", "restart"));
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 25, size: "max" }), async (steps) => {
      const dir = folder();
      const start = () => {
        const held = new HeldOutput(dir, new VirtualClock());
        held.recover();
        const writer = new LogWriter(logStem(dir, TASK), CAP, { held, task: TASK });
        writer.resume();
        return { held, writer };
      };
      let { held, writer } = start();
      held.renew("j");
      const reader = readerOf(dir);
      const [skipped, met] = [[], []];
      for (const each of steps) {
        if (each === "skip") {
          skipped.push(`${writer.size} rotated`);
          writer.skip(1, "rotated");
        } else if (each === "read") {
          met.push(...(await gapsOn(reader, false)));
          held.taken(TASK, reader.offset);
        } else if (each === "restart") {
          writer.close();
          ({ held, writer } = start());
        } else {
          writer.write(bytesAt(writer.size, each));
        }
      }
      writer.close();
      met.push(...(await gapsOn(reader)));
      const missed = met.flatMap(([from, to, cause]) =>
        Array.from({ length: to - from }, (_, at) => `${from + at} ${cause}`),
      );
      expect([missed, reader.offset]).toEqual([skipped, writer.size]);
    }),
  );
});

test("a hold that is not renewed lapses, and leaves only the capped log", async () => {
  const [dir, clock] = [folder(), new VirtualClock()];
  const held = new HeldOutput(dir, clock);
  held.renew("j");
  write(dir, held, 10_240);
  await clock.advance(89_000);
  expect(await gapsOn(readerOf(dir))).toEqual([]);
  await clock.advance(1000);
  expect(await gapsOn(readerOf(dir))).toEqual([[256, 10_240 - 768, "sizeCap"]]);
  expect(readdirSync(join(dir, "held"))).toEqual([]);
});

test("what is held is bounded for a job and for a cluster, and each job is sure of a part", async () => {
  const dir = folder();
  const held = new HeldOutput(dir, new VirtualClock(), {
    jobBytes: 20_000,
    clusterBytes: 30_000,
    assuredJobBytes: 5000,
  });
  const gapStarts = [];
  for (const jobId of ["a", "b", "c"]) {
    const task = { id: `${jobId}-main-0-1`, jobId };
    held.renew(jobId);
    write(dir, held, 50_000, task);
    gapStarts.push((await gapsOn(readerOf(dir, task))).map(([from]) => from));
  }
  expect(gapStarts).toEqual([[21_000], [10_000], [6000]]);
});

test.runIf(process.platform === "linux")("a reader that stalls has no file open", async () => {
  const dir = folder();
  write(dir, new HeldOutput(dir, new VirtualClock()), 1000);
  expect((await readerOf(dir).readOn({ isLast: true }).next()).done).toBe(false);
  const targets = readdirSync("/proc/self/fd").flatMap((fd) => {
    try {
      return [readlinkSync(`/proc/self/fd/${fd}`)];
    } catch {
      return [];
    }
  });
  expect(targets.filter((path) => path.startsWith(dir))).toEqual([]);
});

test("a log as the last release stored it is read whole", async () => {
  const dir = folder();
  mkdirSync(join(dir, "logs/j/j-main-0-1.more"), { recursive: true });
  writeFileSync(join(dir, "logs/j/j-main-0-1.log"), bytesAt(0, 256));
  for (const start of [768, 1024, 1280])
    writeFileSync(join(dir, `logs/j/j-main-0-1.more/${start}`), bytesAt(start, 256));
  const reader = readerOf(dir);
  expect([await gapsOn(reader), reader.offset]).toEqual([[[256, 768, "sizeCap"]], 1536]);
});
