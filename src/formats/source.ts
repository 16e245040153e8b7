import { type ErrorCode, MusterError, type Path } from "../model/errors.ts";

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

/** The same error with a place before each of its issues. What is not about the file passes through. */
export function withPlaces(error: unknown, locate: (path: Path) => string | undefined): unknown {
  if (!(error instanceof MusterError) || error.issues.length === 0) return error;
  const lines = error.issues.map(({ path, message }) => [locate(path), message].filter(Boolean).join(": "));
  return new MusterError(error.code, lines.join("\n"));
}
