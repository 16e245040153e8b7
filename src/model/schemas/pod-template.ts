import { z } from "zod";
import type { Path } from "../errors.ts";
import * as field from "./fields.ts";

/** The powers that a pod may request only if an admin submits it, or its queue's `allow` lists them. */
export const POD_POWERS = [
  "privileged",
  "capabilities",
  "hostNamespaces",
  "hostPath",
  "serviceAccountName",
  "priorityClassName",
  "ownPodSpecs",
] as const;
export type PodPower = (typeof POD_POWERS)[number];

/** The container that runs the group's command. A template's container of this name is merged into it. */
export const MAIN_CONTAINER = "main";

/** The name by which a task's pod knows the claim that Muster makes for its GPUs. */
export const OWN_CLAIM = "muster-gpu";

/** Muster places the pod, names it and retries it, so it alone sets these fields. */
const RESERVED = ["nodeName", "schedulerName", "schedulingGates", "restartPolicy", "hostname", "subdomain"];

const ownKeys = z.record(
  field.qualifiedName.refine((key) => !key.startsWith("muster.dev/"), "is set by Muster"),
  field.text(256 * 1024),
);
const named = z.array(z.looseObject({ name: z.string() })).optional();

/** The outline of a pod template. The cluster checks the rest, strictly, when the pod is made. */
export const podTemplate = z.strictObject({
  metadata: z.strictObject({ labels: ownKeys.optional(), annotations: ownKeys.optional() }).optional(),
  spec: z
    .looseObject({ containers: named, initContainers: named, volumes: named, resourceClaims: named })
    .superRefine((spec, context) => {
      for (const key of RESERVED) {
        if (key in spec) context.addIssue({ code: "custom", path: [key], message: "is set by Muster" });
      }
      const at = spec.resourceClaims?.findIndex(({ name }) => name === OWN_CLAIM) ?? -1;
      if (at >= 0)
        context.addIssue({
          code: "custom",
          path: ["resourceClaims", at, "name"],
          message: "is Muster's own; choose another",
        });
    })
    .optional(),
});

export type PodTemplate = z.output<typeof podTemplate>;

/** Each power that a template requests, and where. */
export function powersIn({ spec = {} }: PodTemplate): { power: PodPower; path: Path }[] {
  const containers = (["containers", "initContainers"] as const).flatMap((key) =>
    (spec[key] ?? []).map((container, at) => ({ container, path: [key, at] })),
  );
  const places: [PodPower, Path][] = [
    ...["hostNetwork", "hostPID", "hostIPC"].map((key): [PodPower, Path] => ["hostNamespaces", [key]]),
    ["serviceAccountName", ["serviceAccountName"]],
    ["serviceAccountName", ["serviceAccount"]],
    ["priorityClassName", ["priorityClassName"]],
    ["privileged", ["securityContext", "windowsOptions", "hostProcess"]],
    ...(spec.volumes ?? []).map((_, at): [PodPower, Path] => ["hostPath", ["volumes", at, "hostPath"]]),
    ...containers.flatMap(({ path }): [PodPower, Path][] => [
      ["privileged", [...path, "securityContext", "privileged"]],
      ["privileged", [...path, "securityContext", "windowsOptions", "hostProcess"]],
      ["capabilities", [...path, "securityContext", "capabilities", "add", 0]],
    ]),
  ];
  return places
    .filter(([, path]) => path.reduce<unknown>((value, step) => Object(value)[step], spec))
    .map(([power, path]) => ({ power, path: ["spec", ...path] }));
}
