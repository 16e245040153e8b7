// What is kept of swarms on disk, for their members and for the next server: swarms/JOB/ has ports.json, and for each
// task TASK.json, which is its assignment, and TASK.watch.json.

import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ignoreMissing } from "../../../runtime/system-error.ts";
import type { Probe, TaskRef } from "../../contract.ts";
import { asFileName } from "../../logs/layout.ts";
import type { TaskEnvironment } from "../exec/protocol.ts";

const WATCH = ".watch.json";

/** Maps each port of the service to a member's own port. */
export type OwnPorts = Record<number, number>;

/** What it takes to go on watching a member. */
export interface MemberWatch extends TaskRef, TaskEnvironment {
  readonly ports: OwnPorts;
  readonly probe?: Probe;
}

export class SwarmFiles {
  readonly #root: string;

  constructor(dataDir: string) {
    this.#root = join(dataDir, "swarms");
  }

  assignmentPath({ id, jobId }: TaskRef): string {
    return this.#path(jobId, `${asFileName(id)}.json`);
  }

  async putMember(watch: MemberWatch, assignment: unknown): Promise<void> {
    await write(this.assignmentPath(watch), assignment);
    await write(this.#path(watch.jobId, watch.id + WATCH), watch);
  }

  async removeMember(task: TaskRef): Promise<void> {
    await rm(this.assignmentPath(task), { force: true });
    await rm(this.#path(task.jobId, task.id + WATCH), { force: true });
  }

  async watches(): Promise<MemberWatch[]> {
    const names = (await readdir(this.#root, { recursive: true }).catch(ignoreMissing)) ?? [];
    const watches: MemberWatch[] = [];
    for (const name of names.filter((each) => each.endsWith(WATCH))) {
      const watch = await read<MemberWatch>(join(this.#root, name));
      if (watch) watches.push(watch);
    }
    return watches;
  }

  /** Returns each member's ports, by the member's index. */
  async ports(jobId: string): Promise<OwnPorts[]> {
    return (await read(this.#path(jobId, "ports.json"))) ?? [];
  }

  putPorts(jobId: string, ports: readonly OwnPorts[]): Promise<void> {
    return write(this.#path(jobId, "ports.json"), ports);
  }

  remove(jobId: string): Promise<void> {
    return rm(this.#path(jobId, ""), { recursive: true, force: true });
  }

  #path(jobId: string, name: string): string {
    return join(this.#root, asFileName(jobId), name);
  }
}

/** Writes a file atomically, so that nobody ever reads half of it. */
async function write(path: string, value: unknown): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(`${path}.new`, `${JSON.stringify(value)}\n`, { mode: 0o600 });
  await rename(`${path}.new`, path);
}

/** A power cut may leave a file empty. It also ended every member, so nothing is lost with the file. */
async function read<Value>(path: string): Promise<Value | undefined> {
  const text = await readFile(path, "utf8").catch(ignoreMissing);
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}
