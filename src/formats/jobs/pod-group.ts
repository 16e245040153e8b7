// Converts a pod template to a group that Muster runs on Kubernetes.
import { MAIN_CONTAINER } from "../../model/schemas/pod-template.ts";
import { amountsIn, GPU_RESOURCE } from "../foreign/amounts.ts";
import type { ManifestField } from "../foreign/field.ts";
import { unlessEmpty } from "../foreign/metadata.ts";
import { type Mapping, mappingAt, withValue } from "../tree.ts";
import { asResources, containersOf, requestsOf } from "./requests.ts";
import type { GroupDraft } from "./terms.ts";

/** Variables, in order. As in Kubernetes, a value may name an earlier one as `$(NAME)`, and Muster's own too. */
export type EnvVariables = Readonly<Record<string, string>>;

/** Text that the kubelet would change. */
export const EXPANDS = /\$[$(]/;
/** These gates only keep a pod from starting before its turn in another scheduler's queue. */
const QUEUE_GATE = /^(kueue\.x-k8s\.io|scheduling\.volcano\.sh)\//;

export function mainContainerOf(podSpec: ManifestField): ManifestField {
  const containers = containersOf(podSpec);
  return containers.find((container) => container.at("name").value === MAIN_CONTAINER) ?? containers[0];
}

export function wordsIn(list: ManifestField): string[] {
  return list.items().map((word) => word.text() ?? "");
}

/** `metadata` is the template's own, if it has any. The caller reads `restartPolicy` and the grace period. */
export function podGroup(podSpec: ManifestField, metadata: ManifestField): GroupDraft {
  podSpec.at("schedulerName").take();
  checkUnkept(podSpec);
  const nodeSelector = unlessEmpty(podSpec.at("nodeSelector").strings());
  podSpec.at("nodeSelector").take();

  const container = mainContainerOf(podSpec);
  const others = containersOf(podSpec).filter(({ value }) => value !== container.value);
  if (others.length > 0)
    podSpec.at("containers").note(`the task ends with ${container.at("name").value}, and the others are then stopped`);
  const image = container.at("image").requiredText();
  const { env, templateEnv } = variablesOf(container);
  const { resources, templateResources } = resourcesOf(container);
  const group = { image, command: literalCommand(container), env, resources, nodeSelector };
  container.at("name").take();
  const main = unlessEmpty({ ...container.rest(), env: templateEnv, resources: templateResources });
  const containers = [...(main ? [{ name: MAIN_CONTAINER, ...main }] : []), ...others.map(({ value }) => value)];
  podSpec.at("containers").take();
  const spec = unlessEmpty({ ...podSpec.rest(), containers: unlessEmpty(containers) });
  return { ...group, podTemplate: unlessEmpty({ metadata: marksOf(metadata), spec }) as GroupDraft["podTemplate"] };
}

/** Refuses what Muster cannot keep and the pod would run wrongly without, unless the caller has dealt with it. */
function checkUnkept(podSpec: ManifestField): void {
  const refusals = {
    nodeName: "would pass the queue by; choose the node with a nodeSelector",
    subdomain: "cannot be kept, since a task's host is GROUP-INDEX.JOB_ID",
    schedulingGroup: "its PodGroup would not be read; submit it as a Pod, with the rest of its gang",
  };
  for (const [key, why] of Object.entries(refusals)) {
    if (!podSpec.at(key).isRead) podSpec.at(key).forbid(why);
    podSpec.at(key).take();
  }
  for (const gate of podSpec.at("schedulingGates").items()) {
    if (!QUEUE_GATE.test(gate.at("name").text() ?? ""))
      throw gate.fault('nothing could lift it; hold the job with "muster suspend"');
  }
  podSpec.at("schedulingGates").take();
  podSpec.at("hostname").warn("is ignored: a task's host is GROUP-INDEX.JOB_ID");
  podSpec.at("priorityClass").warn('is not a field of a pod, and is ignored; did you mean "priorityClassName"?');
}

/** A command that the kubelet must expand, or that adds to the image's, stays in the template. */
function literalCommand(container: ManifestField): string[] | undefined {
  const parts = [container.at("command"), container.at("args")];
  const words = parts.flatMap(wordsIn);
  if (!parts[0]?.isSet || words.some((word) => EXPANDS.test(word))) return undefined;
  for (const part of parts) part.take();
  return words;
}

/** Plain values go to the group, where they win over what Muster sets for a gang. */
function variablesOf(container: ManifestField): { env?: EnvVariables; templateEnv?: unknown[] } {
  const plain = new Map<string, string>();
  const others = new Map<string, unknown>();
  const add = (name: string, value: string): void => {
    if (EXPANDS.test(value)) others.set(name, { name, value });
    else plain.set(name, value);
  };
  for (const entry of container.at("env").items()) {
    const name = entry.at("name").requiredText();
    plain.delete(name);
    others.delete(name);
    const owner = entry.at("valueFrom", "resourceFieldRef", "containerName");
    if (!entry.at("valueFrom").isSet) add(name, entry.at("value").text() ?? "");
    else if (owner.value !== container.at("name").value) others.set(name, entry.value);
    else others.set(name, withValue(entry.value, owner.path.slice(entry.path.length), undefined));
  }
  container.at("env").take();
  return { env: unlessEmpty(Object.fromEntries(plain)), templateEnv: unlessEmpty([...others.values()]) };
}

/** A group limits all but cpu and storage to its request, so what the pod limits otherwise stays in the template. */
function resourcesOf(container: ManifestField): { resources: Record<string, string>; templateResources?: Mapping } {
  const requests = requestsOf(container);
  const limits = amountsIn(container.at("resources", "limits"));
  let kept = mappingAt(container.at("resources").take(), []);
  for (const [name, amount] of requests) {
    const isRequestOnly = name === "cpu" || name === "ephemeral-storage";
    if (name === "memory" && limits.get(name) !== amount) {
      requests.delete(name);
      continue;
    }
    for (const part of isRequestOnly ? ["requests"] : ["requests", "limits"]) {
      kept = withValue(kept, [part, name === "gpu" ? GPU_RESOURCE : name], undefined);
    }
  }
  const parts = Object.entries(kept).filter(([, part]) => Object.keys(Object(part)).length > 0);
  return { resources: asResources(requests), templateResources: unlessEmpty(Object.fromEntries(parts)) };
}

function marksOf(metadata: ManifestField): Mapping | undefined {
  metadata.at("name").take();
  const foreign = (part: string): Mapping | undefined => {
    const marks = metadata
      .at(part)
      .fields()
      .filter(({ key }) => !key.startsWith("muster.dev/"));
    return unlessEmpty(Object.fromEntries(marks.map((mark) => [mark.key, mark.text() ?? ""])));
  };
  return unlessEmpty({ labels: foreign("labels"), annotations: foreign("annotations") });
}
