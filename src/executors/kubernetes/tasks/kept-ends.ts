import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../../model/errors.ts";
import { KeyedLock } from "../../../runtime/keyed-lock.ts";
import type { Logger } from "../../../runtime/logger.ts";
import type { End } from "../cache/progress.ts";

export interface KeptEnd {
  readonly taskId: string;
  readonly jobId: string;
  readonly startedAtMs: number | undefined;
  readonly end: End;
}

/**
 * The ends of tasks whose pods go before Muster has stored them. Each end is kept in a file until its task is
 * forgotten.
 */
export class KeptEnds {
  readonly #folder: string;
  readonly #lock = new KeyedLock();
  readonly #writes = new Set<Promise<unknown>>();

  constructor(
    dataDir: string,
    private readonly log: Logger,
  ) {
    this.#folder = join(dataDir, "ends");
  }

  async load(): Promise<KeptEnd[]> {
    const ends: KeptEnd[] = [];
    for (const name of await readdir(this.#folder).catch(() => [])) {
      try {
        const kept = JSON.parse(await readFile(join(this.#folder, name), "utf8"));
        if (name !== `${kept.taskId}.json` || typeof kept.end.atMs !== "number") throw new Error("it is incomplete");
        ends.push(kept);
      } catch (error) {
        this.log.warn({ file: name, cause: messageOf(error) }, "dropped an unreadable record of a task's end");
        await rm(join(this.#folder, name), { force: true, recursive: true });
      }
    }
    return ends;
  }

  keep(kept: KeptEnd): void {
    this.#write(kept.taskId, async (path) => {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      await writeFile(`${path}.new`, JSON.stringify(kept));
      await rename(`${path}.new`, path);
    });
  }

  drop(taskId: string): void {
    this.#write(taskId, (path) => rm(path, { force: true }));
  }

  async flush(): Promise<void> {
    await Promise.all(this.#writes);
  }

  #write(taskId: string, work: (path: string) => Promise<void>): void {
    const write = this.#lock
      .run(taskId, () => work(join(this.#folder, `${taskId}.json`)))
      .catch((error) => this.log.warn({ taskId, cause: messageOf(error) }, "cannot record a task's end on disk"))
      .finally(() => this.#writes.delete(write));
    this.#writes.add(write);
  }
}
