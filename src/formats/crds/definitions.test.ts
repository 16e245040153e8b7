import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { z } from "zod";
import { definitionsText } from "./definitions.ts";
import { structural } from "./structural.ts";

test("the committed CRDs are current; `npm run crds` writes them anew", () => {
  const committed = readFileSync(new URL("../../../examples/kubernetes/crds.yaml", import.meta.url), "utf8");
  expect(committed).toBe(definitionsText());
});

test("what a CRD cannot say is kept whole, and not pruned or refused", () => {
  const kept = { "x-kubernetes-preserve-unknown-fields": true };
  const schema = z.strictObject({
    choice: z.record(z.string(), z.union([z.string(), z.number()])),
    loose: z.looseObject({ count: z.int().min(1) }).optional(),
  });
  expect(structural(schema)).toEqual({
    type: "object",
    required: ["choice"],
    properties: {
      choice: { type: "object", additionalProperties: kept },
      loose: { type: "object", required: ["count"], properties: { count: { type: "integer", minimum: 1 } }, ...kept },
    },
  });
});
