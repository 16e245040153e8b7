import { measureJson, parseJson } from "../../model/json.ts";
import { type Bounds, SMALL } from "./bounds.ts";

const decoder = new TextDecoder();

export function parseBody(bytes: Uint8Array, { bodyValues }: Pick<Bounds, "bodyValues">): unknown {
  return parseJson(decoder.decode(bytes), "the body", bodyValues);
}

export function isSmall(bytes: Uint8Array): boolean {
  const { bodyBytes, bodyValues } = SMALL;
  return bytes.length <= bodyBytes && measureJson(decoder.decode(bytes), bodyValues).values <= bodyValues;
}
