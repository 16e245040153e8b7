import { z } from "zod";

type Schema = z.core.JSONSchema.JSONSchema;

/**
 * What a schema expects at one place in a document. YAML alone would read the word `1.10` as the number 1.1,
 * so the reader asks whether text is welcome there, and if so keeps the spelling.
 */
export interface DocumentShape {
  readonly takesText: boolean;
  /** True if this part is read as kubectl reads it, by the rules of YAML 1.1. */
  readonly isKubernetes?: boolean;
  field(name: string): DocumentShape;
  element(): DocumentShape;
}

export function shapeOf(schema: z.ZodType): DocumentShape {
  return new SchemaShape([z.toJSONSchema(schema, { io: "input", unrepresentable: "any" })]);
}

const TEXT_IN_KUBERNETES = /\/((labels|annotations|nodeSelector)\/[^/]+|(command|args)\/\*|env\/\*\/value)$/;

/** No schema is at hand for Kubernetes' objects, so text is known by the last steps to it. */
export function kubernetesShape(steps: readonly string[] = []): DocumentShape {
  const next = (step: string): DocumentShape => kubernetesShape([...steps.slice(-2), step.replaceAll("/", "_")]);
  return {
    takesText: TEXT_IN_KUBERNETES.test(`/${steps.join("/")}`),
    isKubernetes: true,
    field: next,
    element: () => next("*"),
  };
}

class SchemaShape implements DocumentShape {
  readonly #choices: readonly Schema[];

  constructor(schemas: readonly unknown[]) {
    this.#choices = schemas.flatMap(choicesOf);
  }

  get takesText(): boolean {
    return this.#choices.some(({ type }) => [type].flat().includes("string"));
  }

  field(name: string): DocumentShape {
    if (name === "podTemplate" && this.#choices.some(({ properties }) => properties?.podTemplate))
      return kubernetesShape();
    return new SchemaShape(
      this.#choices.map(({ properties = {}, additionalProperties }) =>
        Object.hasOwn(properties, name) ? properties[name] : additionalProperties,
      ),
    );
  }

  element(): DocumentShape {
    return new SchemaShape(this.#choices.map(({ items }) => items));
  }
}

function choicesOf(schema: unknown): Schema[] {
  if (typeof schema !== "object" || schema === null) return [];
  const { anyOf, oneOf } = schema as Schema;
  return (anyOf ?? oneOf)?.flatMap(choicesOf) ?? [schema as Schema];
}
