import type { z } from "zod";

/**
 * Leaving out one of these, or a field inside it, gives more access or sends work or data somewhere else. So an empty
 * one, which may be a template's variable that was never filled in, stays a fault.
 */
const MUST_BE_FILLED = new Set([
  ...["image", "party", "access", "autoApprove", "expiresAt", "uses"],
  ...["database", "databaseFile", "tls", "oidc"],
]);

/** YAML reads a key with nothing after it as null. As in Kubernetes, an optional field that is null counts as left out. */
export function withoutEmptyFields(schema: z.core.$ZodType, value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const { def } = (schema as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case "optional":
    case "default":
    case "prefault":
      return withoutEmptyFields(def.innerType, value);
    case "pipe":
      return withoutEmptyFields(def.in, value);
    case "union":
      return def.options.reduce<unknown>((tidied, option) => withoutEmptyFields(option, tidied), value);
    case "array":
      return Array.isArray(value) ? value.map((element) => withoutEmptyFields(def.element, element)) : value;
    case "object":
      return Array.isArray(value) ? value : Object.fromEntries(Object.entries(value).flatMap(tidyField(def.shape)));
    default:
      return value;
  }
}

function tidyField(shape: z.core.$ZodShape): (entry: [string, unknown]) => [string, unknown][] {
  return ([key, value]) => {
    const schema = Object.hasOwn(shape, key) && !MUST_BE_FILLED.has(key) ? shape[key] : undefined;
    if (!schema) return [[key, value]];
    return value === null && schema._zod.optin !== undefined ? [] : [[key, withoutEmptyFields(schema, value)]];
  };
}
