// Bundles console/ into dist/console: a page, and assets that are named for their content.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";

const OUT = "dist/console";
const MAIN = "console/main.tsx";
const ICON = "console/icon.svg";

/** The client's WebSocket is Node's, and a page has its own. */
const browserWire = {
  name: "browser-wire",
  setup: (build) => build.onResolve({ filter: /runtime\/wire\.ts$/ }, () => ({ path: resolve("console/api/wire.ts") })),
};

export async function buildConsole() {
  const esbuild = await import("esbuild");
  rmSync(OUT, { recursive: true, force: true });
  const { metafile } = await esbuild.build({
    entryPoints: [MAIN, ICON],
    outdir: `${OUT}/assets`,
    entryNames: "[name]-[hash]",
    chunkNames: "[name]-[hash]",
    loader: { ".svg": "copy", ".woff2": "file" },
    plugins: [browserWire],
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox124", "safari17.5"],
    legalComments: "none",
    metafile: true,
    logLevel: "warning",
  });
  const outputs = Object.entries(metafile.outputs);
  const [script, { cssBundle, imports }] = outputs.find(([, { entryPoint }]) => entryPoint === MAIN);
  const [icon] = outputs.find(([path]) => path.endsWith(".svg"));
  const address = (path) => `{{root}}assets/${basename(path)}`;
  const needed = imports.filter(({ kind }) => kind === "import-statement");
  const tags = [
    `<link rel="icon" href="${address(icon)}">`,
    `<link rel="stylesheet" href="${address(cssBundle)}">`,
    ...needed.map(({ path }) => `<link rel="modulepreload" href="${address(path)}">`),
    `<script type="module" src="${address(script)}"></script>`,
  ];
  const page = readFileSync("console/index.html", "utf8");
  writeFileSync(`${OUT}/index.html`, page.replace("<!-- assets -->", tags.join("\n    ")));
  writeFileSync(`${OUT}/assets/licenses.txt`, licenses(Object.keys(metafile.inputs)));
}

/** The bundle is a copy of others' work, so it carries their notices. */
export function licenses(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const file = `${folder}/${readdirSync(folder).find((each) => /^licen[cs]e/i.test(each))}`;
    return `${name} ${version}\n\n${existsSync(file) ? readFileSync(file, "utf8").trim() : license}\n`;
  });
  return notices.join(`\n${"-".repeat(80)}\n\n`);
}
