import { z } from "zod";

type JsonSchema = z.core.JSONSchema.JSONSchema;
export type Structural = Readonly<Record<string, unknown>>;

const ANYTHING = { "x-kubernetes-preserve-unknown-fields": true };

/**
 * A schema in the subset of OpenAPI that a CRD may use. It accepts all that the original does, and what it cannot say,
 * such as a choice of types, is left for Muster to check.
 */
export function structural(schema: z.ZodType): Structural {
  return restate(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }));
}

function restate(schema: unknown): Structural {
  const { type, description, ...rules }: JsonSchema = Object(schema);
  if (typeof type !== "string") return { description, ...ANYTHING };
  const head = { description, type };
  if (type === "object") return { ...head, ...fieldsOf(rules) };
  if (type === "array") {
    return { ...head, minItems: rules.minItems, maxItems: rules.maxItems, items: restate(rules.items) };
  }
  const { format, pattern, minLength, maxLength, minimum, maximum } = rules;
  const range = { minimum: ifChosen(minimum), maximum: ifChosen(maximum) };
  return { ...head, default: rules.default, enum: rules.enum, format, pattern, minLength, maxLength, ...range };
}

function fieldsOf({ properties, required, additionalProperties: others }: JsonSchema): Structural {
  if (!properties) return { additionalProperties: restate(others) };
  const fields = Object.entries(properties).map(([name, field]) => [name, restate(field)]);
  return { required, properties: Object.fromEntries(fields), ...(others ? ANYTHING : {}) };
}

/** zod bounds every integer by what JavaScript can hold. */
function ifChosen(bound: number | undefined): number | undefined {
  return Math.abs(bound ?? 0) === Number.MAX_SAFE_INTEGER ? undefined : bound;
}
