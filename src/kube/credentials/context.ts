import { LineCounter, parseDocument, type YAMLError } from "yaml";
import { z } from "zod";
import { badCredentials } from "./credentials.ts";

// kubectl writes null or "" for what is unset.
const optional = <T extends z.ZodType>(schema: T) =>
  z.preprocess((value) => (value === null || value === "" ? undefined : value), schema.optional());
const text = optional(z.string());
const headerText = z.string().regex(/^\P{Cc}*$/u, "must have no control characters");

const cluster = z.object({
  server: z.string(),
  "certificate-authority": text,
  "certificate-authority-data": text,
  "tls-server-name": text,
  "insecure-skip-tls-verify": optional(z.boolean()),
  "proxy-url": text,
  extensions: optional(z.array(z.object({ name: z.string(), extension: z.unknown() }))),
});

const exec = z.object({
  apiVersion: z.enum(["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]),
  command: z.string().min(1),
  args: optional(z.array(z.string())),
  env: optional(z.array(z.object({ name: z.string(), value: z.string() }))),
  installHint: text,
  provideClusterInfo: optional(z.boolean()),
  interactiveMode: optional(z.enum(["Never", "IfAvailable", "Always"])),
});

const user = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  exec: optional(exec),
  "auth-provider": optional(z.never("is not supported; use an exec plugin or a token")),
  as: optional(headerText),
  "as-uid": optional(headerText),
  "as-groups": optional(z.array(headerText)),
  "as-user-extra": optional(z.record(z.string(), z.array(headerText))),
});

const context = z.object({ cluster: z.string(), user: text, namespace: text });

// An entry is checked only once it is chosen, so that a fault in another context does not matter.
const entries = optional(z.array(z.looseObject({ name: z.string() })));
const kubeconfig = z.object({ "current-context": text, contexts: entries, clusters: entries, users: entries });

export type ClusterEntry = z.output<typeof cluster>;
export type UserEntry = z.output<typeof user>;
export type ExecEntry = z.output<typeof exec>;

/** One context of a kubeconfig, with the cluster and user that it names. */
export interface KubeconfigContext {
  readonly name: string;
  readonly namespace: string | undefined;
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
}

export function chooseContext(yaml: string, wanted: string | undefined): KubeconfigContext {
  const config = check(kubeconfig, parseYaml(yaml), "the kubeconfig");
  const names = (config.contexts ?? []).map(({ name }) => name);
  if (names.length === 0) throw badCredentials("the kubeconfig has no contexts");
  const name = wanted ?? config["current-context"] ?? (names.length === 1 ? names[0] : undefined);
  if (name === undefined)
    throw badCredentials(`the kubeconfig has no current-context; choose from ${names.join(", ")}`);
  const chosen = entry(context, config.contexts, "context", name);
  return {
    name,
    namespace: chosen.namespace,
    cluster: entry(cluster, config.clusters, "cluster", chosen.cluster),
    user: chosen.user === undefined ? {} : entry(user, config.users, "user", chosen.user),
  };
}

function entry<T>(schema: z.ZodType<T>, list: z.output<typeof entries>, what: string, name: string): T {
  const found = list?.find((each) => each.name === name);
  if (found) return check(schema, found[what] ?? {}, `${what} ${JSON.stringify(name)} of the kubeconfig`);
  const others = list?.map((each) => each.name).join(", ") || "none";
  throw badCredentials(`the kubeconfig has no ${what} ${JSON.stringify(name)}; it has ${others}`);
}

function check<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
  throw badCredentials(`${where} is not valid: ${faults.join("; ")}`);
}

const CAUSES: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "a tab cannot indent it; use spaces",
  DUPLICATE_KEY: "a key is given twice; join kubeconfigs with kubectl config view --flatten",
  MULTILINE_IMPLICIT_KEY: 'this line is not "key: value"; remove any fence or no-break space that was pasted with it',
  MULTIPLE_DOCS: "a second document begins; join kubeconfigs with kubectl config view --flatten",
};

/** The parser's own messages quote the text, which may be a secret, so only the place and a cause are reported. */
function parseYaml(yaml: string): unknown {
  const lineCounter = new LineCounter();
  const document = parseDocument(yaml.replace(/\r\n?/g, "\n"), { lineCounter, merge: true, logLevel: "error" });
  const [error] = document.errors;
  if (error) {
    const { line, col } = lineCounter.linePos(error.pos[0]);
    const cause = CAUSES[error.code] ?? "check its indentation and quotes";
    throw badCredentials(`the kubeconfig is not valid YAML at line ${line}, column ${col}: ${cause}`);
  }
  try {
    return document.toJS() ?? {};
  } catch {
    throw badCredentials("the kubeconfig is not valid YAML: its aliases cannot be resolved");
  }
}
