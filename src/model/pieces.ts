// Takes a large value apart, so that it can be written or copied a piece at a time, with other work in between.
import type { Path } from "./errors.ts";
import { footprintOf, isContainer } from "./footprint.ts";

/** The footprint of a piece, which takes about a millisecond to write or read. Only a long text makes one larger. */
const PIECE_BYTES = 256 * 1024;

type Container = Record<string, unknown>;
type Step = Path[number];

/** Some neighbouring members of a container, as a container of the same kind; or the key of one that is large. */
type Run = { readonly small: object } | { readonly large: Step };

/** Members to add to the container at a path. */
export type Piece = readonly [path: Path, members: object];

export function isOnePiece(value: unknown): boolean {
  return !isContainer(value) || footprintOf(value, PIECE_BYTES) <= PIECE_BYTES;
}

/** Yields texts that together are the value's JSON. `replace` is applied to every part of it first. */
export function* jsonPieces(whole: unknown, replace?: (part: unknown) => unknown): Generator<string> {
  const write = (part: unknown): string => JSON.stringify(part, replace && ((_key, each) => replace(each)));
  const value = replace ? replace(whole) : whole;
  if (!isContainer(value) || isOnePiece(value)) return yield write(value);
  const isList = Array.isArray(value);
  let comma = "";
  yield isList ? "[" : "{";
  for (const run of runsOf(value)) {
    if ("small" in run) {
      yield comma + write(run.small).slice(1, -1);
    } else {
      yield isList ? comma : `${comma}${JSON.stringify(run.large)}:`;
      yield* jsonPieces(value[run.large], replace);
    }
    comma = ",";
  }
  yield isList ? "]" : "}";
}

/** Yields pieces from which `addPiece` makes a copy of the container, starting from an empty one. */
export function* piecesOf(container: object, path: Path = []): Generator<Piece> {
  for (const run of runsOf(container as Container)) {
    if ("small" in run) {
      yield [path, run.small];
      continue;
    }
    const member = (container as Container)[run.large] as object;
    const empty = Array.isArray(member) ? [] : {};
    yield [path, Array.isArray(container) ? [empty] : { [run.large]: empty }];
    yield* piecesOf(member, [...path, run.large]);
  }
}

export function addPiece(copy: object, [path, members]: Piece): void {
  const container = path.reduce((parent, step) => (parent as Container)[step] as object, copy);
  if (Array.isArray(container)) container.push(...(members as unknown[]));
  else Object.assign(container, members);
}

function* runsOf(container: Container): Generator<Run> {
  const list = Array.isArray(container) ? container : undefined;
  const keys = list ? undefined : Object.keys(container).filter((key) => container[key] !== undefined);
  const between = (from: number, to: number): Run => ({
    small:
      list?.slice(from, to) ?? Object.fromEntries((keys ?? []).slice(from, to).map((key) => [key, container[key]])),
  });
  const count = (list ?? keys ?? []).length;
  let [from, bytes] = [0, 0];
  for (let at = 0; at < count; at++) {
    const step = keys?.[at] ?? at;
    const footprint = footprintOf(container[step], PIECE_BYTES);
    if (at > from && bytes + footprint > PIECE_BYTES) {
      yield between(from, at);
      [from, bytes] = [at, 0];
    }
    if (footprint > PIECE_BYTES && isContainer(container[step])) {
      yield { large: step };
      from = at + 1;
    } else {
      bytes += footprint;
    }
  }
  if (from < count) yield between(from, count);
}
