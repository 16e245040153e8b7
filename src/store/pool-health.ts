import type { Logger } from "../runtime/logger.ts";

/**
 * What the pools of one database know together. After a failover, connections that were made before it still lead to
 * the old primary. So once any is found to be read-only or broken, all that are as old are dropped before their next use.
 */
export class PoolHealth {
  #generation = 0;
  #isReadOnly = false;

  constructor(private readonly log?: Logger) {}

  /** Only connections that were opened in this generation may be used. */
  get generation(): number {
    return this.#generation;
  }

  foundBroken(generation: number): void {
    if (generation === this.#generation) this.#generation++;
  }

  foundReadOnly(generation: number, cause: string): void {
    if (generation !== this.#generation) return;
    this.#generation++;
    if (!this.#isReadOnly) this.log?.warn({ cause }, "PostgreSQL is read-only; dropping its connections to reconnect");
    this.#isReadOnly = true;
  }

  foundWritable(generation: number): void {
    if (generation !== this.#generation) return;
    if (this.#isReadOnly) this.log?.info({}, "PostgreSQL takes writes again");
    this.#isReadOnly = false;
  }
}
