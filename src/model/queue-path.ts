/** Dots give the tree: the parent of `research.vision` is `research`. */
export function parentOf(queue: string): string | undefined {
  const dot = queue.lastIndexOf(".");
  return dot < 0 ? undefined : queue.slice(0, dot);
}

/** Returns the queue at the top of the tree that this one is under, or is. */
export function topOf(queue: string): string {
  const dot = queue.indexOf(".");
  return dot < 0 ? queue : queue.slice(0, dot);
}

/** Returns the queue, then each one above it. */
export function lineage(queue: string): string[] {
  const parent = parentOf(queue);
  return parent === undefined ? [queue] : [queue, ...lineage(parent)];
}
