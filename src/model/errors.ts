import { LIMITS } from "./limits.ts";
import { quote, suggest } from "./wording.ts";

const LONGEST_STEP = 1024;
const LONGEST_MESSAGE = 4096;

/** Every error code of the API, with its HTTP status. Codes are stable; messages are for people. */
export const ERROR_STATUS = {
  Invalid: 400,
  Unauthorized: 401,
  Forbidden: 403,
  NotFound: 404,
  Conflict: 409,
  VolumesGone: 409,
  TooLarge: 413,
  UnsupportedMediaType: 415,
  UnknownQueue: 422,
  UnknownCluster: 422,
  UnknownParty: 422,
  UnknownDataset: 422,
  UnknownDependency: 422,
  DependencyCycle: 422,
  QueueClosed: 422,
  QueuePolicy: 422,
  Unsupported: 422,
  NamesTask: 422,
  IdempotencyKeyReused: 422,
  UserLimit: 422,
  RateLimited: 429,
  Internal: 500,
  Unavailable: 503,
} as const;

export type ErrorCode = keyof typeof ERROR_STATUS;

export type Path = readonly (string | number)[];

/** One fault in a request. The path leads to it from the root of the body, so a client can find its line. */
export interface Issue {
  readonly path: Path;
  readonly message: string;
}

/** An error that a person caused or can act on. Anything else that is thrown is a bug. */
export class MusterError extends Error {
  override readonly name = "MusterError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly issues: readonly Issue[] = [],
  ) {
    super(message);
  }
}

/** An error as plain data, which can be sent to another thread. */
export type Fault = Pick<MusterError, "code" | "message" | "issues">;

export function faultOf({ code, message, issues }: MusterError): Fault {
  return { code, message, issues };
}

export function errorAt(code: ErrorCode, path: Path, message: string): MusterError {
  return new MusterError(code, message, [{ path, message }]);
}

/** One error for several faults. Past the limit, the first ones are named. */
export function errorOfAll(code: ErrorCode, faults: readonly Issue[]): MusterError {
  // A key or a value may be megabytes long, and be in every fault.
  const cut = (step: Path[number]): Path[number] => (typeof step === "string" ? step.slice(0, LONGEST_STEP) : step);
  const issues = faults
    .slice(0, LIMITS.faults)
    .map(({ path, message }) => ({ path: path.map(cut), message: message.slice(0, LONGEST_MESSAGE) }));
  return new MusterError(code, listFaults(issues.map(({ message }) => message)), issues);
}

/** Joins the faults, one to a line. */
export function listFaults(faults: readonly string[]): string {
  const more = faults.length >= LIMITS.faults ? [`only the first ${LIMITS.faults} faults are shown`] : [];
  return [...faults.slice(0, LIMITS.faults), ...more].join("\n");
}

/** Like `map`, but it goes on past faults that have a place, and then throws them together, with the first one's code. */
export function mapAll<Item, Result>(items: readonly Item[], work: (item: Item, at: number) => Result): Result[] {
  const [results, issues]: [Result[], Issue[]] = [[], []];
  let code: ErrorCode | undefined;
  for (const [at, item] of items.entries()) {
    try {
      results.push(work(item, at));
    } catch (error) {
      if (!(error instanceof MusterError) || error.issues.length === 0) throw error;
      code ??= error.code;
      if (issues.push(...error.issues) >= LIMITS.faults) break;
    }
  }
  if (code) throw errorOfAll(code, issues);
  return results;
}

/** Like `mapAll`, and may be paused after each item. */
export function* mapAllInSteps<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Result,
): Generator<void, Result[], void> {
  const [results, errors]: [Result[], unknown[]] = [[], []];
  for (const item of items) {
    try {
      results.push(work(item));
    } catch (error) {
      if (errors.push(error) >= LIMITS.faults) break;
    }
    yield;
  }
  mapAll(errors, (error) => {
    throw error;
  });
  return results;
}

/** Runs checks that do not depend on each other, and throws all their faults together. */
export function checkAll(...checks: (() => unknown)[]): void {
  mapAll(checks, (check) => check());
}

/** Runs two independent steps and returns both results, or throws all their faults together. */
export function both<First, Second>(first: () => First, second: () => Second): [First, Second] {
  return mapAll([first, second], (work) => work()) as [First, Second];
}

/** Runs `work`, which looks at one part of a larger value, and makes its errors point into that part. */
export function within<T>(prefix: Path, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof MusterError)) throw error;
    const issues = error.issues.length > 0 ? error.issues : [{ path: [], message: error.message }];
    const moved = issues.map(({ path, message }) => ({ path: [...prefix, ...path], message }));
    throw new MusterError(error.code, error.message, moved);
  }
}

export function formatPath(path: Path): string {
  return path.map((step, at) => (typeof step === "number" ? `[${step}]` : at > 0 ? `.${step}` : step)).join("");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function noSuch(kind: string, name: string, known: Iterable<string>): MusterError {
  return new MusterError("NotFound", `there is no ${kind} ${quote(name)}${suggest(name, known)}`);
}

export function unlessNotFound(error: unknown): undefined {
  if (error instanceof MusterError && error.code === "NotFound") return undefined;
  throw error;
}

/** Whether a check refuses nothing. An error that is no refusal is thrown on. */
export function passes(check: () => unknown): boolean {
  try {
    check();
    return true;
  } catch (error) {
    if (error instanceof MusterError) return false;
    throw error;
  }
}
