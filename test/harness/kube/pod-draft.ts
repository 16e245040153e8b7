import type { Container, Draft, ObjectMeta, Pod, PodSpec } from "../../../src/kube/index.ts";
import { BUSYBOX_IMAGE } from "./busybox-image.ts";

/** A pod of one busybox container, called main, that is never restarted. */
export function podDraft(
  metadata: Partial<ObjectMeta>,
  spec: Partial<PodSpec> = {},
  container: Partial<Container> = {},
): Draft<Pod> {
  return {
    metadata: { namespace: "default", ...metadata },
    spec: { restartPolicy: "Never", containers: [{ name: "main", image: BUSYBOX_IMAGE, ...container }], ...spec },
  };
}
