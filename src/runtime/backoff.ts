export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

/** How long to wait after the given number of failures in a row: it doubles, up to a ceiling. */
export function backoffMs({ firstMs, longestMs }: Backoff, failures: number): number {
  return Math.min(firstMs * 2 ** Math.max(failures - 1, 0), longestMs);
}
