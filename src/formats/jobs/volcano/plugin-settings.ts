// Reads the arguments of a Volcano Job's plugins.
import { quote, suggest } from "../../../model/wording.ts";
import type { ManifestField } from "../../foreign/field.ts";
import { wordsIn } from "../pod-group.ts";

/** Each of Volcano's plugins, with its arguments and their defaults. An argument has the type of its default. */
const DEFAULTS = {
  env: {},
  svc: { "publish-not-ready-addresses": false, "disable-network-policy": false, "inject-hosts-env": true },
  ssh: { "ssh-key-file-path": "/root/.ssh", "ssh-port": 22, "ssh-private-key": "", "ssh-public-key": "" },
  mpi: { master: "master", worker: "worker", port: 22 },
  pytorch: {
    master: "master",
    worker: "worker",
    port: 23456,
    "wait-master-enabled": false,
    "wait-master-timeout": 300,
    "wait-master-image": "busybox:1.36.1",
  },
  tensorflow: { ps: "ps", worker: "worker", chief: "chief", evaluator: "evaluator", port: 2222 },
  ray: {
    head: "head",
    headContainer: "head",
    worker: "worker",
    workerContainer: "worker",
    port: 6379,
    dashboardPort: 8265,
    clientPort: 10001,
  },
  hcclrank: { master: "master", worker: "worker" },
};

export type PluginSettings = Partial<typeof DEFAULTS>;

type Arguments = Record<string, string | number | boolean>;

/** The plugins that are on, with those that Volcano's webhook turns on for them. */
export function settingsOf(plugins: ManifestField): PluginSettings {
  const settings: PluginSettings = Object.fromEntries(plugins.fields().map((each) => [each.key, argumentsOf(each)]));
  const { pytorch, tensorflow, mpi, ray } = settings;
  if (pytorch || tensorflow || mpi || ray) settings.svc ??= DEFAULTS.svc;
  if (mpi) settings.ssh ??= DEFAULTS.ssh;
  return settings;
}

function argumentsOf(plugin: ManifestField): Arguments {
  if (!Object.hasOwn(DEFAULTS, plugin.key)) {
    throw plugin.fault(`Volcano has no such plugin${suggest(plugin.key, Object.keys(DEFAULTS))}`);
  }
  const settings: Arguments = { ...DEFAULTS[plugin.key as keyof PluginSettings] };
  const words = wordsIn(plugin).filter((word) => word !== "");
  for (let at = 0; at < words.length; at++) {
    const [, flag, attached] = /^--?(\w[\w-]*)(?:[= ](.*))?$/s.exec(words[at] ?? "") ?? [];
    // The word is not quoted, since it may be a key.
    if (flag === undefined) throw plugin.fault("each argument must be written as --NAME=VALUE");
    if (!Object.hasOwn(settings, flag)) {
      throw plugin.fault(`it has no argument ${quote(flag)}${suggest(flag, Object.keys(settings))}`);
    }
    const type = typeof settings[flag];
    const text = attached ?? (type === "boolean" ? "true" : (words[++at] ?? ""));
    if (type === "number" && !/^\d{1,9}$/.test(text)) throw plugin.fault(`--${flag} must be a whole number`);
    if (type === "boolean" && !/^(true|false|[tf01])$/i.test(text))
      throw plugin.fault(`--${flag} must be true or false`);
    settings[flag] = type === "number" ? Number(text) : type === "boolean" ? /^[t1]/i.test(text) : text;
  }
  return settings;
}
