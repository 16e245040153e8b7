import { errorAt, formatPath, type Issue, type MusterError, type Path } from "../../model/errors.ts";
import { quote, suggest } from "../../model/wording.ts";
import { isMapping, type Mapping, valueAt } from "../tree.ts";

interface Reading {
  readonly root: unknown;
  /** The paths that have been carried over or warned of, each with all that is under it. */
  readonly done: Set<string>;
  /** The paths that have been looked into. */
  readonly opened: Set<string>;
  readonly warnings: Map<string, Issue>;
}

/**
 * A place in another system's manifest. Reading a field marks it, and `warnings` names all that was never read, so
 * that a field which nobody thought of is not dropped in silence.
 */
export class ManifestField {
  private constructor(
    private readonly reading: Reading,
    readonly path: Path,
    /** Reading the value directly does not mark the field as read. */
    readonly value: unknown,
  ) {}

  static of(root: unknown): ManifestField {
    return new ManifestField({ root, done: new Set(), opened: new Set(), warnings: new Map() }, [], root);
  }

  /** The last step of the field's path. */
  get key(): string {
    return `${this.path.at(-1)}`;
  }

  /** Whether the field says anything: `{}`, `[]` and `""` do not. */
  get isSet(): boolean {
    const { value } = this;
    return typeof value === "object" ? Object.keys(Object(value)).length > 0 : value !== undefined && value !== "";
  }

  get isRead(): boolean {
    return this.reading.done.has(keyOf(this.path));
  }

  at(...[step, ...rest]: Path): ManifestField {
    if (step === undefined) return this;
    const isList = typeof step === "number";
    if (this.value !== undefined && !(isList ? Array.isArray : isMapping)(this.value)) {
      throw this.fault(`must be ${isList ? "a list" : "a mapping"}`);
    }
    this.reading.opened.add(keyOf(this.path));
    return new ManifestField(this.reading, [...this.path, step], valueAt(this.value, [step])).at(...rest);
  }

  items(): ManifestField[] {
    if (this.value === undefined) return [];
    if (!Array.isArray(this.value)) throw this.fault("must be a list");
    return this.value.map((_, index) => this.at(index));
  }

  fields(): ManifestField[] {
    if (this.value === undefined) return [];
    if (!isMapping(this.value)) throw this.fault("must be a mapping");
    return Object.keys(this.value).map((key) => this.at(key));
  }

  take(): unknown {
    this.reading.done.add(keyOf(this.path));
    return this.value;
  }

  /** Takes the child fields that have not been read yet, as they are. */
  rest(): Mapping {
    const unread = this.fields().filter(({ value, isRead }) => value !== undefined && !isRead);
    return Object.fromEntries(unread.map((field) => [field.key, field.take()]));
  }

  text(): string | undefined {
    const value = this.take();
    if (typeof value === "object") throw this.fault("must be text");
    return value === undefined || value === "" ? undefined : String(value);
  }

  requiredText(): string {
    const text = this.text();
    if (text === undefined) throw this.fault("is required");
    return text;
  }

  choice<const Word extends string>(words: readonly Word[]): Word | undefined {
    const text = this.text();
    const word = words.find((each) => each === text);
    if (text !== undefined && !word) throw this.fault(`unknown value ${quote(text)}${suggest(text, words)}`);
    return word;
  }

  count(): number | undefined {
    const value = this.take();
    if (value === undefined || (typeof value === "number" && Number.isSafeInteger(value) && value >= 0)) return value;
    throw this.fault(`must be a whole number, 0 or more${this.#unquoted(/^\d{1,15}$/)}`);
  }

  flag(): boolean | undefined {
    const value = this.take();
    if (value === undefined || typeof value === "boolean") return value;
    throw this.fault(`must be true or false${this.#unquoted(/^(true|false)$/)}`);
  }

  strings(): Record<string, string> {
    return Object.fromEntries(this.fields().map((field) => [field.key, field.text() ?? ""]));
  }

  /** Marks the field as read, and if it is set, warns of how it is not honoured. */
  warn(why: string): void {
    this.take();
    if (this.isSet) this.note(why);
  }

  /** Warns even if the field is empty, for a field whose absence has a meaning. It does not mark the field as read. */
  note(why: string): void {
    const issue = issueAt(this.path, why);
    this.reading.warnings.set(issue.message, issue);
  }

  /** Throws if the field is set. */
  forbid(why: string): void {
    if (this.isSet) throw this.fault(why);
  }

  fault(why: string): MusterError {
    return faultAt(this.path, why);
  }

  /** Returns the warnings that were given, and one for each field that was never read. */
  warnings(): Issue[] {
    const unread = this.#unread().map((path) => issueAt(path, "has no counterpart in Muster, and is ignored"));
    return [...this.reading.warnings.values(), ...unread];
  }

  /** Advice for text that would be right if it were not text. */
  #unquoted(right: RegExp): string {
    return typeof this.value === "string" && right.test(this.value) ? `; write ${this.value} without quotes` : "";
  }

  #unread(): Path[] {
    if (!this.isSet || this.isRead) return [];
    if (!this.reading.opened.has(keyOf(this.path))) return [this.path];
    return (Array.isArray(this.value) ? this.items() : this.fields()).flatMap((part) => part.#unread());
  }
}

export function faultAt(path: Path, why: string): MusterError {
  return errorAt("Invalid", path, issueAt(path, why).message);
}

function issueAt(path: Path, why: string): Issue {
  return { path, message: `${formatPath(path).slice(0, 200) || "the document"}: ${why}` };
}

function keyOf(path: Path): string {
  return JSON.stringify(path);
}
