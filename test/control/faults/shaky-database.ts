import type { Rig } from "../rig.ts";
import type { Scene } from "./scene.ts";
import { checkStorage, type Records, snapshotMemory } from "./storage-check.ts";

type Write = () => Promise<void>;

/** Stands between the server and its database. It makes commits fail, and checks each one that is written. */
export class ShakyDatabase {
  /** While it is set, commits are refused and their answers are lost. */
  isShaky = false;
  /** Memory as it was when each commit was prepared. A commit's first try follows that with no await in between. */
  readonly #prepared = new WeakMap<Write, Records | undefined>();
  /** The rig still has this server while the next one makes its first commit. */
  #dead: Rig["control"] | undefined;

  constructor(
    private readonly scene: Scene,
    private readonly muster: Rig,
  ) {
    muster.aroundCommit = (write) => this.#commit(write);
  }

  restartServer(): Promise<void> {
    this.isShaky = false;
    this.#dead = this.muster.control;
    return this.muster.restart();
  }

  async #commit(write: Write): Promise<void> {
    const { control, database } = this.muster;
    if (!this.#prepared.has(write))
      this.#prepared.set(write, control === this.#dead ? undefined : snapshotMemory(control));
    const fate = this.isShaky ? this.scene.chance.pick(["done", "refused", "answer lost"]) : "done";
    if (fate === "refused") throw new Error(fate);
    await write();
    const memory = this.#prepared.get(write);
    if (memory) {
      await checkStorage(database, memory).catch(this.scene.fail);
      this.scene.note("a commit is compared with memory");
    }
    if (fate === "answer lost") throw new Error(fate);
  }
}
