// Bundles src/ into dist/: the command, the package's exports, the checker's thread, and the programs that the local executor starts.
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { licenses } from "./build-console.mjs";

const MODULES = {
  muster: "src/cli/launch.ts",
  index: "src/index.ts",
  checker: "src/api/checker/main.ts",
  supervisor: "src/executors/local/supervisor/main.ts",
  "exec-shim": "src/executors/local/exec/shim.ts",
};
/** These load binaries from beside themselves. All other packages are bundled. */
const NATIVE = ["@lydell/node-pty", "koffi", "libsql", "pg-native"];
/** For the CommonJS that is bundled into a module. */
const REQUIRE = 'import { createRequire as requireAt } from "node:module"; const require = requireAt(import.meta.url);';

/** Stands `contents` in for each file whose path matches. */
const replacing = (filter, contents) => ({
  name: "replacing",
  setup: (build) => build.onLoad({ filter }, () => ({ contents })),
});

/** Zod's translations are a third of it, and Muster's messages are in English. */
const englishOnly = replacing(/zod\/v4\/locales\/index\.js$/, 'export { default as en } from "./en.js";');
/** A script that is run from saved bytecode cannot use `import()`, so src/cli/launch.ts lends its own. */
const lentImport = replacing(/src\/runtime\/import-module\.ts$/, "export const importModule = launcherImport;");
const withoutServer = replacing(
  /src\/(server|server\/(backup|log|v8-tuning)|demo\/demo|cli\/simulation)\.ts$/,
  'throw new Error("this command is missing from NEED_SERVER in src/cli/launch.ts");',
);

export async function buildPrograms(version) {
  const esbuild = await import("esbuild");
  const bundle = ({ plugins = [], define, ...options }) =>
    esbuild.build({
      bundle: true,
      external: NATIVE,
      loader: { ".sh": "text" },
      plugins: [englishOnly, ...plugins],
      define: { MUSTER_BUILD: JSON.stringify(version), ...define },
      metafile: true,
      platform: "node",
      target: "node20",
      logLevel: "warning",
      ...options,
    });
  /** Makes a script whose value is the function that src/cli/launch.ts calls. */
  const bundleCommand = async (name, compile, ...plugins) => {
    const result = await bundle({
      entryPoints: ["src/cli/main.ts"],
      write: false,
      format: "iife",
      globalName: "exported",
      plugins: [lentImport, ...plugins],
      supported: { "dynamic-import": false },
      define: { "import.meta": "launcherMeta" },
      banner: { js: '(function (require, launcherMeta, launcherImport) { "use strict";' },
      footer: { js: "return exported; })" },
    });
    const script = toAscii(result.outputFiles[0].text);
    writeFileSync(`dist/${name}.bundle.js`, script);
    writeFileSync(
      `dist/bytecode/${name}-${process.version}-${process.arch}`,
      compile(script, `${name}.bundle.js`).createCachedData(),
    );
    return result;
  };

  mkdirSync("dist/bytecode", { recursive: true });
  // It is large, and of no use to another version of Node.
  writeFileSync("dist/.npmignore", "bytecode\n");
  const results = await Promise.all([
    bundle({ entryPoints: MODULES, outdir: "dist", format: "esm", splitting: true, banner: { js: REQUIRE } }),
    bundleCommand("client", compileStart, withoutServer),
    bundleCommand("server", compileAll),
  ]);
  writeFileSync("dist/licenses.txt", licenses(results.flatMap(({ metafile }) => Object.keys(metafile.inputs))));
}

/** ASCII is read four times as fast. esbuild has escaped all but comments and regular expressions. */
function toAscii(script) {
  return script.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** V8 compiles a function at its first call. A short command would spend more on loading the others than they save. */
function compileStart(source, filename) {
  const script = new Script(source, { filename });
  script.runInThisContext()(createRequire(import.meta.url));
  return script;
}

function compileAll(source, filename) {
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  // Bytecode is accepted only under the flags that it was saved with.
  setFlagsFromString("--lazy");
  return script;
}
