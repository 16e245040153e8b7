import fc from "fast-check";
import { expect, test } from "vitest";
import { takeManifests } from "../../src/formats/intake.ts";
import { hasHidden } from "../../src/model/hidden-characters.ts";
import { toYaml } from "../../src/model/to-yaml.ts";

const PIECES = ["a", "no", "0.10", " ", "\t", "\n", "\r", "\\", "\\u0009", '"', "'", "#", ": ", "- ", "---", "é", "🙂"];
const HIDDEN = ["\x1b", "\x7f", "\x85", "\u00a0", "\u200b", "\u2028", "\u202e", "\ufeff", "\u{e0041}"];
const text = fc.array(fc.constantFrom(...PIECES, ...HIDDEN), { maxLength: 8 }).map((pieces) => pieces.join(""));

test("a manifest as the console writes it shows every character, and is read back as the same job", () => {
  fc.assert(
    fc.property(text, text, (script, value) => {
      const spec = { groups: [{ command: ["sh", script], env: { X: value } }] };
      const written = toYaml({ kind: "Job", metadata: { name: "copy" }, spec });
      expect(hasHidden(written)).toBe(false);
      const { manifests } = takeManifests([{ name: "copy.yaml", bytes: Buffer.from(written) }]);
      expect(manifests[0].value.spec).toEqual(spec);
    }),
    { numRuns: 1500, examples: [[" \n", ""]] },
  );
});
