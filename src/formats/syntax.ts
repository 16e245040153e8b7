import { Composer, type CST, type Document, Lexer, Parser, type YAMLError } from "yaml";
import { LIMITS } from "../model/limits.ts";

/** Throws an error about this offset in the file. */
export type Refuse = (offset: number, message: string) => never;

export const TOO_DEEP = `nested more than ${LIMITS.yamlDepth} levels deep`;

/** The parser's stack also holds the document and the scalar that it is reading. */
const DEEPEST_STACK = LIMITS.yamlDepth + 2;

const PLAINER: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "a tab cannot indent YAML; use spaces",
  BLOCK_AS_IMPLICIT_KEY: 'a mapping cannot start here; check the indentation, and quote text that contains ": "',
  TAG_RESOLVE_FAILED: 'unknown tag; quote text that starts with "!"',
};

/** Parses YAML, and so JSON, a document at a time. It stops at the first fault. */
export function* parseSyntax(text: string, refuse: Refuse): Generator<Document.Parsed> {
  // The library's check for repeated keys takes quadratic time, so `Values` makes its own.
  const composer = new Composer({ uniqueKeys: false, schema: "core", resolveKnownTags: false });
  for (const document of composer.compose(tokens(text, refuse), true, text.length)) {
    // An unknown tag is only a warning to the library, which would drop the first word of `!important note`.
    const fault = document.errors[0] ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
    if (fault) refuse(fault.pos[0], PLAINER[fault.code] ?? fault.message);
    yield document;
  }
}

/** Depth is checked while parsing, because the later steps recurse. */
function* tokens(text: string, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === "error") refuse(token.offset, token.message);
      yield token;
    }
    if (parser.stack.length > DEEPEST_STACK) refuse(parser.offset, TOO_DEEP);
  }
  yield* parser.end();
}
