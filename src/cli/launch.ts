#!/usr/bin/env node
// The `muster` command. Finding, parsing and compiling code is most of what a start costs, so the build bundles
// main.ts into one script and saves its bytecode, and this file runs that script.
// See scripts/build-programs.mjs.

import type { main } from "./main.ts";

// An `import` of these would also load the parts of them that Node otherwise leaves until they are used.
const { existsSync, readFileSync } = process.getBuiltinModule("node:fs");
const { createRequire } = process.getBuiltinModule("node:module");
const { Script } = process.getBuiltinModule("node:vm");

/** Only these commands need the server's code, which is three quarters of the whole. */
const NEED_SERVER = ["serve", "demo", "backup", "restore", "simulate"];

const command = process.argv.slice(2).find((argument) => argument !== "--");
const name = NEED_SERVER.includes(command ?? "") ? "server" : "client";
const filename = `${import.meta.dirname}/${name}.bundle.js`;
// There is bytecode only for the Node that made the build. Any other compiles the script as usual.
const bytecode = `${import.meta.dirname}/bytecode/${name}-${process.version}-${process.arch}`;

type Load = (
  require: NodeJS.Require,
  meta: ImportMeta,
  importModule: (url: string) => unknown,
) => { main: typeof main };

/** As a function of its own, this lets go of the bytecode's file, which is large. */
function compile(): Load {
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  return new Script(readFileSync(filename, "latin1"), { filename, cachedData }).runInThisContext();
}

await compile()(createRequire(import.meta.url), import.meta, (url) => import(url)).main();
