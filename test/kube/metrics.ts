import type { ControlPlane } from "../harness/kube/index.ts";

/** The sum of the API server's own samples of a metric that have these labels. */
export async function metric(plane: ControlPlane, name: string, labels: Record<string, string>): Promise<number> {
  const text = await plane.client.requestText({ method: "GET", path: "/metrics" });
  const wanted = Object.entries(labels).map(([label, value]) => new RegExp(`[{,]${label}="${value}"`));
  return text
    .split("\n")
    .filter((line) => line.startsWith(`${name}{`) && wanted.every((label) => label.test(line)))
    .reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}
