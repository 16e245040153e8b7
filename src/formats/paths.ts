import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

/** What a path that is written in a file stands for. No shell has read it, so `~/` is still there. */
export function pathFrom(file: string, written: string): string {
  return written.startsWith("~/") ? join(homedir(), written.slice(2)) : resolve(dirname(file), written);
}

/** Makes a Kubernetes cluster's kubeconfig path absolute, since the server knows nothing of the manifest's file. */
export function withAbsolutePaths<Manifest extends object>(manifest: Manifest, file: string): Manifest {
  const { spec } = Object(manifest);
  const written = spec?.executor === "kubernetes" ? spec.options?.kubeconfig : undefined;
  if (typeof written !== "string" || written === "") return manifest;
  return { ...manifest, spec: { ...spec, options: { ...spec.options, kubeconfig: pathFrom(file, written) } } };
}

/** The same for the folder and the files of parameters that a job names. */
export function withAbsoluteJobPaths<Manifest extends object>(manifest: Manifest, file: string): Manifest {
  const { spec } = Object(manifest);
  const named = ["files", "eachLine", "eachRow"].filter((key) => typeof spec?.[key] === "string" && spec[key] !== "");
  if (named.length === 0) return manifest;
  return {
    ...manifest,
    spec: { ...spec, ...Object.fromEntries(named.map((key) => [key, pathFrom(file, spec[key])])) },
  };
}
