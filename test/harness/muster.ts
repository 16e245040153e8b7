import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";
import { isRunning } from "../../src/cli/connection/server-process.ts";
import { MusterClient } from "../../src/client/client.ts";
import { findHome } from "../../src/home/home.ts";
import { readServerFile, type ServerFile } from "../../src/home/server-file.ts";

export const CLI = fileURLToPath(new URL("../../dist/muster.js", import.meta.url));

const PATIENCE = { timeout: 60_000, interval: 10 };
/** Tests trust only authorities of their own, and reading a machine's takes a quarter of a short command's time. */
const NOT_INHERITED = /^(MUSTER_|NO_COLOR$|NODE_EXTRA_CA_CERTS$)/;

export interface Options {
  /** Added to the installation's environment; undefined removes a variable. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** Standard input, which is closed after it. */
  input?: string | Uint8Array;
}

export interface Result {
  /** Null if a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** A command that is still running. Its output so far is in `stdout` and `stderr`. */
export class Running {
  stdout = "";
  stderr = "";
  readonly result: Promise<Result>;

  constructor(readonly child: ChildProcessWithoutNullStreams) {
    child.stdout.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (this.stderr += text));
    this.result = new Promise((resolve, reject) => {
      child.on("error", reject).on("close", (code) => resolve({ code, stdout: this.stdout, stderr: this.stderr }));
    });
  }
}

/** The built command, with a home and a working directory of its own. */
export class Installation {
  readonly #root = realpathSync(mkdtempSync(join(tmpdir(), "muster-")));
  readonly #commands: Running[] = [];
  /** Where commands run, and so where their tasks do. */
  readonly dir = join(this.#root, "work");
  readonly home = findHome({ MUSTER_HOME: join(this.#root, "home") });
  readonly env: NodeJS.ProcessEnv = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name))),
    MUSTER_HOME: this.home.dir,
  };

  constructor() {
    mkdirSync(this.dir);
  }

  spawn(args: string[], options: Options = {}): Running {
    return this.spawnProgram(process.execPath, [CLI, ...args], options);
  }

  /** Another program in the same surroundings: a shell, for example. */
  spawnProgram(program: string, args: string[], { env, cwd = this.dir, input = "" }: Options = {}): Running {
    const running = new Running(spawn(program, args, { cwd, env: { ...this.env, ...env } }));
    // A command need not read its input.
    running.child.stdin.on("error", () => {}).end(input);
    this.#commands.push(running);
    return running;
  }

  run(args: string[], options?: Options): Promise<Result> {
    return this.spawn(args, options).result;
  }

  /** The trimmed output of a command that must succeed. */
  async ok(args: string[], options?: Options): Promise<string> {
    const { code, stdout, stderr } = await this.run(args, options);
    if (code !== 0) throw new Error(`muster ${args.join(" ")} exited with ${code}:\n${stderr}`);
    return stdout.trim();
  }

  /** The same with `-o json`, parsed. */
  async json([command, ...args]: string[], options?: Options) {
    return JSON.parse(await this.ok([command, "-o", "json", ...args], options));
  }

  /** Writes a file in the working directory, and gives its path. */
  write(name: string, content: string | Uint8Array): string {
    const path = join(this.dir, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  /** The url, token and pid of the server, if it is running. */
  server(): ServerFile | undefined {
    const file = readServerFile(this.home);
    return file && isRunning(file.pid) ? file : undefined;
  }

  /** Starts the background server, unless one is running. */
  async start(): Promise<ServerFile> {
    if (!this.server()) await this.ok(["get", "queues"]);
    return vi.waitUntil(() => this.server(), PATIENCE);
  }

  /** Runs `muster serve` with these flags, and resolves once it is ready. */
  async serve(args: string[] = [], options?: Options): Promise<Running> {
    const running = this.spawn(["serve", ...args], options);
    await vi.waitUntil(() => {
      if (running.child.exitCode !== null) throw new Error(`muster serve failed:\n${running.stderr}`);
      return this.server()?.pid === running.child.pid;
    }, PATIENCE);
    return running;
  }

  /** A client of the server that runs now, which is started if need be. After a restart, ask again. */
  async client(): Promise<MusterClient> {
    return new MusterClient(await this.start());
  }

  /** Signals the server, and resolves once it has gone. */
  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    const server = this.server();
    if (!server) throw new Error("no server is running");
    process.kill(server.pid, signal);
    await vi.waitUntil(() => !isRunning(server.pid), PATIENCE);
  }

  async restart(signal: NodeJS.Signals = "SIGKILL"): Promise<ServerFile> {
    await this.kill(signal);
    return this.start();
  }

  /** The pids of its commands, server, supervisor and tasks. */
  processes(): number[] {
    const known = [this.server()?.pid, ...this.#commands.map(({ child }) => hasEnded(child) || child.pid)];
    const pids = new Set(known.filter((pid) => typeof pid === "number"));
    const table = processTable();
    for (const { pid, paths } of table) if (paths.includes(this.#root)) pids.add(pid);
    // A set's iterator also visits what is added, so this finds every descendant.
    for (const ancestor of pids) for (const { pid, parent } of table) if (parent === ancestor) pids.add(pid);
    return [...pids].filter(isRunning);
  }

  /** Ends everything that it started, and removes its files. */
  async cleanup(): Promise<void> {
    await vi.waitUntil(() => {
      const pids = this.processes();
      for (const pid of pids) attempt(() => process.kill(pid, "SIGKILL"));
      return pids.length === 0;
    }, PATIENCE);
    rmSync(this.#root, { recursive: true, force: true });
  }
}

/**
 * An installation that is cleaned up when the running test ends. For one that a file's tests share,
 * use `new Installation()` and call `cleanup` in `afterAll`.
 */
export function installation(): Installation {
  const made = new Installation();
  onTestFinished(() => made.cleanup());
  return made;
}

function hasEnded(child: ChildProcessWithoutNullStreams): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

/** A process may end at any moment while it is being looked at. */
function attempt<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Each process with its parent, its directory and its arguments. Without /proc, only known pids are found. */
function processTable(): { pid: number; parent: number; paths: string }[] {
  const pids = (attempt(() => readdirSync("/proc")) ?? []).map(Number).filter(Number.isInteger);
  return pids.flatMap(
    (pid) =>
      attempt(() => ({
        pid,
        parent: Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]),
        paths: `${readlinkSync(`/proc/${pid}/cwd`)} ${readFileSync(`/proc/${pid}/cmdline`, "utf8")}`,
      })) ?? [],
  );
}
