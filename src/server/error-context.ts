import { MusterError, messageOf } from "../model/errors.ts";

/** Runs `work`, and starts its errors with what was being done, since the system's own errors seldom say. */
export async function withErrorContext<Result>(what: string, work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw new MusterError(error instanceof MusterError ? error.code : "Unavailable", `${what}: ${messageOf(error)}`);
  }
}
