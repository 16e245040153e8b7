import { z } from "zod";
import { messageOf } from "../../model/errors.ts";
import { parseQuantity, UNIT } from "../../model/quantity.ts";
import * as field from "../../model/schemas/fields.ts";
import { validate } from "../../model/schemas/validate.ts";
import type { ExecutorKind } from "../contract.ts";
import { LocalExecutor, type LocalOptions } from "./executor.ts";

const SMALLEST_LOG_BYTES = 1024;
const MOST_GPUS = 1024;

const logSize = z.union([z.string(), z.number()]).transform((written, context) => {
  try {
    const bytes = Number(parseQuantity("storage", written) / UNIT);
    if (bytes < SMALLEST_LOG_BYTES) throw new Error("must be at least 1Ki");
    return bytes;
  } catch (error) {
    context.addIssue({ code: "custom", message: messageOf(error) });
    return z.NEVER;
  }
});

const capacity = field.capacity.refine(({ gpu = 0 }) => parseQuantity("gpu", gpu) <= BigInt(MOST_GPUS) * UNIT, {
  path: ["gpu"],
  error: `must be at most ${MOST_GPUS}`,
  when: ({ issues }) => issues.length === 0,
});

const options = z.strictObject({ capacity: capacity.default({}), maxLogSize: logSize.prefault("64Mi") });

/** Runs tasks as processes on the server's own machine. */
export const localExecutor: ExecutorKind<LocalOptions> = {
  name: "local",
  capabilities: ["processes", "logs", "exec", "volumes", "gpuShares", "nodeChanges", "swarms"],
  parseOptions(written) {
    const { capacity, maxLogSize } = validate(options, written);
    return { capacity, maxLogBytes: maxLogSize };
  },
  create: (context) => new LocalExecutor(context),
};
