import { z } from "zod";
import { messageOf } from "../../model/errors.ts";
import { parseQuantity, UNIT } from "../../model/quantity.ts";

const SMALLEST_LOG_BYTES = 1024;

/** A cluster's option `maxLogSize`, in bytes. */
export const maxLogSize = z
  .union([z.string(), z.number()])
  .transform((written, context) => {
    try {
      const bytes = Number(parseQuantity("storage", written) / UNIT);
      if (bytes < SMALLEST_LOG_BYTES) throw new Error("must be at least 1Ki");
      return bytes;
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
      return z.NEVER;
    }
  })
  .prefault("64Mi");
