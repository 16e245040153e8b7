import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { localExecutor } from "../../../src/executors/local/kind.ts";
import { Driver, type Site } from "../harness.ts";

export const HOUR_MS = 3_600_000;

export function isAlive(pid: number) {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", `${pid}`], { encoding: "utf8" }).stdout);
}

/** The numbers that a task printed. */
export function pidsIn(output: string) {
  return (output.match(/\d+/g) ?? []).map(Number);
}

export class LocalSite implements Site {
  /** For the test's own files. */
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), "muster-local-")));
  readonly dataDir: string;
  readonly warnings = [];
  readonly #executors = [];

  constructor(
    readonly options: Record<string, unknown> = {},
    folder = "data",
  ) {
    this.dataDir = join(this.dir, folder);
  }

  create() {
    const ignore = () => {};
    const warn = (fields, message) => this.warnings.push({ ...fields, message });
    const executor = localExecutor.create({
      cluster: "local",
      options: localExecutor.parseOptions(this.options),
      dataDir: this.dataDir,
      log: { debug: ignore, info: ignore, warn, error: warn },
    });
    this.#executors.push(executor);
    return executor;
  }

  connect() {
    return new Driver(this.create(), { workingDir: this.dir }).connect();
  }

  write(name: string, content = "", mode = 0o644) {
    writeFileSync(join(this.dir, name), content, { mode });
    return join(this.dir, name);
  }

  /** The pids of this site's supervisors. */
  supervisors() {
    const rows = execFileSync("ps", ["-A", "-ww", "-o", "pid=", "-o", "args="], { encoding: "utf8" }).split("\n");
    return rows.filter((row) => row.endsWith(`supervisor.js ${this.dataDir}`)).map((row) => Number.parseInt(row, 10));
  }

  async killSupervisor() {
    await expect.poll(() => this.supervisors()).toHaveLength(1);
    const [pid] = this.supervisors();
    process.kill(pid, "SIGKILL");
    await expect.poll(() => isAlive(pid)).toBe(false);
  }

  async destroy() {
    await Promise.all(this.#executors.map((executor) => executor.close()));
    const remove = () => rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
    remove();
    await expect.poll(() => this.supervisors()).toEqual([]);
    remove();
  }
}

/** A site that goes when the test ends. */
export function localSite(options?: Record<string, unknown>, folder?: string) {
  const site = new LocalSite(options, folder);
  onTestFinished(() => site.destroy());
  return site;
}
