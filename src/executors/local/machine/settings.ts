import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { messageOf } from "../../../model/errors.ts";
import { validate } from "../../../model/schemas/validate.ts";
import { codeOf } from "../../../runtime/system-error.ts";
import type { NodeChange, NodeDescription } from "../../contract.ts";

/** A null label hides one that is detected. */
const settings = z.object({ labels: z.record(z.string(), z.string().nullable()), drained: z.boolean() });

/**
 * The node as it was detected, with what people have changed about it. Its file is written synchronously, so no two
 * changes race.
 */
export class AdjustedNode {
  readonly #path: string;
  #settings: z.output<typeof settings>;

  constructor(
    private readonly detected: NodeDescription,
    dataDir: string,
  ) {
    this.#path = join(dataDir, "node.json");
    try {
      this.#settings = validate(settings, JSON.parse(readFileSync(this.#path, "utf8")));
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw new Error(`cannot read ${this.#path}: ${messageOf(error)}`);
      this.#settings = { labels: {}, drained: false };
    }
  }

  get description(): NodeDescription {
    const all = Object.entries({ ...this.detected.labels, ...this.#settings.labels });
    const labels = Object.fromEntries(all.flatMap(([key, value]) => (value === null ? [] : [[key, value]])));
    return { ...this.detected, labels, ...(this.#settings.drained && { unschedulable: "it was drained" }) };
  }

  change({ labels, drained = this.#settings.drained }: NodeChange): void {
    const kept = Object.entries({ ...this.#settings.labels, ...labels }).filter(
      ([key, value]) => value !== null || Object.hasOwn(this.detected.labels ?? {}, key),
    );
    const next = { labels: Object.fromEntries(kept), drained };
    const draft = `${this.#path}.new`;
    writeFileSync(draft, `${JSON.stringify(next, null, 2)}\n`, { flush: true });
    renameSync(draft, this.#path);
    this.#settings = next;
  }
}
