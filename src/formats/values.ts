import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type ParsedNode,
  type Scalar,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import type { Path } from "../model/errors.ts";
import { NVIDIA_GPU } from "../model/gpus.ts";
import { LIMITS } from "../model/limits.ts";
import { quote } from "../model/wording.ts";
import { isForeignVersion } from "./foreign/metadata.ts";
import { type DocumentShape, kubernetesShape } from "./shape.ts";
import { type Refuse, TOO_DEEP } from "./syntax.ts";

interface Field {
  readonly offset: number;
  readonly value: ParsedNode | null;
}

/** What has been made of one file so far, with the files that are inside it. */
export interface Expansion {
  aliases: number;
  /** The values that were reached through an alias. */
  copies: number;
  bytes: number;
}

export function noExpansion(): Expansion {
  return { aliases: 0, copies: 0, bytes: 0 };
}

/** Turns the syntax trees of one file into plain values, within limits on what aliases may expand to. */
export class Values {
  readonly #targets = new Map<Alias, ParsedNode>();
  readonly #fields = new Map<YAMLMap.Parsed, Map<string, Field>>();
  #objections = 0;
  /** The outermost alias, or mapping with a merge, that is being expanded. */
  #expanding: ParsedNode | undefined;

  /** `object` is told of faults that leave the rest of the document readable. */
  constructor(
    private readonly refuse: Refuse,
    private readonly object: (offset: number, message: string) => void,
    private readonly made: Expansion,
  ) {}

  read(root: ParsedNode, shape: DocumentShape): unknown {
    const anchors = new Map<string, ParsedNode>();
    visit(root, {
      Node: (_, node) => {
        const target = isAlias(node) && anchors.get(node.source);
        if (target) this.#targets.set(node, target);
        if (node.anchor) anchors.set(node.anchor, node as ParsedNode);
      },
    });
    return this.#value(root, shape, 1);
  }

  /** Where the part at `path` was written; for a missing part, where its parent was. */
  offsetOf(root: ParsedNode, path: Path): number {
    let found: Field = { offset: root.range[0], value: root };
    for (const step of path) {
      const node = isAlias(found.value) ? this.#targets.get(found.value) : found.value;
      const next = isMap(node) ? this.#fieldIn(node, `${step}`) : isSeq(node) && elementIn(node, step);
      if (!next) break;
      found = next;
    }
    return found.offset;
  }

  /** A fault in a resource names it as Muster does, wherever under `requests` or `limits` it was written. */
  #fieldIn(map: YAMLMap.Parsed, name: string): Field | undefined {
    const fields = this.#fields.get(map);
    const inner = ["requests", "limits"].map((key) => fields?.get(key)?.value);
    return [fields, ...inner.map((each) => (isMap(each) ? this.#fields.get(each) : undefined))]
      .map((each) => each?.get(name) ?? (name === "gpu" ? each?.get(NVIDIA_GPU) : undefined))
      .find((field) => field);
  }

  #value(written: ParsedNode | null, shape: DocumentShape, depth: number): unknown {
    if (written === null) return null;
    if (this.#expanding || !takesFromAnchor(written)) return this.#expanded(written, shape, depth);
    this.#expanding = written;
    const value = this.#expanded(written, shape, depth);
    this.#expanding = undefined;
    return value;
  }

  #expanded(written: ParsedNode, shape: DocumentShape, depth: number): unknown {
    const node = this.#resolve(written);
    this.#grow(written, isScalar(node) ? node.source.length : 1);
    if (this.#expanding && ++this.made.copies > LIMITS.yamlAliasValues) {
      this.refuse(this.#expanding.range[0], `the file's aliases stand for more than ${LIMITS.yamlAliasValues} values`);
    }
    if (isScalar(node)) return this.#scalar(node, shape);
    if (depth > LIMITS.yamlDepth) this.refuse(written.range[0], TOO_DEEP);
    if (isSeq(node)) {
      const element = shape.element();
      return node.items.map((item) => this.#value(item, element, depth + 1));
    }
    const fields = this.#fieldsOf(node, depth);
    const version = fields.get("apiVersion")?.value;
    const own = isScalar(version) && isForeignVersion(version.value) ? kubernetesShape() : shape;
    return Object.fromEntries(
      [...fields].map(([name, { value }]) => {
        this.#grow(written, name.length);
        return [name, this.#value(value, own.field(name), depth + 1)];
      }),
    );
  }

  #scalar({ value, source, range, tag, type }: Scalar.Parsed, shape: DocumentShape): unknown {
    if (tag === "!") this.#objectTo(range[0], 'YAML drops a "!" at the start of text; put the text in quotes');
    if (shape.isKubernetes && !shape.takesText && type === "PLAIN" && !tag) {
      // A file's mode is the usual case: YAML 1.2 would read 0644 as six hundred and forty-four.
      if (/^0[0-7]+$/.test(source)) return Number.parseInt(source, 8);
      if (/^(yes|Yes|YES|on|On|ON|no|No|NO|off|Off|OFF)$/.test(source)) return /^(yes|on)$/i.test(source);
    }
    if (value === null || typeof value === "string") return value;
    // JSON would carry .inf and .nan as null.
    return shape.takesText || (typeof value === "number" && !Number.isFinite(value)) ? source : value;
  }

  /** A mapping's own fields, and those that it takes from others with `<<`. */
  #fieldsOf(map: ParsedNode, depth: number): Map<string, Field> {
    if (!isMap(map)) this.refuse(map.range[0], '"<<" takes a mapping, or a list of them');
    if (depth > LIMITS.yamlDepth) this.refuse(map.range[0], TOO_DEEP);
    const fields = new Map<string, Field>();
    const merged: ParsedNode[] = [];
    for (const { key: written, value } of map.items) {
      const key = this.#resolve(written);
      const [offset] = written.range;
      if (!isScalar(key)) this.refuse(offset, 'a key must be text; quote a value that starts with "{" or "["');
      if (fields.has(key.source)) this.#objectTo(offset, `${quote(key.source)} is given twice`);
      if (key.source === "__proto__") this.refuse(offset, '"__proto__" cannot be a key');
      if (key.source === "<<" && key.type === "PLAIN" && value) merged.push(value);
      else fields.set(key.source, { offset, value });
    }
    for (const base of merged.flatMap((node) => (isSeq(node) ? node.items : [node]))) {
      for (const [name, field] of this.#fieldsOf(this.#resolve(base), depth + 1)) {
        this.#grow(base, name.length);
        if (!fields.has(name)) fields.set(name, field);
      }
    }
    this.#fields.set(map, fields);
    return fields;
  }

  #objectTo(offset: number, message: string): void {
    if (++this.#objections >= LIMITS.faults) this.refuse(offset, message);
    this.object(offset, message);
  }

  #resolve(node: ParsedNode): Exclude<ParsedNode, Alias> {
    if (!isAlias(node)) return node;
    const [offset] = node.range;
    if (++this.made.aliases > LIMITS.yamlAliases)
      this.refuse(offset, `more than ${LIMITS.yamlAliases} aliases to expand`);
    const target = this.#targets.get(node);
    if (target) return this.#resolve(target);
    return this.refuse(offset, `there is no anchor ${quote(node.source)}; quote text that starts with "*"`);
  }

  /** Each value counts for at least the bytes that it will take as JSON. */
  #grow(node: ParsedNode, length: number): void {
    this.made.bytes += length + 1;
    if (this.made.bytes <= LIMITS.bodyBytes) return;
    this.refuse(node.range[0], `with its aliases expanded, the file is larger than ${LIMITS.bodyBytes / 2 ** 20} MiB`);
  }
}

function takesFromAnchor(node: ParsedNode): boolean {
  return isAlias(node) || (isMap(node) && node.has("<<"));
}

/** Finds an element by position, or in a list such as `env` by name. */
function elementIn({ items }: YAMLSeq.Parsed, step: string | number): Field | undefined {
  const item =
    typeof step === "number" ? items[step] : items.find((each) => isMap(each) && `${each.get("name")}` === step);
  return item && { offset: item.range[0], value: item };
}
