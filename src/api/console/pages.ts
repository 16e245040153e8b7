// Serves the console's page and assets. @fastify/static 11 would replace only `sendAsset`, at too high a price: it adds
// 7.8 MB to an installation of 59 MB and 45 ms of imports to each start, and it cannot compress, so the package would
// need a gzipped copy of each asset. Since 10.1.4 it also depends on a package that asks for Node 22.
import { randomBytes } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { MusterError } from "../../model/errors.ts";
import { quote } from "../../model/wording.ts";
import { openToAll } from "../access/rules.ts";
import { SMALL } from "../bounds/bounds.ts";

const TYPES: Readonly<Record<string, string>> = {
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".txt": "text/plain; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

const SECURITY_HEADERS = {
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
};

/** The nonce is for the style sheets that the editor and the terminal make. No script may be inline. */
function policy(nonce: string): string {
  const own = ["script", "font", "img", "connect"].map((kind) => `${kind}-src 'self'`);
  const none = ["default-src", "base-uri", "form-action", "frame-ancestors"].map((name) => `${name} 'none'`);
  return [...none, ...own, `style-src 'self' 'nonce-${nonce}'`, "require-trusted-types-for 'script'"].join("; ");
}

/** Serves the built console from `dir`. Its files hold no data, so they need no token. */
export function consolePages(app: FastifyInstance, dir: string): void {
  const open = { config: openToAll(SMALL), schema: { hide: true } };
  const assets = new Map<string, { plain: Buffer; zipped: Buffer }>();

  async function sendAsset({ headers }: FastifyRequest, reply: FastifyReply, name: string): Promise<Buffer> {
    let asset = assets.get(name);
    if (!asset) {
      if (!(await readdir(join(dir, "assets"))).includes(name)) {
        throw new MusterError("NotFound", `the console has no file ${quote(name)}; load the page again`);
      }
      const plain = await readFile(join(dir, "assets", name));
      asset = { plain, zipped: await promisify(gzip)(plain) };
      assets.set(name, asset);
    }
    // A file's name holds a digest of its content.
    reply.headers({
      ...SECURITY_HEADERS,
      "cache-control": "public, max-age=31536000, immutable",
      vary: "accept-encoding",
    });
    reply.type(TYPES[extname(name)] ?? "application/octet-stream");
    if (asset.zipped.length >= asset.plain.length || !/\bgzip\b/.test(`${headers["accept-encoding"]}`))
      return asset.plain;
    reply.header("content-encoding", "gzip");
    return asset.zipped;
  }

  // Every address is relative, so that a proxy may serve Muster under a path.
  for (const path of ["/", "/console"]) app.get(path, open, (_, reply) => reply.redirect("console/"));

  app.get<{ Params: { name: string } }>("/console/assets/:name", open, (request, reply) =>
    sendAsset(request, reply, request.params.name),
  );

  app.get("/console/*", open, async ({ url }, reply) => {
    const nonce = randomBytes(16).toString("base64url");
    const depth = url.replace(/\?.*/s, "").split("/").length - 3;
    const page = await readFile(join(dir, "index.html"), "utf8");
    reply.headers({ ...SECURITY_HEADERS, "cache-control": "no-store", "content-security-policy": policy(nonce) });
    reply.type("text/html; charset=utf-8");
    return page.replaceAll("{{root}}", "../".repeat(depth)).replaceAll("{{nonce}}", nonce);
  });
}
