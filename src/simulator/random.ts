/** Numbers from 0 up to 1 that depend only on the seed: a Weyl sequence, mixed by MurmurHash3's last step. */
export function seeded(seed: number): () => number {
  let state = mix(seed) ^ mix(Math.floor(seed / 2 ** 32) + 1);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    return (mix(state) >>> 0) / 2 ** 32;
  };
}

function mix(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}
