/** The largest number from 1 to `most` that passes, or 0. */
export function largest(most: bigint, passes: (candidate: bigint) => boolean): bigint {
  let [low, high] = [0n, most];
  while (low < high) {
    const middle = (low + high + 1n) / 2n;
    if (passes(middle)) low = middle;
    else high = middle - 1n;
  }
  return low;
}
