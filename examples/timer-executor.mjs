// A kind of executor whose tasks are timers: the command `[sleep, SECONDS]` ends after that long, with no process.
/** @import { Executor, ExecutorContext, ExecutorKind, Observation, TaskEnd, TaskLaunch, TaskRef } from "muster-scheduler" */
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** @typedef {{ startedAtMs?: number, endsAtMs: number, end: TaskEnd }} Timer */

const LONGEST_SECONDS = 86_400;

/** @implements {Executor} */
class TimerExecutor {
  /** @type {Map<string, { timer: Timer, timeout: NodeJS.Timeout }>} */
  #tasks = new Map();
  /** @type {(observation: Observation) => void} */
  #report = () => {};

  /** @param {ExecutorContext<{ timers: number }>} context */
  constructor(context) {
    this.context = context;
  }

  async register() {
    mkdirSync(this.context.dataDir, { recursive: true });
  }

  /** @param {(observation: Observation) => void} report */
  async watch(report) {
    const { cluster, options, dataDir } = this.context;
    this.#report = report;
    // With no cpu, the node attracts no job that was meant to run a real program.
    report({ type: "node", node: { name: cluster, capacity: { timers: options.timers } } });
    for (const file of readdirSync(dataDir).filter((name) => name.endsWith(".json"))) {
      this.#follow(file.replace(/\.json$/, ""), JSON.parse(readFileSync(join(dataDir, file), "utf8")));
    }
  }

  /** @param {TaskLaunch} task */
  async start({ id, command: [program, argument] = [] }) {
    if (this.#tasks.has(id)) return;
    const [now, seconds] = [Date.now(), Number(argument)];
    if (program === "sleep" && seconds >= 0 && seconds <= LONGEST_SECONDS) {
      this.#set(id, { startedAtMs: now, endsAtMs: now + Math.round(seconds * 1000), end: { exitCode: 0 } });
    } else {
      const message = `a timer's command is [sleep, SECONDS], with at most ${LONGEST_SECONDS} seconds`;
      this.#set(id, { endsAtMs: now, end: { reason: "Refused", message } });
    }
  }

  /** @param {TaskRef} task */
  async stop({ id }) {
    const { timer } = this.#tasks.get(id) ?? {};
    if (timer && timer.endsAtMs <= Date.now()) return;
    this.#set(id, { ...timer, endsAtMs: Date.now(), end: timer ? { exitCode: 143 } : { reason: "Lost" } });
  }

  /** @param {string} id */
  forget(id) {
    this.#tasks.delete(id);
    rmSync(join(this.context.dataDir, `${id}.json`), { force: true });
  }

  async close() {
    for (const { timeout } of this.#tasks.values()) clearTimeout(timeout);
  }

  /**
   * A timer is on disk before it is reported, so it outlives the server.
   * @param {string} id
   * @param {Timer} timer
   */
  #set(id, timer) {
    const path = join(this.context.dataDir, id);
    writeFileSync(`${path}.new`, JSON.stringify(timer));
    renameSync(`${path}.new`, `${path}.json`);
    this.#follow(id, timer);
  }

  /**
   * @param {string} taskId
   * @param {Timer} timer
   */
  #follow(taskId, timer) {
    const { startedAtMs, endsAtMs, end } = timer;
    const ring = () => this.#report({ type: "taskEnded", taskId, atMs: endsAtMs, ...end });
    clearTimeout(this.#tasks.get(taskId)?.timeout);
    this.#tasks.set(taskId, { timer, timeout: setTimeout(ring, Math.max(endsAtMs - Date.now(), 0)) });
    if (startedAtMs === undefined) ring();
    else this.#report({ type: "taskStarted", taskId, atMs: startedAtMs });
  }
}

/** @type {ExecutorKind<{ timers: number }>} */
export default {
  name: "timer",
  capabilities: ["processes"],
  parseOptions({ timers = 10, ...others }) {
    const [unknown] = Object.keys(others);
    if (unknown !== undefined) throw new Error(`unknown option "${unknown}"; there is only "timers"`);
    if (!Number.isInteger(timers) || Number(timers) < 1) throw new Error("timers must be a whole number, 1 or more");
    return { timers: Number(timers) };
  },
  create: (context) => new TimerExecutor(context),
};
