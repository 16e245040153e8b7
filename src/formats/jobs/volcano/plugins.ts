// Gives a Volcano Job's pods what its plugins would: variables, and files of host names.
import type { ManifestField } from "../../foreign/field.ts";
import { addToPod, type EnvVariables, wordsIn } from "../pod-group.ts";
import type { GroupDraft } from "../terms.ts";

export interface VolcanoTask {
  readonly field: ManifestField;
  readonly name: string;
  /** The name of the group that the task becomes. */
  readonly group: string;
  readonly replicas: number;
}

/** Each plugin that has a counterpart, with its arguments and their defaults. */
const ARGUMENTS = {
  env: {},
  svc: { "publish-not-ready-addresses": "", "disable-network-policy": "" },
  pytorch: { master: "master", worker: "worker", port: "" },
  tensorflow: { ps: "ps", worker: "worker", chief: "chief", evaluator: "evaluator", port: "2222" },
  mpi: { master: "master", worker: "worker", port: "22" },
} as const;

type Settings = { -readonly [Name in keyof typeof ARGUMENTS]?: Record<keyof (typeof ARGUMENTS)[Name], string> };

const HOSTS_FOLDER = "/etc/volcano";
/** Every group is told of every host, and Linux limits a variable's length. */
const MOST_HOST_NAMES = 4096;
const LOGS_IN = /\b(sshd?|mpirun|mpiexec|horovodrun|deepspeed|pdsh)\b/;
const HAS_KEYS = /"mountPath":"[^"]*\.ssh\b/;

export class Plugins {
  /** PyTorch's master comes first, since Muster counts ranks through the groups in order. */
  readonly tasks: readonly VolcanoTask[];
  readonly #listsHosts: boolean;
  readonly #settings: Settings = {};

  constructor(
    private readonly plugins: ManifestField,
    tasks: readonly VolcanoTask[],
    private readonly isLocal: boolean,
  ) {
    for (const plugin of plugins.fields()) this.#read(plugin);
    const { pytorch, tensorflow, mpi, svc } = this.#settings;
    // Volcano turns the svc plugin on for these plugins.
    if (pytorch || tensorflow || mpi) this.#settings.svc ??= ARGUMENTS.svc;
    if (svc && !isLocal) plugins.at("svc").note("host names are TASK-INDEX.JOB_ID, and no NetworkPolicy is made");
    const ssh = plugins.fields().find(({ key }) => key === "ssh" || key === "mpi");
    if (ssh) checkKeys(ssh, tasks, mpi !== undefined);
    if (tensorflow && isLocal)
      throw plugins.at("tensorflow").fault("cannot run on local, where tasks share their ports");
    this.#listsHosts = tasks.length * tasks.reduce((sum, { replicas }) => sum + replicas, 0) <= MOST_HOST_NAMES;
    if (this.needPeers && !this.#listsHosts) {
      if (tensorflow || mpi) throw plugins.fault("the job has too many pods to list their hosts");
      plugins.note("the job has too many pods to list their hosts; each is TASK-INDEX.$MUSTER_JOB_ID");
    }
    const isMaster = ({ name }: VolcanoTask): number => Number(name === pytorch?.master);
    this.tasks = tasks.toSorted((a, b) => isMaster(b) - isMaster(a));
  }

  get needPeers(): boolean {
    return this.#settings.svc !== undefined;
  }

  variables(task: VolcanoTask): EnvVariables {
    const { env, svc, pytorch, tensorflow, mpi } = this.#settings;
    const variables: Record<string, string> = {};
    if (env) variables.VC_TASK_INDEX = variables.VK_TASK_INDEX = "$(MUSTER_INDEX)";
    for (const each of svc ? this.tasks : []) {
      const prefix = `VC_${fileNameOf(each).toUpperCase()}`;
      if (this.#listsHosts) variables[`${prefix}_HOSTS`] = this.#hosts(each.name).join();
      variables[`${prefix}_NUM`] = `${each.replicas}`;
    }
    if (pytorch?.port) variables.MASTER_PORT = variables.PET_MASTER_PORT = pytorch.port;
    if (mpi?.master === task.name) variables.MPI_HOST = this.#hosts(mpi.worker).join();
    if (tensorflow && !this.#isAlone) variables.TF_CONFIG = this.#tensorflowConfig(task, tensorflow);
    return variables;
  }

  /**
   * Adds an init container that writes the files of host names. It needs a shell in the image, so only a template that
   * names the folder gets it.
   */
  addHostFiles({ field }: VolcanoTask, group: GroupDraft): void {
    if (!this.needPeers || !this.#listsHosts || !JSON.stringify(field.value).includes(HOSTS_FOLDER)) return;
    if (this.isLocal) {
      this.plugins.note(`${HOSTS_FOLDER} is not written on local; read VC_TASK_HOSTS`);
      return;
    }
    const files = this.tasks.flatMap((task) => [`${fileNameOf(task)}.host`, this.#hosts(task.name).join("\n")]);
    const mount = { name: "volcano-hosts", mountPath: HOSTS_FOLDER };
    const script = `cd ${HOSTS_FOLDER}; while [ $# -gt 0 ]; do printf %s "$2" > "$1"; shift 2; done`;
    const jobId = { fieldRef: { fieldPath: "metadata.labels['muster.dev/job']" } };
    addToPod(group, "volumes", { name: mount.name, emptyDir: {} });
    addToPod(group, "volumeMounts", mount, "main");
    addToPod(group, "initContainers", {
      name: mount.name,
      image: group.image,
      command: ["sh", "-c", script, "sh", ...files],
      env: [{ name: "MUSTER_JOB_ID", valueFrom: jobId }],
      volumeMounts: [mount],
    });
  }

  get #isAlone(): boolean {
    return this.tasks.length === 1 && this.tasks[0]?.replicas === 1;
  }

  #read(plugin: ManifestField): void {
    if (!Object.hasOwn(ARGUMENTS, plugin.key)) {
      plugin.take();
      if (plugin.key === "ray") throw plugin.fault("nothing would start Ray in its pods; submit a RayJob");
      if (plugin.key !== "ssh") plugin.note("has no counterpart in Muster, and is ignored");
      return;
    }
    const settings: Record<string, string> = { ...ARGUMENTS[plugin.key as keyof Settings] };
    const words = wordsIn(plugin).join(" ");
    for (const [, flag = "", value = "true"] of words.matchAll(/--?([\w-]+)(?:[= ]([^-\s]\S*))?/g)) {
      if (Object.hasOwn(settings, flag)) settings[flag] = value;
      else plugin.note(`--${flag} has no counterpart in Muster, and is ignored`);
    }
    Object.assign(this.#settings, { [plugin.key]: settings });
  }

  #hosts(name: string): string[] {
    const { group, replicas = 0 } = this.tasks.find((task) => task.name === name) ?? {};
    const isHere = this.isLocal || this.#isAlone;
    return Array.from({ length: replicas }, (_, index) =>
      isHere ? "localhost" : `${group}-${index}.$(MUSTER_JOB_ID)`,
    );
  }

  #tensorflowConfig(task: VolcanoTask, { port, ...names }: NonNullable<Settings["tensorflow"]>): string {
    const roles = Object.entries(names).filter(([, name]) => this.#hosts(name).length > 0);
    const cluster = roles.map(([role, name]) => [role, this.#hosts(name).map((host) => `${host}:${port}`)]);
    const [type = task.name] = roles.find(([, name]) => name === task.name) ?? [];
    const own = `{"type":${JSON.stringify(type)},"index":$(MUSTER_INDEX)}`;
    return `{"cluster":${JSON.stringify(Object.fromEntries(cluster))},"task":${own}}`;
  }
}

/** Many manifests name the plugin and never log in, so it is refused only where there is a sign that they do. */
function checkKeys(plugin: ManifestField, tasks: readonly VolcanoTask[], isMpi: boolean): void {
  const templates = tasks.map(({ field }) => JSON.stringify(field.at("template").value ?? {}));
  if (templates.every((template) => HAS_KEYS.test(template))) return;
  const advice = "mount keys from a Secret at /root/.ssh in each task";
  if (isMpi || templates.some((template) => LOGS_IN.test(template))) {
    throw plugin.fault(`its pods log in to each other, and Muster makes no SSH keys; ${advice}`);
  }
  plugin.note(`no SSH keys are made; if the pods log in to each other, ${advice}`);
}

function fileNameOf({ name }: VolcanoTask): string {
  return name.replaceAll("-", "_");
}
