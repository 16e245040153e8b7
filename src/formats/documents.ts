import { isScalar } from "yaml";
import { isForeignVersion } from "./foreign/metadata.ts";
import { withFlowIndented } from "./indentation.ts";
import type { DocumentShape } from "./shape.ts";
import { type Located, refusal, type Source, stopAtFault } from "./source.ts";
import { parseSyntax, type Refuse } from "./syntax.ts";
import { decodeText, placeOf } from "./text.ts";
import { noExpansion, Values } from "./values.ts";

/**
 * The documents of a YAML or JSON file, without the empty ones. `shape` only says where text is expected. It throws at
 * a fault of syntax, since what follows one has no sure meaning.
 */
export function* readDocuments(
  source: Source,
  shape: DocumentShape,
  onFault = stopAtFault,
  made = noExpansion(),
): Generator<Located> {
  const text = asKubectlReads(decodeText(source));
  const refuse: Refuse = (offset, message) => {
    throw refusal(placeOf(source.name, text, offset), message);
  };
  const object = (offset: number, message: string): void =>
    onFault(refusal(placeOf(source.name, text, offset), message));
  const values = new Values(refuse, object, made);
  for (const { contents: root } of parseSyntax(text, refuse)) {
    if (root === null || (isScalar(root) && root.value === null)) continue;
    yield {
      value: values.read(root, shape),
      locate: (path) => placeOf(source.name, text, values.offsetOf(root, path)),
    };
  }
}

/** If indenting does not mend a Kubernetes manifest, its fault is best told of the text as it was written. */
function asKubectlReads(text: string): string {
  const repaired = isForeignVersion(/^apiVersion: *["']?([\w./-]+)/m.exec(text)?.[1]) ? withFlowIndented(text) : text;
  if (repaired === text) return text;
  try {
    Array.from(
      parseSyntax(repaired, (_, message) => {
        throw new Error(message);
      }),
    );
    return repaired;
  } catch {
    return text;
  }
}
