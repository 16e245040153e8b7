// The forms in which a Kubernetes container has its command, variables and resources. Each stands for one of Muster's own.
import { z } from "zod";
import type { Path } from "../errors.ts";
import { isGpu } from "../gpus.ts";
import { LIMITS } from "../limits.ts";
import { isBytes, parseQuantity } from "../quantity.ts";
import { list, quote } from "../wording.ts";
import { type Checker, crossCheck, mappingsIn } from "./cross-check.ts";
import * as field from "./fields.ts";
import { MAIN_CONTAINER, type PodTemplate } from "./pod-template.ts";

const secretKey = z.string().min(1).max(253);

export const variables = z.record(
  field.variableName,
  z.union([field.argument, z.strictObject({ secret: field.objectName, key: secretKey })]),
);

const ONLY_IN_PODS = `is only for pods; give this variable to the container "${MAIN_CONTAINER}" of a podTemplate`;
const onlyInPods = z
  .unknown()
  .refine(() => false, ONLY_IN_PODS)
  .optional();

const listedVariable = z.strictObject({
  name: field.variableName.refine((name) => name !== "__proto__", "cannot be a variable's name"),
  value: field.argument.optional(),
  valueFrom: z
    .strictObject({
      secretKeyRef: z
        .strictObject({
          name: field.objectName,
          key: secretKey,
          optional: z
            .boolean()
            .refine((isOptional) => !isOptional, ONLY_IN_PODS)
            .optional(),
        })
        .optional(),
      configMapKeyRef: onlyInPods,
      fieldRef: onlyInPods,
      resourceFieldRef: onlyInPods,
    })
    .optional(),
});

type Listed = z.output<typeof listedVariable>;
type Variables = z.output<typeof variables>;
type Amounts = Record<string, string>;

type Quantities = Record<string, string | number>;
type Nested<Inner> = { requests?: Inner; limits?: Inner };

/** The types are spelt out, since the inferred one has an index signature that its own fields do not fit. */
const resources = z
  .object({ requests: field.taskResources.optional(), limits: field.taskResources.optional() })
  .catchall(field.quantity) as z.ZodType<Amounts & Nested<Amounts>, Quantities | Nested<Quantities>>;

export const containerFields = {
  command: z.array(field.argument).optional().describe("The program and its arguments. No shell reads it"),
  args: z.array(field.argument).optional().describe("Added to command, or with none to the image's"),
  env: z
    .union([variables, z.array(listedVariable)])
    .optional()
    .describe("A mapping, or a list of {name, value} as in a container"),
  resources: resources
    .optional()
    .describe(
      "Of each task, by name or under requests and limits. Memory is also a limit; cpu is not, and defaults to 1",
    ),
};

type Container = z.output<z.ZodObject<typeof containerFields>> & { podTemplate?: PodTemplate };

export const checkContainer = crossCheck<Container>((container, checker) => {
  const { command, args, env, resources, podTemplate } = container;
  const { refuse, isSound } = checker;
  if (Array.isArray(env)) checkListed(env, checker);
  if (Array.isArray(env) || args !== undefined) checkReferences(container, checker);
  if (Object(resources) === resources && !Array.isArray(resources)) checkResources(resources ?? {}, checker);
  if (args === undefined || !isSound("args") || !isSound("podTemplate") || command?.length) return;
  if (podTemplate?.spec?.containers?.some((each) => each.name === MAIN_CONTAINER && each.args)) {
    refuse(["args"], `are given in the podTemplate's container "${MAIN_CONTAINER}" too`);
  }
});

/** Rewrites a container in Muster's own forms. The container must have passed `checkContainer`. */
export function inOwnForms<Written extends Container>({ command, args, env, resources, ...rest }: Written) {
  const words = command?.length ? [...command, ...(args ?? [])] : undefined;
  const named = Array.isArray(env) ? byName(env) : env;
  return {
    ...rest,
    ...(words && { command: words }),
    ...(named && { env: named }),
    resources: { cpu: "1", ...flattened(resources ?? {}) } as Amounts,
    ...(!words && args?.length ? { podTemplate: withArgs(rest.podTemplate, args) } : {}),
  };
}

function ownValue({ value = "", valueFrom }: Listed): Variables[string] {
  const { name: secret, key } = valueFrom?.secretKeyRef ?? {};
  return secret === undefined || key === undefined ? value : { secret, key };
}

function byName(listed: readonly Listed[]): Variables | undefined {
  return listed.length > 0 ? Object.fromEntries(listed.map((each) => [each.name, ownValue(each)])) : undefined;
}

function checkListed(listed: readonly Listed[], { refuse, isSound, hasSlipFor }: Checker): void {
  const firsts = new Map<string, { at: number; value: string }>();
  for (const [each, at] of mappingsIn(listed)) {
    if (!isSound("env", at)) continue;
    const path = ["env", at, "valueFrom"];
    if (each.valueFrom && each.value) refuse(path, 'cannot be given beside a "value"');
    if (each.valueFrom && !each.valueFrom.secretKeyRef && !hasSlipFor(path, ["secretKeyRef"])) {
      refuse(path, 'needs a "secretKeyRef"');
    }
    const value = JSON.stringify(ownValue(each));
    const first = firsts.get(each.name) ?? { at, value };
    firsts.set(each.name, first);
    if (first.value !== value)
      refuse(["env", at], `${quote(each.name)} has another value in env[${first.at}]; keep one`);
  }
}

const REFERENCE = /\$\(([\w.-]+)\)/g;
const SET_BY_MUSTER = /^(MUSTER_\w+|(LOCAL_|NODE_)?RANK|WORLD_SIZE|MASTER_(ADDR|PORT)|PORT)$/;

/** The kubelet would put a variable's value in place of `$(NAME)`, and Muster passes all text on as it is. */
function checkReferences({ command, args, env }: Container, { refuse }: Checker): void {
  const listed = Array.isArray(env) ? mappingsIn(env) : [];
  const names = new Set(Array.isArray(env) ? listed.map(([{ name }]) => name) : Object.keys(Object(env)));
  const check = (text: unknown, path: Path): void => {
    const name = [...String(text).matchAll(REFERENCE)]
      .map(([, name = ""]) => name)
      .find((name) => names.has(name) || SET_BY_MUSTER.test(name));
    if (name === undefined) return;
    refuse(path, `$(${name}) is not expanded; write its value, or use "$${name}" in a command that a shell reads`);
  };
  for (const [{ value }, at] of listed) if (typeof value === "string") check(value, ["env", at, "value"]);
  // With no command the arguments go to the pod, where they are expanded.
  if (!Array.isArray(command) || command.length === 0) return;
  for (const [key, words] of Object.entries({ command, args })) {
    for (const [at, word] of Array.isArray(words) ? words.entries() : []) {
      if (typeof word === "string") check(word, [key, at]);
    }
  }
}

/** A limit with no request is the request too. A task's memory is also its limit, so for sizes the limit is the one to keep. */
function flattened({ requests = {}, limits = {}, ...own }: z.output<typeof resources>): Amounts {
  const sizes = Object.entries(limits).filter(([name]) => isBytes(name));
  return { ...limits, ...requests, ...Object.fromEntries(sizes), ...field.inOwnNames(own) };
}

function checkResources(written: z.output<typeof resources>, { refuse, isSound }: Checker): void {
  const { requests: _, limits: __, ...own } = written;
  const part = (key: "requests" | "limits"): Amounts => (isSound("resources", key) && written[key]) || {};
  const [requests, limits] = [part("requests"), part("limits")];
  const typed = Object.fromEntries(Object.entries(own).filter(([name]) => isSound("resources", name)));
  for (const { path, message } of field.faultsOfTaskResources(typed)) refuse(["resources", ...path], message);
  for (const name of Object.keys(typed)) {
    const isGivenTwice = [requests, limits].some((each) => Object.hasOwn(each, field.ownResourceName(name)));
    if (isGivenTwice) refuse(["resources", name], "is under requests or limits too; give it in one way");
  }
  const ways = [typed, requests, limits].map((each) => Object.keys(each).map(field.ownResourceName));
  const names = new Set(ways.flat());
  // Each list has been checked by itself.
  if (ways.every(({ length }) => length < names.size) || ways.filter((each) => each.some(isGpu)).length > 1) {
    const gpus = [...names].filter(isGpu);
    if (gpus.length > 1) refuse(["resources"], `GPUs are asked for as ${list(gpus)}; keep one`);
    if (names.size > LIMITS.resources) refuse(["resources"], `at most ${LIMITS.resources} resources are allowed`);
  }
  for (const [name, request] of Object.entries(requests)) {
    const limit = Object.hasOwn(limits, name) ? limits[name] : undefined;
    if (limit === undefined) continue;
    const excess = parseQuantity(name, request) - parseQuantity(name, limit);
    if (excess > 0n) refuse(["resources", "requests", name], `${request} is more than its limit, ${limit}`);
    else if (excess < 0n && name !== "cpu" && !isBytes(name)) {
      const why = isGpu(name) ? "a task has the GPUs that it asks for" : "a task has just what it asks for";
      refuse(["resources", "requests", name], `${request} is not its limit, ${limit}; ${why}, so give one number`);
    }
  }
}

function withArgs(template: PodTemplate = {}, args: string[]): PodTemplate {
  const { containers = [] } = template.spec ?? {};
  const main = containers.find(({ name }) => name === MAIN_CONTAINER);
  const others = containers.filter((each) => each !== main);
  return { ...template, spec: { ...template.spec, containers: [{ name: MAIN_CONTAINER, ...main, args }, ...others] } };
}
