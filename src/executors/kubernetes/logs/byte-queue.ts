/** Bytes that are gathered in parts, and joined only when they are needed. */
export class ByteQueue {
  #parts: Buffer[] = [];
  #size = 0;

  get size(): number {
    return this.#size;
  }

  add(data: Buffer): void {
    if (data.length > 0) this.#parts.push(data);
    this.#size += data.length;
  }

  /** Drops whole parts from the front until no more than this is left. */
  trimTo(size: number): void {
    while (this.#size > size) this.#size -= this.#parts.shift()?.length ?? 0;
  }

  clear(): void {
    this.#parts.length = this.#size = 0;
  }

  peek(): Buffer {
    return Buffer.concat(this.#parts);
  }

  take(): Buffer {
    const bytes = this.peek();
    this.clear();
    return bytes;
  }
}
