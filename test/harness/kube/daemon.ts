import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const START_TIMEOUT_MS = 100_000;

const running = new Set<Daemon>();
const folders = new Set<string>();

// For a run that ends without having stopped what it started.
process.on("exit", () => {
  for (const daemon of running) daemon.signal("SIGKILL");
  for (const folder of folders) removeFolder(folder);
});

export function makeFolder(prefix: string): string {
  const folder = mkdtempSync(join(tmpdir(), `${prefix}-`));
  folders.add(folder);
  return folder;
}

export function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  folders.delete(folder);
}

/** A program in a process group of its own, with its output in NAME.log. It does not outlive this process. */
export class Daemon {
  readonly logFile: string;
  readonly #child: ChildProcess;
  readonly #exited: Promise<void>;

  constructor(
    readonly name: string,
    folder: string,
    command: readonly string[],
  ) {
    this.logFile = join(folder, `${name}.log`);
    // The kernel then ends it even if this process is killed outright.
    const [program = "", ...args] =
      process.platform === "linux" ? ["setpriv", "--pdeathsig", "KILL", ...command] : command;
    const log = openSync(this.logFile, "a");
    // Nothing is inherited that could point it at a proxy or at someone's own cluster.
    const env = { PATH: process.env.PATH, HOME: folder, GOGC: process.env.GOGC };
    this.#child = spawn(program, args, { cwd: folder, env, detached: true, stdio: ["pipe", log, log] });
    closeSync(log);
    this.#child.stdin?.on("error", () => {});
    running.add(this);
    this.#exited = new Promise((resolve) => {
      const onExit = (): void => {
        this.signal("SIGKILL");
        running.delete(this);
        resolve();
      };
      this.#child.once("exit", onExit).once("error", onExit);
    });
  }

  get pid(): number {
    if (this.#child.pid === undefined) throw new Error(`${this.name} could not be started`);
    return this.#child.pid;
  }

  get isRunning(): boolean {
    return running.has(this);
  }

  log(): string {
    return readFileSync(this.logFile, "utf8");
  }

  tell(line: string): void {
    this.#child.stdin?.write(`${line}\n`);
  }

  /** Waits for a check to pass. One that throws has not passed yet. Fails with the log if the program ends first. */
  async until(what: string, check: () => unknown): Promise<void> {
    const deadlineMs = Date.now() + START_TIMEOUT_MS;
    let last = "";
    while (this.isRunning && Date.now() < deadlineMs) {
      try {
        if (await check()) return;
      } catch (error) {
        last = ` (${error})`;
      }
      await sleep(50);
    }
    const fate = this.isRunning ? "timed out" : "ended";
    throw new Error(`${this.name} ${fate} before ${what}${last}. Its log ends:\n${this.log().slice(-4000)}`);
  }

  signal(signal: NodeJS.Signals): void {
    if (!this.isRunning || this.#child.pid === undefined) return;
    try {
      process.kill(-this.#child.pid, signal);
    } catch {
      // The group is empty.
    }
  }

  stop(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    this.signal(signal);
    return this.#exited;
  }

  /** For a program that tidies up and ends when its input does. */
  endInput(): Promise<void> {
    this.#child.stdin?.end();
    return this.#exited;
  }
}
