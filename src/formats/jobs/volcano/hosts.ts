// The names by which a Volcano Job's pods reach each other: JOB-TASK-INDEX.JOB at home, and TASK-INDEX.JOB_ID here.
import type { ManifestField } from "../../foreign/field.ts";
import { textAt } from "../../tree.ts";
import { podsIn, type VolcanoTask } from "./tasks.ts";

export const HOSTS_FOLDER = "/etc/volcano";
/** Every group is told of every host, and Linux limits a variable's length. */
const MOST_HOST_NAMES = 4096;
/** An index as a number, or as a shell, the kubelet or a format would fill it in. */
const INDEX = String.raw`\d+|\$\w+|\$\{\w+\}|\$\(\w+\)|%d|\{\w*\}`;

export class Hosts {
  /** Whether the job is small enough for each pod to have a list of all. */
  readonly canBeListed: boolean;
  readonly #isOneHost: boolean;
  readonly #renamings: [RegExp, (index: string, domain: string) => string][] = [];

  /** `rayHead` is the task that the ray plugin gives a service. */
  constructor(
    metadata: ManifestField,
    readonly tasks: readonly VolcanoTask[],
    isLocal: boolean,
    rayHead: string | undefined,
  ) {
    this.canBeListed = tasks.length * podsIn(tasks) <= MOST_HOST_NAMES;
    this.#isOneHost = isLocal || podsIn(tasks) === 1;
    const [job, namespace = "default"] = ["name", "namespace"].map((key) => escaped(textAt(metadata.value, [key])));
    if (job === undefined) return;
    const cluster = String.raw`(?:\.[\w-]+\.svc(?:\.cluster\.local)?|\.${namespace})?`;
    // A name in a path, or one that goes on as something else, is not a host's.
    const whole = (name: string): RegExp => new RegExp(String.raw`(?<![\w.-]|(?<!/)/)${name}(?![\w-])`, "g");
    for (const task of tasks) {
      const pod = whole(String.raw`${job}-${escaped(task.name)}-(${INDEX})(\.${job}${cluster}|(?!\.\w))`);
      const short = (index: string): string => `${task.group}-${index}`;
      this.#renamings.push([pod, (index, domain) => (domain ? this.#host(task, index) : short(index))]);
      const own = escaped(textAt(task.field.value, ["template", "spec", "hostname"]));
      const aliases = [own && String.raw`${own}\.${job}`, task.name === rayHead && `${job}-head-svc`];
      for (const alias of aliases) if (alias) this.#renamings.push([whole(alias + cluster), () => this.#host(task, 0)]);
    }
  }

  /** The hosts of the task of that name, which has none if the job lacks it. */
  of(name: string): string[] {
    const task = this.tasks.find((each) => each.name === name);
    return task ? Array.from({ length: task.replicas }, (_, index) => this.#host(task, index)) : [];
  }

  first(name: string): string | undefined {
    const task = this.tasks.find((each) => each.name === name);
    return task?.replicas ? this.#host(task, 0) : undefined;
  }

  /** Replaces the names that the pods would have had at home, where a command or a variable spells one out. */
  renamed(text: string): string {
    return this.#renamings.reduce(
      (result, [pattern, name]) => result.replace(pattern, (_, index, domain) => name(index, domain)),
      text,
    );
  }

  /** The variables of the svc plugin. It also makes a file of each. */
  variables(): Record<string, string> {
    const entries = this.tasks.flatMap((task) => {
      const prefix = `VC_${fileNameOf(task).toUpperCase()}`;
      const hosts = this.canBeListed ? [[`${prefix}_HOSTS`, this.of(task.name).join()]] : [];
      return [...hosts, [`${prefix}_NUM`, `${task.replicas}`]];
    });
    return Object.fromEntries(entries);
  }

  files(): Record<string, string> {
    const tasks = this.canBeListed ? this.tasks : [];
    return Object.fromEntries(tasks.map((task) => [`${fileNameOf(task)}.host`, this.of(task.name).join("\n")]));
  }

  #host({ group }: VolcanoTask, index: number | string): string {
    return this.#isOneHost ? "localhost" : `${group}-${index}.$(MUSTER_JOB_ID)`;
  }
}

function escaped(text: string | undefined): string | undefined {
  return text?.replace(/\W/g, "\\$&");
}

function fileNameOf({ name }: VolcanoTask): string {
  return name.replaceAll("-", "_");
}
