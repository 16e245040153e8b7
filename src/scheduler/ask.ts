import { type Amounts, addTo, amountsKey } from "../model/resources.ts";
import type { Shape } from "./types.ts";

export interface Part {
  readonly shape: Shape;
  readonly count: number;
}

/** What is placed in one step: a gang, or one task. Jobs with equal asks wait in one line, and fail or fit alike. */
export interface Ask {
  readonly key: string;
  readonly parts: readonly Part[];
  readonly total: Amounts;
  readonly clusters: readonly string[];
}

export function makeAsk(parts: readonly Part[], clusters: readonly string[]): Ask {
  const total = new Map<string, bigint>();
  for (const { shape, count } of parts) addTo(total, shape.resources, count);
  const key = `${clusters.join()}|${parts.map(({ shape, count }) => `${count}×${shapeKey(shape)}`).join("|")}`;
  return { key, parts, total, clusters };
}

export function taskCount(ask: Ask): number {
  return ask.parts.reduce((sum, { count }) => sum + count, 0);
}

const shapeKeys = new WeakMap<Shape, string>();

function shapeKey(shape: Shape): string {
  let key = shapeKeys.get(shape);
  if (key === undefined) {
    key = JSON.stringify({ ...shape, resources: amountsKey(shape.resources) });
    shapeKeys.set(shape, key);
  }
  return key;
}
