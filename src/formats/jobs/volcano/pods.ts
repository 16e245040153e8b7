// Adds to a group's pods what Volcano's controller and plugins add at home, which is for all of a pod's containers.
import { MAIN_CONTAINER } from "../../../model/schemas/pod-template.ts";
import { unlessEmpty } from "../../foreign/metadata.ts";
import { listAt, type Mapping, mappingAt, textAt, valueAt } from "../../tree.ts";
import { type EnvVariables, EXPANDS } from "../pod-group.ts";
import type { GroupDraft } from "../terms.ts";
import { HOSTS_FOLDER } from "./hosts.ts";

export interface PodAdditions {
  /** These replace a container's own variables of the same names. */
  readonly variables: EnvVariables;
  /** Variables that Muster sets as a plugin would, and that a container's own must not replace. */
  readonly withheld?: readonly string[];
  /** The files of the hosts' folder, by name. */
  readonly hostFiles?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  /** A command for the container of that name. */
  readonly command?: { readonly container: string; readonly words: readonly string[] };
  readonly initContainer?: Mapping;
  /** Gives a command's word or a variable's value with the pods' names as they are here. */
  renamed(text: string): string;
}

export interface PodContext {
  /** The labels by which Volcano marks a pod with its job and task. */
  readonly marks: Readonly<Record<string, string>>;
  /** The name that the main container had. */
  readonly mainName: string | undefined;
  /** The job's volumes, which Muster itself mounts only in the main container. */
  readonly mounts: readonly Mapping[];
}

const TASK_INDEX = "volcano.sh/task-index";
const HOSTS_VOLUME = "volcano-hosts";
const annotation = (key: string): Mapping => ({ fieldPath: `metadata.annotations['${key}']` });

/** Muster gives its variables only to the main container, so the others read these two from the pod. */
const FROM_THE_POD = [
  { name: "MUSTER_JOB_ID", valueFrom: { fieldRef: { fieldPath: "metadata.labels['muster.dev/job']" } } },
  { name: "MUSTER_INDEX", valueFrom: { fieldRef: annotation(TASK_INDEX) } },
];

export function asProcesses({ command, env, ...group }: GroupDraft, { renamed }: PodAdditions): GroupDraft {
  const variables = Object.entries(env ?? {}).map(([name, value]) => [name, renamed(`${value}`)]);
  return {
    ...group,
    command: command?.map((word) => renamed(`${word}`)),
    env: unlessEmpty(Object.fromEntries(variables)),
  };
}

export function asPods(
  group: GroupDraft,
  additions: PodAdditions,
  { marks, mainName, mounts }: PodContext,
): GroupDraft {
  // A label cannot differ between a group's pods, but an annotation can.
  const text = JSON.stringify(group.podTemplate ?? {}).replaceAll(
    `labels['${TASK_INDEX}']`,
    `annotations['${TASK_INDEX}']`,
  );
  const template: unknown = JSON.parse(text);
  const files = Object.entries(additions.hostFiles ?? {}).map(([path, content], at) => ({
    path,
    content,
    key: `volcano.sh/hosts-${at}`,
  }));
  const hostsMount = files.length > 0 ? [{ name: HOSTS_VOLUME, mountPath: HOSTS_FOLDER }] : [];
  const items = files.map(({ path, key }) => ({ path, fieldRef: annotation(key) }));

  const containers = listAt(template, ["spec", "containers"]).map((each) => mappingAt(each, []));
  const { main, ...program } = mainOf(group, containers, additions, mainName);
  const further = (container: unknown, own: readonly Mapping[]): Mapping => {
    const changed = withAdditions(mappingAt(container, []), additions, textAt(container, ["name"]));
    const needed = FROM_THE_POD.filter(({ name }) => JSON.stringify(changed).includes(`$(${name})`));
    return mounting({ ...changed, env: unlessEmpty([...needed, ...listAt(changed, ["env"])]) }, own);
  };
  const inits = listAt(template, ["spec", "initContainers"]);
  const { initContainer } = additions;
  if (initContainer && !inits.some((each) => textAt(each, ["name"]) === initContainer.name)) inits.push(initContainer);
  const spec = {
    ...mappingAt(template, ["spec"]),
    containers: unlessEmpty([
      ...[mounting(main, hostsMount)].filter((each) => Object.values(each).filter(Boolean).length > 1),
      ...containers
        .filter(({ name }) => name !== MAIN_CONTAINER)
        .map((each) => further(each, [...hostsMount, ...mounts])),
    ]),
    initContainers: unlessEmpty(inits.map((each) => further(each, hostsMount))),
    volumes: unlessEmpty([
      ...listAt(template, ["spec", "volumes"]),
      ...hostsMount.map(({ name }) => ({ name, downwardAPI: { items } })),
    ]),
  };

  const written = JSON.stringify(spec);
  const read = Object.entries({ ...marks, [TASK_INDEX]: "$(MUSTER_INDEX)" }).filter(([key]) =>
    written.includes(`annotations['${key}']`),
  );
  const annotations = unlessEmpty({
    ...additions.annotations,
    ...mappingAt(template, ["metadata", "annotations"]),
    ...Object.fromEntries([...read, ...files.map(({ key, content }) => [key, content])]),
  });
  const metadata = { labels: { ...mappingAt(template, ["metadata", "labels"]), ...marks }, annotations };
  const podTemplate = { metadata, spec: written === "{}" ? undefined : spec } as GroupDraft["podTemplate"];
  return { ...group, ...program, podTemplate };
}

/** The main container is split between the group and its template, which has whatever the kubelet must expand. */
function mainOf(
  group: GroupDraft,
  containers: readonly Mapping[],
  additions: PodAdditions,
  writtenName: string | undefined,
): Pick<GroupDraft, "command" | "env"> & { main: Mapping } {
  const inTemplate = containers.find(({ name }) => name === MAIN_CONTAINER) ?? { name: MAIN_CONTAINER };
  const plain = Object.entries(group.env ?? {}).map(([name, value]) => ({ name, value }));
  const joined = { command: group.command, ...inTemplate, env: [...plain, ...listAt(inTemplate, ["env"])] };
  const whole = withAdditions(joined, additions, writtenName);
  const isPlain = (variable: unknown): boolean =>
    !valueAt(variable, ["valueFrom"]) && !EXPANDS.test(textAt(variable, ["value"]) ?? "");
  const variables = listAt(whole, ["env"]);
  const env = variables.filter(isPlain).map((each) => [textAt(each, ["name"]), textAt(each, ["value"]) ?? ""]);
  const words = listAt(whole, ["command"]).map(String);
  const isLiteral = words.length > 0 && !whole.args && !words.some((word) => EXPANDS.test(word));
  return {
    command: isLiteral ? words : undefined,
    env: unlessEmpty(Object.fromEntries(env)),
    main: {
      ...whole,
      command: isLiteral ? undefined : whole.command,
      env: unlessEmpty(variables.filter((each) => !isPlain(each))),
    },
  };
}

function withAdditions(container: Mapping, additions: PodAdditions, name: string | undefined): Mapping {
  const { variables, withheld = [], command, renamed } = additions;
  const rename = (value: unknown): unknown => (typeof value === "string" ? renamed(value) : value);
  const words = (key: string): unknown => {
    const written = container[key];
    return Array.isArray(written) ? written.map(rename) : written;
  };
  const replaced = new Set([...Object.keys(variables), ...withheld]);
  const own = listAt(container, ["env"])
    .filter((variable) => !replaced.has(textAt(variable, ["name"]) ?? ""))
    .map((variable) => ({ ...mappingAt(variable, []), value: rename(valueAt(variable, ["value"])) }));
  return {
    ...container,
    command: command && command.container === name ? command.words : words("command"),
    args: words("args"),
    env: [...Object.entries(variables).map(([name, value]) => ({ name, value })), ...own],
  };
}

function mounting(container: Mapping, mounts: readonly Mapping[]): Mapping {
  return mounts.length === 0
    ? container
    : { ...container, volumeMounts: [...listAt(container, ["volumeMounts"]), ...mounts] };
}
