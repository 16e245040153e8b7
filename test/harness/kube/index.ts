// Real Kubernetes for tests and benchmarks. Tests also import ./suites.ts, which skips them where it cannot run.
export { BUSYBOX_IMAGE } from "./busybox-image.ts";
export { ControlPlane, type ControlPlaneOptions, type KubeconfigParts, type Rule } from "./control-plane.ts";
export { DEFINITIONS, installCrd, looseCrd, realCrd, removeCrd } from "./crds.ts";
export type { Daemon } from "./daemon.ts";
export { createFakeNode, FakeKubelet, type FakeNodeOptions } from "./fake-kubelet.ts";
export { FaultProxy } from "./fault-proxy.ts";
export { LogTap } from "./log-tap.ts";
export { podDraft } from "./pod-draft.ts";
export { RealNode } from "./real-node.ts";
export { KUBE_BIN, whyNoControlPlane, whyNoRealNode } from "./tools.ts";
