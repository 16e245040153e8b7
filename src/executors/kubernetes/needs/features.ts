import type { Container, PodSpec } from "../../../kube/index.ts";

type Test = (spec: PodSpec, containers: readonly Container[]) => boolean;

/** The features that a node must list in `status.declaredFeatures`, and the pods that need each. */
const FEATURES: Readonly<Record<string, Test>> = {
  RestartAllContainersOnContainerExits: (_, containers) =>
    containers.some((each) => each.restartPolicyRules?.some(({ action }) => action === "RestartAllContainers")),
  UserNamespacesHostNetworkSupport: ({ hostNetwork, hostUsers }) => hostNetwork === true && hostUsers === false,
  VolumeBindMountOptions: (_, containers) =>
    containers.some((each) => each.volumeMounts?.some(({ bindMountOptions }) => bindMountOptions?.length)),
};

export function featuresOf(spec: PodSpec): string[] {
  const containers = spec.initContainers ? [...spec.initContainers, ...spec.containers] : spec.containers;
  return Object.keys(FEATURES).filter((name) => FEATURES[name]?.(spec, containers));
}
