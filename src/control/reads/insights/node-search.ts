import { modelOf } from "../../../model/gpus.ts";
import { isDrained, type KnownNode } from "../../clusters/index.ts";

/** A node whose description changes becomes a new object. */
const described = new WeakMap<KnownNode, string>();

/** Makes the test of a search: each of its words must be a part of something that is shown of the node. */
export function searchFor(search = ""): (node: KnownNode) => boolean {
  const words = search.toLowerCase().match(/\S+/g) ?? [];
  return (node) => words.every((word) => descriptionOf(node).includes(word) || conditionOf(node).includes(word));
}

function descriptionOf(node: KnownNode): string {
  const { description, spec } = node;
  let text = described.get(node);
  if (text === undefined) {
    const labels = Object.entries(description.labels ?? {}).map(([key, value]) => `${key}=${value}`);
    const products = [...new Set(spec?.devices.flatMap(({ model }) => model ?? []))];
    text = [description.name, ...labels, ...products, ...products.map(modelOf)].join(" ").toLowerCase();
    described.set(node, text);
  }
  return text;
}

function conditionOf(node: KnownNode): string {
  return `${node.state} ${node.message ?? ""} ${isDrained(node) ? "drained" : ""}`.toLowerCase();
}
