import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const isRoot = process.getuid?.() === 0;
// Keep in step with scripts/install-kube.sh.
const cache = isRoot ? "/var/cache" : process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
const tools = process.env.MUSTER_KUBE_TOOLS || join(cache, "muster-kube");

/** Holds kubectl, kube-scheduler and the rest. */
export const KUBE_BIN = join(tools, "conda/bin");
export const HELM = join(tools, "helm/bin/helm");
export const DEBIAN_ROOT = join(tools, "debian");
export const SSH_ROOT = join(tools, "ssh");

/** The first of the 65,536 user and group ids that a real node runs as. */
export const NODE_UID = 100_000;
export const AS_NODE_USER = ["--reuid", `${NODE_UID}`, "--regid", `${NODE_UID}`, "--clear-groups"];

/** Why tests cannot use a program, or undefined if they can. */
export function whyNoProgram(name: string): string | undefined {
  return spawnSync("/bin/sh", ["-c", 'command -v "$0"', name]).status === 0 ? undefined : `${name} is not on PATH`;
}

/** Why this machine cannot run a control plane, or undefined if it can. */
export function whyNoControlPlane(): string | undefined {
  if (["conda", "helm"].every((part) => existsSync(join(tools, `${part}.installed`)))) return whyNoProgram("openssl");
  return `Kubernetes is not installed in ${tools}; run scripts/install-kube.sh`;
}

/** Why this machine cannot run a real kubelet, or undefined if it can. */
export function whyNoRealNode(): string | undefined {
  if (process.platform !== "linux" || !isRoot) return "a real kubelet needs root on Linux";
  if (!["debian", "ssh"].every((part) => existsSync(join(tools, `${part}.installed`)))) {
    return `containerd or OpenSSH is not installed in ${tools}; run scripts/install-kube.sh`;
  }
  const probe = ["unshare", "--user", "--map-root-user", "--net", join(DEBIAN_ROOT, "bin/busybox"), "true"];
  const { status, stderr, error } = spawnSync("setpriv", [...AS_NODE_USER, ...probe], { cwd: "/", encoding: "utf8" });
  if (status === 0) return whyNoControlPlane();
  return `an unprivileged user cannot run ${tools} in namespaces of its own: ${error?.message ?? stderr.trim()}`;
}
