const MOST_BYTES = 4 * 1024 * 1024;

/**
 * The line that a stream brought last. If a rotation cut it, it goes on with the first line of a later file, and only
 * their bytes show where.
 */
export class LatestLine {
  readonly #parts: Buffer[] = [];
  #bytes = 0;
  #lacksStart = false;

  /** Of a very long line, only the end is kept. */
  get bytes(): number {
    return this.#bytes;
  }

  clear(): void {
    this.#parts.length = this.#bytes = 0;
    this.#lacksStart = false;
  }

  add(data: Buffer): void {
    this.#parts.push(data);
    this.#bytes += data.length;
    while (this.#bytes > MOST_BYTES) {
      this.#bytes -= this.#parts.shift()?.length ?? 0;
      this.#lacksStart = true;
    }
  }

  /** Keeps only that part, as `subarray` counts. */
  cut(start: number, end?: number): void {
    const rest = Buffer.concat(this.#parts).subarray(start, end);
    const lacksStart = this.#lacksStart && start === 0;
    this.clear();
    this.add(rest);
    this.#lacksStart = lacksStart;
  }

  /** How far from its end a file's first line begins in it. */
  find(firstLine: Buffer): number | "absent" | "unknown" {
    const line = Buffer.concat(this.#parts);
    const at = line.indexOf(firstLine, 1);
    if (at < 0) return this.#lacksStart ? "unknown" : "absent";
    return at === line.lastIndexOf(firstLine) ? line.length - at : "unknown";
  }
}
