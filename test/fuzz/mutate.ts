import { seeded } from "../../src/simulator/random.ts";

const PIECES = [
  ..."\0\t\n\r \"'\\:,|-#&*!?%{}[]<>=./0",
  ...["null", "true", "~", "-1", "1e999", "0x10", "9007199254740993", "NaN", "[]", "{}", "[null]", '""', "---\n"],
  ...["__proto__", "constructor", "toString", "\uFEFF", "\u202E", "\ud83d", "é", "9".repeat(400), "[".repeat(300)],
];

/** Spoils a text as typing, copying and broken tools do. The same seed gives the same result. */
export function mutate(original: string, seed: number): string {
  const random = seeded(seed);
  const below = (count: number) => Math.floor(random() * count);
  const piece = () => PIECES[below(PIECES.length)];
  const some = (pattern: RegExp, change: (found: string, all: string[]) => string) => (text: string) => {
    const all = text.match(pattern) ?? [];
    let left = below(all.length);
    return text.replace(pattern, (found) => (left-- === 0 ? change(found, all) : found));
  };
  const [character, word, line] = [/./gs, /[\w.]+/g, /.*\n/g];
  const changes = [
    some(character, piece),
    some(character, (found) => found + piece()),
    some(character, () => ""),
    some(word, piece),
    some(word, piece),
    some(word, (_, all) => all[below(all.length)]),
    some(line, () => ""),
    some(line, (found, all) => found + all[below(all.length)]),
    (text: string) => text.slice(0, below(text.length)),
  ];
  return Array.from({ length: 1 + below(2) }).reduce((text: string) => changes[below(changes.length)](text), original);
}
