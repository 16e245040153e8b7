import { randomBytes } from "node:crypto";
import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { Home } from "./home.ts";

const ID = /^[0-9a-f]{16}$/;

/** The keys of a home, each in a file that is named by its id, so that another home's can be copied in beside them. */
export class HomeKeyring {
  readonly #keys = new Map<string, Buffer>();

  constructor(private readonly home: Home) {}

  /** The first key is made when it is first needed. */
  current(): { id: string; key: Buffer } {
    const [id = this.#stored()[0] ?? this.#make()] = this.#keys.keys();
    return { id, key: this.get(id) };
  }

  has(id: string): boolean {
    return this.#keys.has(id) || this.#stored().includes(id);
  }

  get(id: string): Buffer {
    if (!this.has(id)) {
      const advice = `copy the folder "keys" of the old MUSTER_HOME to ${this.home.keys}, or submit the job anew`;
      throw new Error(`its submitter's environment is encrypted with a key that this server lacks; ${advice}`);
    }
    const key = this.#keys.get(id) ?? readFileSync(join(this.home.keys, id));
    this.#keys.set(id, key);
    return key;
  }

  #stored(): string[] {
    return existsSync(this.home.keys) ? readdirSync(this.home.keys).filter((name) => ID.test(name)) : [];
  }

  /** Makes a key and syncs it to disk, since a power cut must not leave a job in the database without its key. */
  #make(): string {
    const { keys, dir } = this.home;
    const [id, draft] = [randomBytes(8).toString("hex"), join(keys, "draft")];
    mkdirSync(keys, { recursive: true, mode: 0o700 });
    writeFileSync(draft, randomBytes(32), { mode: 0o600, flush: true });
    renameSync(draft, join(keys, id));
    for (const folder of [keys, dir].map((path) => openSync(path, "r"))) {
      fsyncSync(folder);
      closeSync(folder);
    }
    return id;
  }
}
