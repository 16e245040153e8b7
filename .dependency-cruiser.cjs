// The import rules of docs/architecture.md: each room, and what of ours it may import.
const CONTRACT = "executors/(contract|declared|pods|registry)\\.ts$";
const rooms = {
  model: [],
  runtime: [],
  scheduler: ["model/"],
  store: ["model/", "runtime/"],
  kube: ["runtime/"],
  formats: ["model/", "runtime/"],
  executors: ["model/", "runtime/", "kube/", "formats/"],
  control: ["model/", "runtime/", "scheduler/", "store/", CONTRACT],
  federation: ["model/", "runtime/", "store/", "control/", "scheduler/types\\.ts$", CONTRACT],
  api: ["model/", "runtime/", "formats/", "control/", "federation/"],
  simulator: ["model/", "scheduler/", "formats/"],
  client: ["model/", "runtime/"],
  home: ["model/", "runtime/"],
  server: ["(?!cli/)"],
  demo: ["model/", "runtime/", "client/", "control/", "home/", "simulator/random", CONTRACT, "server(\\.ts$|/)"],
  cli: [
    "model/",
    "runtime/",
    "client/",
    "formats/",
    "home/",
    "simulator/",
    "demo/",
    "kube/credentials/",
    "server(\\.ts$|/)",
  ],
};

module.exports = {
  forbidden: [
    ...Object.entries(rooms).map(([room, allowed]) => ({
      name: `room-${room}`,
      severity: "error",
      from: { path: `^src/${room}/` },
      to: { path: "^src/", pathNot: [`${room}/`, ...allowed].map((path) => `^src/${path}`) },
    })),
    {
      name: "console-uses-the-public-api",
      severity: "error",
      from: { path: "^console/" },
      to: { path: "^src/", pathNot: "^src/(model|client)/" },
    },
    { name: "nothing-uses-the-console", severity: "error", from: { path: "^src/" }, to: { path: "^console/" } },
    {
      name: "every-folder-is-a-room",
      severity: "error",
      from: { path: "^src/[^/]+/", pathNot: `^src/(${Object.keys(rooms).join("|")})/` },
      to: {},
    },
    {
      name: "no-io-in-pure-rooms",
      severity: "error",
      from: { path: "^src/(model|scheduler)/" },
      to: { dependencyTypes: ["core"] },
    },
    {
      name: "no-cycles",
      severity: "error",
      from: { path: "^(src|console)/" },
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
  ],
  options: { doNotFollow: "node_modules", exclude: "\\.test\\.ts$", tsPreCompilationDeps: true },
};
