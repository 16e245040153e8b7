import type { z } from "zod";
import { type Issue, MusterError, type Path } from "../../model/errors.ts";
import { validate } from "../../model/schemas/validate.ts";
import { textAt } from "../tree.ts";
import { ManifestField } from "./field.ts";

/** A manifest of Muster's that was made from another system's. */
export interface Converted<Manifest> {
  readonly manifest: Manifest;
  /** Returns the path in the original that a part of the new manifest came from. */
  origin(path: Path): Path;
}

export interface Conversion<Manifest> extends Converted<Manifest> {
  /** Each field that is not honoured in full. */
  readonly warnings: readonly Issue[];
}

/** What a document of queues becomes. */
export interface Conversions<Manifest> {
  readonly made: readonly Converted<Manifest>[];
  /** The ancestors of the queues in `made`, which are made unless another document defines them. */
  readonly implied?: readonly Converted<Manifest>[];
  readonly warnings: readonly Issue[];
}

/** Remembers which part of a new manifest came from which part of the old, so that a fault in it finds its line. */
export class Origins {
  readonly #pairs: [made: Path, from: Path][];

  constructor(root: Path = []) {
    this.#pairs = [[[], root]];
  }

  add(made: Path, from: Path): void {
    this.#pairs.push([made, from]);
  }

  /** Checks the manifest against its schema, with faults that point into the old one. */
  checked<Manifest>(schema: z.ZodType, manifest: Manifest): Converted<Manifest> {
    const origin = (path: Path): Path => this.#find(path);
    tracing(origin, () => validate(schema, manifest));
    // The round trip through JSON drops the fields that are undefined.
    return { manifest: JSON.parse(JSON.stringify(manifest)), origin };
  }

  #find(path: Path): Path {
    const [made = [], from = []] = this.#pairs
      .filter(([prefix]) => prefix.every((step, at) => step === path[at]))
      .reduce((best, pair) => (pair[0].length >= best[0].length ? pair : best));
    return made.length === 0 ? from : [...from, ...path.slice(made.length)];
  }
}

/** Runs `work`, and moves the paths of its faults. */
export function tracing<Result>(origin: (path: Path) => Path, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw traced(error, origin);
  }
}

export function traced(error: unknown, origin: (path: Path) => Path): unknown {
  if (!(error instanceof MusterError)) return error;
  const issues = error.issues.map(({ path, message }) => ({ path: origin(path), message }));
  return new MusterError(error.code, error.message, issues);
}

export function one(made: Converted<object> & Omit<Conversions<object>, "made">): Conversions<object> {
  return { ...made, made: [made] };
}

/** Makes nothing of the object, and warns of that. */
export function leftOut(value: unknown, why: string): Conversions<object> {
  const title = [ManifestField.of(value).at("kind").requiredText(), textAt(value, ["metadata", "name"]) ?? []].flat();
  return { made: [], warnings: [{ path: ["kind"], message: `kind: ${title.join(" ").slice(0, 200)} ${why}` }] };
}
