import { z } from "zod";

type Schema = z.core.JSONSchema.JSONSchema;

/**
 * What a schema expects at one place in a document. YAML alone would read the word `1.10` as the number 1.1,
 * so the reader asks whether text is welcome there, and if so keeps the spelling.
 */
export class Shape {
  readonly #choices: readonly Schema[];

  private constructor(schemas: readonly unknown[]) {
    this.#choices = schemas.flatMap(choicesOf);
  }

  static of(schema: z.ZodType): Shape {
    return new Shape([z.toJSONSchema(schema, { io: "input", unrepresentable: "any" })]);
  }

  get takesText(): boolean {
    return this.#choices.some(({ type }) => [type].flat().includes("string"));
  }

  field(name: string): Shape {
    return new Shape(
      this.#choices.map(({ properties = {}, additionalProperties }) =>
        Object.hasOwn(properties, name) ? properties[name] : additionalProperties,
      ),
    );
  }

  element(): Shape {
    return new Shape(this.#choices.map(({ items }) => items));
  }
}

function choicesOf(schema: unknown): Schema[] {
  if (typeof schema !== "object" || schema === null) return [];
  const { anyOf, oneOf } = schema as Schema;
  return (anyOf ?? oneOf)?.flatMap(choicesOf) ?? [schema as Schema];
}
