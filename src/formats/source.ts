import { type ErrorCode, listFaults, MusterError, type Path } from "../model/errors.ts";

/** The content of a file, and what to call it in a message. */
export interface Source {
  readonly name: string;
  readonly bytes: Uint8Array;
}

/** A value that was read from a file. */
export interface Located<Value = unknown> {
  readonly value: Value;
  /** `file:line:column` of a part of the value, or of the closest thing to it that was written. */
  locate(path: Path): string;
}

export function refusal(place: string, message: string, code: ErrorCode = "Invalid"): MusterError {
  return new MusterError(code, `${place}: ${message}`);
}

/** Returns the error with a place before each of its issues. What is not about the file passes through. */
export function withPlaces(error: unknown, locate: (path: Path) => string | undefined): unknown {
  if (!(error instanceof MusterError) || error.issues.length === 0) return error;
  const lines = error.issues.map(({ path, message }) => [locate(path), message].filter(Boolean).join(": "));
  return new MusterError(error.code, listFaults(inLineOrder(lines)));
}

/** A callback that is told of a fault after which reading can go on. */
export type OnFault = (error: unknown) => void;

export const stopAtFault: OnFault = (error) => {
  throw error;
};

/** Runs `work`, and then throws every fault that it was told of or that ended it, by file and line. */
export function gatherFaults<Result>(
  sources: readonly Source[],
  work: (onFault: OnFault, hasFaults: () => boolean) => Result,
): Result {
  const faults = new Set<string>();
  const onFault: OnFault = (error) => {
    if (!(error instanceof MusterError) || error.code !== "Invalid") throw error;
    for (const line of error.message.split("\n")) faults.add(line);
  };
  try {
    const result = work(onFault, () => faults.size > 0);
    if (faults.size === 0) return result;
  } catch (error) {
    onFault(error);
  }
  const names = sources.map(({ name }) => name);
  throw new MusterError("Invalid", listFaults(inLineOrder([...faults], names)));
}

/** Files go in the order of `names`, and otherwise of their first faults. */
function inLineOrder(faults: readonly string[], names: readonly string[] = []): string[] {
  const files = [...names];
  const placed = faults.map((fault) => {
    const [, file = fault, line = 0, column = 0] = /^(.*?)(?::(\d+):(\d+))?: /.exec(fault) ?? [];
    if (!files.includes(file)) files.push(file);
    return { fault, file: files.indexOf(file), line: Number(line), column: Number(column) };
  });
  return placed.sort((a, b) => a.file - b.file || a.line - b.line || a.column - b.column).map(({ fault }) => fault);
}
