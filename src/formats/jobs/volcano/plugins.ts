// What a Volcano Job's plugins would give its pods.
import type { ManifestField } from "../../foreign/field.ts";
import { listAt, type Mapping, textAt } from "../../tree.ts";
import type { JobDraft } from "../terms.ts";
import { HOSTS_FOLDER, Hosts } from "./hosts.ts";
import { type PluginSettings, settingsOf } from "./plugin-settings.ts";
import type { PodAdditions } from "./pods.ts";
import { podsIn, templateText, type VolcanoTask } from "./tasks.ts";

const LOGS_IN = /\b(sshd?|mpirun|mpiexec|horovodrun|deepspeed|pdsh)\b/;
const HAS_KEYS = /"mountPath":"[^"]*\.ssh\b/;
const READS_HOSTS = /\/etc\/volcano|\bVC_\w+_HOSTS\b/;
const WAIT_FOR_MASTER =
  'left=$3; until nc -z "$1" "$2" || (: > "/dev/tcp/$1/$2") 2> /dev/null; do left=`expr $left - 1` || exit 1; sleep 1; done';

export class Plugins {
  /** The tasks that have pods. A master and its workers come first, since Muster counts ranks through the groups. */
  readonly tasks: readonly VolcanoTask[];
  readonly #field: ManifestField;
  readonly #settings: PluginSettings;
  readonly #hosts: Hosts;

  constructor(
    private readonly draft: JobDraft,
    all: readonly VolcanoTask[],
  ) {
    this.#field = draft.object.at("spec", "plugins");
    this.#settings = settingsOf(this.#field);
    const { pytorch, hcclrank, ray } = this.#settings;
    this.#hosts = new Hosts(draft.object.at("metadata"), all, draft.isLocal, ray?.head);
    const ranked = pytorch ?? hcclrank;
    const place = ({ name }: VolcanoTask): number => (name === ranked?.master ? 0 : name === ranked?.worker ? 1 : 2);
    this.tasks = all.filter(({ replicas }) => replicas > 0).sort((a, b) => place(a) - place(b));
    this.#checkFrameworks();
    this.#checkHosts();
    this.#readSsh();
  }

  /** Whether the pods must be a gang, which alone has host names and ranks. */
  get needPeers(): boolean {
    const { svc, hcclrank } = this.#settings;
    return (svc ?? hcclrank ?? this.draft.spec.ssh) !== undefined;
  }

  additionsFor(task: VolcanoTask): PodAdditions {
    const { env, svc, mpi, tensorflow, hcclrank } = this.#settings;
    const hosts = this.#hosts;
    const injects = svc?.["inject-hosts-env"];
    const torch = this.#pytorch(task);
    const needsVariableFiles = !injects || templateText(task).includes(`${HOSTS_FOLDER}/VC_`);
    const isRanked = task.name === hcclrank?.master || task.name === hcclrank?.worker;
    return {
      ...torch,
      variables: {
        ...(env && { VC_TASK_INDEX: "$(MUSTER_INDEX)", VK_TASK_INDEX: "$(MUSTER_INDEX)" }),
        ...(injects && hosts.variables()),
        ...(mpi?.master === task.name && { MPI_HOST: hosts.of(mpi.worker).join() }),
        ...(tensorflow && podsIn(this.tasks) > 1 && { TF_CONFIG: this.#tensorflowConfig(task, tensorflow) }),
        ...torch?.variables,
      },
      hostFiles: svc && { ...hosts.files(), ...(needsVariableFiles && hosts.variables()) },
      annotations: isRanked ? { "hccl/rankIndex": "$(RANK)" } : undefined,
      command: this.#rayCommand(task),
      renamed: (text) => (svc ? hosts.renamed(text) : text),
    };
  }

  #pytorch(task: VolcanoTask): Pick<PodAdditions, "variables" | "withheld" | "initContainer"> | undefined {
    const { pytorch } = this.#settings;
    const master = pytorch && this.#hosts.first(pytorch.master);
    if (!pytorch || !master) return undefined;
    const ranks = podsIn(this.tasks.filter(({ name }) => name === pytorch.master || name === pytorch.worker));
    // On local Muster finds the gang a free port, since other jobs may have the plugin's.
    const address = this.draft.isLocal ? undefined : { MASTER_ADDR: master, MASTER_PORT: `${pytorch.port}` };
    const waits = address && pytorch["wait-master-enabled"] && task.name === pytorch.worker;
    const awaited = [master, `${pytorch.port}`, `${pytorch["wait-master-timeout"]}`];
    const command = ["sh", "-c", WAIT_FOR_MASTER, "sh", ...awaited];
    return {
      variables: { ...address, WORLD_SIZE: `${ranks}`, PET_NNODES: `${ranks}` },
      withheld: ["RANK"],
      initContainer: waits ? { name: "wait-for-master", image: pytorch["wait-master-image"], command } : undefined,
    };
  }

  #tensorflowConfig(task: VolcanoTask, { port, ...names }: NonNullable<PluginSettings["tensorflow"]>): string {
    const roles = Object.entries(names).filter(([, name]) => this.#hosts.first(name));
    const cluster = roles.map(([role, name]) => [role, this.#hosts.of(name).map((host) => `${host}:${port}`)]);
    const [type = task.name] = roles.find(([, name]) => name === task.name) ?? [];
    const own = `{"type":${JSON.stringify(type)},"index":$(MUSTER_INDEX)}`;
    return `{"cluster":${JSON.stringify(Object.fromEntries(cluster))},"task":${own}}`;
  }

  #rayCommand({ name }: VolcanoTask): PodAdditions["command"] {
    const { ray } = this.#settings;
    if (!ray || (name !== ray.head && name !== ray.worker)) return undefined;
    const head = [
      "--head",
      "--dashboard-host=0.0.0.0",
      `--port=${ray.port}`,
      `--dashboard-port=${ray.dashboardPort}`,
      `--ray-client-server-port=${ray.clientPort}`,
    ];
    const flags = name === ray.head ? head.join(" ") : `--address=${this.#hosts.first(ray.head)}:${ray.port}`;
    const container = name === ray.head ? ray.headContainer : ray.workerContainer;
    return { container, words: ["sh", "-c", `ray start --block ${flags}`] };
  }

  #checkFrameworks(): void {
    const { pytorch, mpi, ray } = this.#settings;
    const field = this.#field;
    for (const name of this.draft.isLocal ? (["tensorflow", "ray"] as const) : []) {
      if (this.#settings[name]) throw field.at(name).fault("cannot run on local, where tasks share their ports");
    }
    for (const [plugin, task] of [["mpi", mpi?.master] as const, ["ray", ray?.head] as const]) {
      if (task !== undefined && !this.#hosts.first(task)) throw field.at(plugin).fault(`the job has no task "${task}"`);
    }
    if (ray) field.at("ray").note("no service JOB-head-svc is made; the head is at TASK-0.JOB_ID");
    const master = this.tasks.find(({ name }) => name === pytorch?.master);
    if (pytorch && !master) field.at("pytorch").note(`does nothing, since the job has no task "${pytorch.master}"`);
    if (master && master.replicas > 1) throw master.field.at("replicas").fault("PyTorch has only one master");
    const containers = ({ field }: VolcanoTask): unknown[] => listAt(field.value, ["template", "spec", "containers"]);
    if (master && this.tasks.some((task) => containers(task).length > 1)) {
      field.at("pytorch").note("only a pod's first container gets RANK");
    }
  }

  #checkHosts(): void {
    const { svc, tensorflow, mpi } = this.#settings;
    if (!svc) return;
    const field = this.#field;
    const templates = this.tasks.map(templateText);
    if (!this.#hosts.canBeListed) {
      const message = "the job has too many pods to list their hosts; each is TASK-INDEX.$MUSTER_JOB_ID";
      if (tensorflow || mpi || templates.some((text) => READS_HOSTS.test(text))) throw field.fault(message);
      field.note(message);
    }
    if (this.draft.isLocal) {
      if (!templates.some((text) => text.includes(HOSTS_FOLDER))) return;
      throw field.fault(`${HOSTS_FOLDER} is not written on local; read VC_TASK_HOSTS`);
    }
    const isolation = svc["disable-network-policy"] ? "" : ", and no NetworkPolicy is made";
    (Object.hasOwn(field.value as Mapping, "svc") ? field.at("svc") : field).note(
      `host names are TASK-INDEX.JOB_ID${isolation}`,
    );
    const job = textAt(this.draft.object.value, ["metadata", "name"]);
    for (const task of this.tasks) {
      const subdomain = task.field.at("template", "spec", "subdomain");
      if (subdomain.value === job) subdomain.take();
    }
  }

  #readSsh(): void {
    const { ssh, mpi } = this.#settings;
    if (!ssh) return;
    const field = this.#field.at(Object.hasOwn(this.#field.value as Mapping, "ssh") ? "ssh" : "mpi");
    const path = ssh["ssh-key-file-path"].replace(/(?<=.)\/$/, "");
    if (ssh["ssh-private-key"]) {
      throw field.fault(
        `--ssh-private-key would be stored and shown with the job; leave it out, or mount a Secret at ${path}`,
      );
    }
    if (ssh["ssh-public-key"]) field.note("--ssh-public-key is ignored without --ssh-private-key, as in Volcano");
    const templates = this.tasks.map(templateText);
    if (templates.every((text) => HAS_KEYS.test(text))) return;
    if (!this.draft.isLocal) return this.draft.set("ssh", { path, port: ssh["ssh-port"] }, field);
    // Many manifests name the plugin and never log in, so it is refused only where there is a sign that they do.
    if (mpi || templates.some((text) => LOGS_IN.test(text))) {
      throw field.fault("its pods log in to each other, and on local they would share one host and your own ~/.ssh");
    }
    field.note("no SSH key is made on local");
  }
}
