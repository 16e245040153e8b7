import { Composer, type CST, type Document, Lexer, Parser, type YAMLError } from "yaml";
import { LIMITS } from "../model/limits.ts";
import { MARKERS } from "./indentation.ts";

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

/** Things that come with pasted text. The parser trips over them, but somewhere else and in other words. */
const STRAYS: readonly (readonly [RegExp, string])[] = [
  [/^```/m, "this is a Markdown fence; remove it"],
  [/^[ \t]*\/[/*]/m, 'a comment starts with "#", not with "//" or "/*"'],
  [/(?<=^ {0,200}|^ {0,200}-|:)\u00A0/m, "this is a no-break space; use a plain one"],
];

/** Parses YAML, and so JSON, a document at a time. It stops at the first fault. */
export function* parseSyntax(text: string, refuse: Refuse): Generator<Document.Parsed> {
  checkLength(text, refuse);
  const refuseSyntax: Refuse = (offset, message) => {
    for (const [pattern, cause] of STRAYS) {
      const at = text.search(pattern);
      // A match further down may be rightful text, in a script for example.
      if (at >= 0 && !text.slice(offset, at).includes("\n")) refuse(at, cause);
    }
    return refuse(offset, message);
  };
  // The library's check for repeated keys takes quadratic time, so `Values` makes its own.
  const composer = new Composer({ uniqueKeys: false, schema: "core", resolveKnownTags: false });
  for (const document of composer.compose(tokens(text, refuseSyntax), true, text.length)) {
    // An unknown tag is only a warning to the library, which would drop the first word of `!important note`.
    const fault = document.errors[0] ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
    if (fault) refuseSyntax(fault.pos[0], PLAINER[fault.code] ?? fault.message);
    yield document;
  }
}

/** A syntax tree takes hundreds of bytes for each token, so they are counted before one is built. */
function checkLength(text: string, refuse: Refuse): void {
  if (text.length <= LIMITS.yamlTokens) return;
  let [count, offset] = [0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    if (MARKERS.includes(lexeme)) continue;
    if (lexeme[0] !== " " && ++count > LIMITS.yamlTokens) {
      refuse(offset, `more than ${LIMITS.yamlTokens} words, marks and lines in one file; split it`);
    }
    offset += lexeme.length;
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
