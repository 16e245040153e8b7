/** So many characters fit on a line of the map, and of the timeline. */
const ROOM = 20;

/**
 * Shortens the names of nodes that are shown together, to the parts that tell them apart. Clouds begin a name with its
 * cluster and pool, and may end it with a DNS domain, so that is most often the end of its first label.
 */
export function shortNames(names: readonly string[]): Map<string, string> {
  const short = new Map(names.map((name) => [name, name.length > ROOM ? tailOf(wordsOf(hostOf(name)), ROOM) : name]));
  for (const alike of clashesIn(short)) {
    const words = alike.map(wordsOf);
    const at = words[0]?.findIndex((word, place) => words.some((other) => other[place] !== word)) ?? 0;
    for (const name of alike) {
      const telling = wordsOf(name)[at]?.replace(/[-.]$/, "") ?? "";
      short.set(name, `${at > 0 ? "…" : ""}${telling}${tailOf(wordsOf(hostOf(name)), 0)}`);
    }
  }
  for (const name of clashesIn(short).flat()) short.set(name, name);
  return short;
}

function hostOf(name: string): string {
  return name.replace(/\..*/, "");
}

/** Each word keeps the mark that follows it. */
function wordsOf(name: string): string[] {
  return name.split(/(?<=[-.])/);
}

/** Returns the last word, and those before it that there is room for. */
function tailOf(words: readonly string[], room: number): string {
  const from = words.findIndex((_, at) => at === words.length - 1 || words.slice(at).join("").length <= room);
  return (from > 0 || room === 0 ? "…" : "") + words.slice(from).join("");
}

/** Returns the groups of names that have one short name. */
function clashesIn(short: ReadonlyMap<string, string>): string[][] {
  const groups = new Map<string, string[]>();
  for (const [name, shown] of short) groups.set(shown, [...(groups.get(shown) ?? []), name]);
  return [...groups.values()].filter(({ length }) => length > 1);
}
