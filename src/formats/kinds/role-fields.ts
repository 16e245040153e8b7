import type { Path } from "../../model/errors.ts";
import { numberAt, pathsOf, valueAt } from "../tree.ts";
import { type Condition, type Factor, type Guard, ROOT } from "./job-kind.ts";

/** Reads what a kind's description says of one role, in one object. */
export class RoleFields {
  constructor(
    private readonly object: unknown,
    readonly path: Path,
    /** The role's position among those of its site. */
    private readonly index: number,
  ) {}

  /** Turns a path of the description into one that starts at the object. */
  resolve([first, ...rest]: Path): Path {
    if (first === undefined) return this.path;
    return first === ROOT ? rest : [...this.path, first, ...rest];
  }

  value(path: Path): unknown {
    return valueAt(this.object, this.resolve(path));
  }

  holds(guard: Guard | undefined): boolean {
    const meets = (condition: Condition): boolean => this.#meets(condition);
    return guard !== undefined && (guard.when?.some(meets) ?? true) && !guard.unless?.some(meets);
  }

  product(factors: readonly Factor[] = []): number {
    return factors.reduce((product, factor) => product * this.#count(factor), 1);
  }

  #count({ field, unset = 1, atMost, atLeast, less = 0 }: Factor): number {
    const at = (path: Path | undefined): number | undefined => path && numberAt(this.object, this.resolve(path));
    const count = Math.max(Math.min(at(field) ?? unset, at(atMost) ?? Number.POSITIVE_INFINITY), at(atLeast) ?? 0);
    return Math.max(Math.trunc(count) - less, 0);
  }

  #meets({ field, is, role, exceptFirst }: Condition): boolean {
    if ((role !== undefined && role !== this.path.at(-1)) || (exceptFirst && this.index === 0)) return false;
    return pathsOf(this.object, this.resolve(field)).some((path) => {
      const value = valueAt(this.object, path);
      if (is) return is.some((each) => each === value);
      return typeof value === "object" ? Object.keys(Object(value)).length > 0 : Boolean(value);
    });
  }
}
