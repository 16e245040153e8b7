// The copy of a pod's log, over random programs, networks and faults. MUSTER_SEEDS=0-9999 runs more.
import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { LogCopy } from "../../../src/executors/kubernetes/logs/copy.ts";
import { KeptLog } from "../../../src/executors/kubernetes/logs/kept-log.ts";
import { logSeries } from "../../../src/executors/logs/layout.ts";
import { LogReader } from "../../../src/executors/logs/reader.ts";
import { LogWriter } from "../../../src/executors/logs/writer.ts";
import { seeded } from "../../../src/simulator/random.ts";
import { seedsFrom } from "../../harness/seeds.ts";
import { type Network, SimulatedLog } from "./simulated-log.ts";

const SEEDS = seedsFrom("0-14");
const TICK_MS = 50;
const TURNS = {
  takeStream: () => true,
  returnStream() {},
  queue: (log) => setTimeout(() => log.poll(), 100),
  drop() {},
};

const noise = (seed: number, length: number) =>
  createHash("shake128", { outputLength: 20 + (length >> 1) })
    .update(`${seed}`)
    .digest("hex");

/** What a program prints the nth time, of about that length. */
const STYLES: ((n: number, length: number) => string)[] = [
  (n, length) => `${n} ${noise(n, length)}\n`,
  // Lines that end alike.
  (n, length) => `${noise(n, 0)} ${"0".repeat(length)}\n`,
  // Paragraphs.
  (n, length) => `${n} ${noise(n, length)}\n${n % 3 ? "" : "\n"}`,
  // A progress bar, whose line may last for several files.
  (n) => `\r${noise(n, 60)}${n % 5000 === 0 ? "\n" : ""}`,
];

/** One container, from its start until its copy is over. */
class Run {
  readonly log: SimulatedLog;
  readonly #stem: string;
  readonly #startedAtMs: number;
  #kept: KeptLog | undefined;
  #state = "open";

  constructor(network: Network) {
    const folder = mkdtempSync(join(tmpdir(), "muster-log-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    onTestFinished(() => void vi.useRealTimers());
    vi.useFakeTimers({ now: Date.UTC(2030, 0) });
    this.log = new SimulatedLog(network);
    this.#stem = join(folder, "task");
    this.#startedAtMs = Date.now();
    this.startServer();
  }

  get hasBegunCopy() {
    return existsSync(logSeries(this.#stem).first);
  }

  startServer() {
    if (this.#kept) return;
    const client = { logs: (pod, options) => this.log.logs(pod, options), list: async () => [] };
    const copy = new LogCopy(client, new LogWriter(this.#stem, 2 ** 30), `${this.#stem}.cursor`);
    this.#kept = new KeptLog({ id: "task", jobId: "job" }, "main", this.#pod, copy, TURNS, { debug() {} });
    this.#kept.isKept = true;
    this.#kept.review();
  }

  stopServer() {
    void this.#kept?.close();
    this.#kept = undefined;
  }

  /** Waits until a follower has had nothing for a minute, and gives how much it has had. */
  async follow() {
    let shown = this.#kept.copy.size;
    const leave = this.#kept.follow(() => (shown = this.#kept.copy.size));
    for (let before = -1; before < shown; await vi.advanceTimersByTimeAsync(60_000)) before = shown;
    leave();
    return shown;
  }

  /** Gives the parts of the copy that lie between its marks. */
  async finish() {
    this.log.exit();
    await vi.advanceTimersByTimeAsync(1000);
    this.#state = "closed";
    this.startServer();
    this.#kept.update(this.#pod);
    for (let seconds = 0; seconds < 3600 && !this.#kept.isOver; seconds++) {
      void this.#kept.refresh();
      await vi.advanceTimersByTimeAsync(1000);
    }
    expect(this.#kept.isOver).toBe(true);
    vi.useRealTimers();
    const parts = [""];
    for await (const { data, gap } of new LogReader([logSeries(this.#stem)]).readOn({ isLast: true })) {
      if (gap) parts.push("");
      parts[parts.length - 1] += Buffer.from(data).toString();
    }
    return parts;
  }

  get #pod() {
    const progress = { startedAtMs: this.#startedAtMs, logs: new Map([["main", this.#state]]) };
    return { node: "n", origin: { type: "task" }, containers: ["main"], progress };
  }
}

/** Runs a random program for up to two minutes. `speeds` are in bytes a millisecond, and `meddle` is called at each tick. */
async function play(seed: number, speeds: number[], meddle = (_: Run, __: () => number) => {}) {
  const random = seeded(seed);
  const pick = (...choices: number[]) => choices[Math.floor(random() * choices.length)];
  const hiccupMs = () => (speeds[0] < 1000 && random() < 0.005 ? 1500 : 0);
  const run = new Run({
    latencyMs: pick(2, 30, 200),
    bytesPerMs: pick(...speeds),
    bufferBytes: pick(3e5, 1e6),
    hiccupMs,
  });
  const [everyMs, maxBytes, blockBytes] = [pick(3000, 3000, 10_000), pick(2e4, 2e4, 3e5), pick(0, 4096)];
  const [longest, ticks] = [pick(300, 3000, 3000, 40_000), pick(400, 1200, 2400)];
  const style = STYLES[pick(0, 0, 1, 2, 3)];
  let [buffer, lines, bytesPerTick, owed] = ["", 0, 0, 0];
  for (let tick = 1; tick <= ticks; tick++) {
    await vi.advanceTimersByTimeAsync(TICK_MS);
    if (tick % 100 === 1 && random() < 0.5) bytesPerTick = pick(0, 10, 500, 4000, 10_000);
    for (owed += bytesPerTick; owed > 0; lines++) {
      const line = style(lines, Math.floor(random() * longest));
      buffer += line;
      owed -= line.length;
    }
    // A blank line that begins a file could be taken for the end of any other.
    if (bytesPerTick === 0 && tick % 40 === 0) buffer += "\n";
    const flushed = blockBytes ? buffer.length - (buffer.length % blockBytes) : buffer.length;
    if (flushed > 0) run.log.print(buffer.slice(0, flushed));
    buffer = buffer.slice(flushed);
    if ((tick * TICK_MS) % everyMs === 0) run.log.rotateAbove(maxBytes);
    // What a server misses of a log's first file leaves no sign.
    if (run.hasBegunCopy) meddle(run, random);
  }
  await vi.advanceTimersByTimeAsync(TICK_MS);
  run.log.print(`${buffer}end`);
  return Object.assign(run, { rotate: () => run.log.rotateAbove(maxBytes) });
}

/** Each part must be a stretch of what was printed, after the one before. The line before a mark may be damaged. */
function faultsIn(parts: string[], printed: string) {
  let reached = 0;
  return parts.flatMap((whole, at) => {
    const isLast = at === parts.length - 1;
    const part = isLast ? whole : whole.slice(0, whole.lastIndexOf("\n", whole.length - 2) + 1);
    const start = isLast ? printed.length - part.length : printed.indexOf(part, reached);
    const fits = start >= reached && printed.startsWith(part, start) && (at > 0 || start === 0);
    if (fits) reached = start + part.length;
    return fits ? [] : `part ${at + 1} of ${parts.length}`;
  });
}

test("adds nothing of a later file to a line that a rotation cut just before a gap", async () => {
  // With no buffer on the way, each line arrives by itself.
  const run = new Run({ latencyMs: 2, bytesPerMs: 10_000, bufferBytes: 1, hiccupMs: () => 0 });
  const print = async (text: string, thenMs: number) => {
    run.log.print(text);
    await vi.advanceTimersByTimeAsync(thenMs);
  };
  await print("ready\n", 2000);
  run.log.stall(6100);
  await print("stalled\ncut", 0);
  run.log.rotateAbove(0);
  for (const file of [" off\n", "lost\n"]) {
    await print(file, 3000);
    run.log.rotateAbove(0);
  }
  await print("first\nsecond\n", 1000);
  expect(await run.finish()).toEqual(["ready\nstalled\ncut", "first\nsecond\n"]);
});

test.each(SEEDS)("is whole and has no mark if the server keeps up: seed %i", async (seed) => {
  const run = await play(seed, [1000, 10_000]);
  const parts = await run.finish();
  expect([parts.length, faultsIn(parts, run.log.printed)]).toEqual([1, []]);
});

test.each(SEEDS)("marks all that it lacks if the server falls behind: seed %i", async (seed) => {
  const run = await play(seed, [30, 60, 150]);
  expect(faultsIn(await run.finish(), run.log.printed)).toEqual([]);
});

test.each(SEEDS)("shows a follower all that it has while the container is silent: seed %i", async (seed) => {
  const run = await play(seed, [150, 1000]);
  run.log.print("\n");
  setTimeout(run.rotate, 3000);
  expect(await run.follow()).toBe((await run.finish()).join("?").replace(/\?$/, "").length);
});

test.each(SEEDS)("marks all that it lacks through stalls, cuts and restarts: seed %i", async (seed) => {
  const run = await play(seed, [30, 1000], (run, random) => {
    if (random() < 0.002) run.log.stall(random() * 15_000);
    if (random() < 0.001) run.log.cut();
    if (random() < 0.001) run.log.restartKubelet();
    if (random() < 0.001) run.stopServer();
    else if (random() < 0.01) run.startServer();
  });
  expect(faultsIn(await run.finish(), run.log.printed)).toEqual([]);
});
