// The import rules of docs/architecture.md.

const STEPS = "runtime/steps\\.ts$";
const CONTRACT = "executors/(contract|declared|pods|registry)\\.ts$";
const BLOB_STORE = "blobs/blob-store\\.ts$";
const CONTROL = "control/index\\.ts$";
/** Each module of src/, and what of ours it may import. */
const modules = {
  model: [],
  runtime: [],
  scheduler: ["model/", STEPS],
  store: ["model/", "runtime/"],
  auth: ["model/", "runtime/", "store/"],
  kube: ["runtime/"],
  formats: ["model/", "runtime/"],
  files: ["model/", "runtime/"],
  blobs: ["model/", "runtime/"],
  executors: ["model/", "runtime/", "kube/", "formats/", "files/", BLOB_STORE],
  control: ["model/", "runtime/", "scheduler/", "store/", "auth/", "files/", BLOB_STORE, CONTRACT],
  federation: ["model/", "runtime/", "store/", "auth/", CONTROL, "scheduler/types\\.ts$", CONTRACT],
  channels: ["model/", "runtime/", CONTROL],
  api: [
    "model/",
    "runtime/",
    "formats/",
    "files/",
    "auth/",
    "store/(session|token)-record\\.ts$",
    CONTROL,
    "federation/",
  ],
  simulator: ["model/", "scheduler/", "formats/", STEPS],
  client: ["model/", "runtime/"],
  home: ["model/", "runtime/"],
  slurm: ["model/", "runtime/", "client/", "formats/(source|text)\\.ts$"],
  server: ["(?!cli/|control/)", CONTROL],
  demo: ["model/", "runtime/", "client/", CONTROL, "home/", "simulator/random", CONTRACT, "server(\\.ts$|/)"],
  cli: [
    "model/",
    "runtime/",
    "client/",
    "formats/",
    "files/",
    "home/",
    "simulator/",
    "slurm/",
    "demo/",
    "kube/credentials/",
    "server(\\.ts$|/)",
  ],
};

/** Control's layers from the bottom up. Each may import only those before it. */
const layers = [
  "kernel",
  "clusters",
  "access",
  "jobs",
  "files",
  "budgets",
  "health",
  "parties",
  "restore",
  "loop",
  "workloads",
  "notifications",
  "planning",
  "reads",
  "declared",
  "commands",
];

/** The kinds of workload that are built on others. No other kind may import another. */
const builtOn = { joint: ["batch"], object: ["batch", "pods"] };

const rules = [
  ...Object.entries(modules).map(([name, allowed]) => ({
    name: `module-${name}`,
    from: { path: `^src/${name}/` },
    to: { path: "^src/", pathNot: [`${name}/`, ...allowed].map((path) => `^src/${path}`) },
  })),
  {
    name: "every-folder-is-a-module",
    from: { path: "^src/[^/]+/", pathNot: `^src/(${Object.keys(modules).join("|")})/` },
    to: {},
  },
  ...layers.map((name, at) => ({
    name: `layer-${name}`,
    from: { path: `^src/control/${name}/` },
    to: { path: "^src/control/", pathNot: `^src/control/(${layers.slice(0, at + 1).join("|")})/` },
  })),
  {
    name: "every-folder-of-control-is-a-layer",
    from: { path: "^src/control/[^/]+/", pathNot: `^src/control/(${layers.join("|")})/` },
    to: {},
  },
  {
    name: "a-layer-has-one-way-in",
    from: { path: "^src/control/([^/]+)" },
    to: { path: "^src/control/[^/]+/", pathNot: ["^src/control/$1/", "/index\\.ts$", "/workloads/registry\\.ts$"] },
  },
  {
    name: "reports-has-one-way-in",
    from: { pathNot: "^src/slurm/reports/" },
    to: { path: "^src/slurm/reports/", pathNot: "^src/slurm/reports/index\\.ts$" },
  },
  {
    name: "kinds-are-apart",
    from: { path: "^src/control/workloads/([^/]+)/", pathNot: `/workloads/(${Object.keys(builtOn).join("|")})/` },
    to: { path: "^src/control/workloads/", pathNot: "^src/control/workloads/$1/" },
  },
  ...Object.entries(builtOn).map(([kind, bases]) => ({
    name: `kind-${kind}`,
    from: { path: `^src/control/workloads/${kind}/` },
    to: { path: "^src/control/workloads/", pathNot: `/workloads/(${kind}/|(${bases.join("|")})/index\\.ts$)` },
  })),
  {
    name: "console-uses-the-public-api",
    from: { path: "^console/" },
    to: { path: "^src/", pathNot: "^src/(model/|client/|runtime/clock\\.ts$)" },
  },
  { name: "nothing-uses-the-console", from: { path: "^src/" }, to: { path: "^console/" } },
  { name: "no-io-in-pure-modules", from: { path: "^src/(model|scheduler)/" }, to: { dependencyTypes: ["core"] } },
  { name: "no-cycles", from: { path: "^(src|console)/" }, to: { circular: true } },
];

module.exports = {
  forbidden: rules.map((rule) => ({ ...rule, severity: "error" })),
  // With tsPreCompilationDeps, imports of types count too.
  options: { doNotFollow: "node_modules", exclude: "\\.test\\.ts$", tsPreCompilationDeps: true },
};
