import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseAllDocuments } from "yaml";
import type { ControlPlane } from "./control-plane.ts";
import { HELM } from "./tools.ts";

export const CHART = fileURLToPath(new URL("../../../deploy/helm/muster", import.meta.url));

const accounts = new WeakMap<ControlPlane, Promise<{ token: string }>>();

/** With no control plane it has no cluster at all, whatever the user's own kubeconfig says. */
export function helm(args: string[], values?: object, plane?: ControlPlane): Promise<string> {
  const env = {
    PATH: process.env.PATH,
    HOME: plane?.folder ?? "/nowhere",
    KUBECONFIG: plane?.kubeconfig ?? "/dev/null",
  };
  return new Promise((resolve, reject) => {
    const all = values ? [...args, "--values", "-"] : args;
    const child = execFile(HELM, all, { env, maxBuffer: 1 << 26 }, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    );
    child.stdin.on("error", () => {}).end(JSON.stringify(values ?? {}));
  });
}

export function objectsIn(text: string) {
  return parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
}

/** A kubeconfig's user for the service account that the chart makes, with the chart's roles and no other. */
export function chartAccount(plane: ControlPlane): Promise<{ token: string }> {
  if (!accounts.has(plane)) accounts.set(plane, makeAccount(plane));
  return accounts.get(plane);
}

async function makeAccount(plane: ControlPlane) {
  const [release, namespace] = ["chart-muster", "kube-public"];
  const values = { crds: false, trustedProxies: ["10.0.0.0/8"], schedulerNames: ["muster", "volcano", "yunikorn"] };
  const text = await helm(["template", release, CHART, "-n", namespace, "--show-only", "templates/rbac.yaml"], values);
  await plane.kubectl("create", "-f", plane.write("chart-rbac.yaml", text));
  const post = async (path: string, spec: object) =>
    (await plane.client.request({ method: "POST", path, body: { spec } })).status;
  // The authorizer learns of each role a moment after it is stored.
  const user = `system:serviceaccount:${namespace}:${release}`;
  for (const { rules, metadata } of objectsIn(text).filter(({ rules }) => rules)) {
    const [{ apiGroups, resources, verbs }] = rules;
    const resourceAttributes = {
      group: apiGroups[0],
      resource: resources[0],
      verb: verbs[0],
      namespace: metadata.namespace,
    };
    while (!(await post("/apis/authorization.k8s.io/v1/subjectaccessreviews", { user, resourceAttributes })).allowed);
  }
  const { token } = await post(`/api/v1/namespaces/${namespace}/serviceaccounts/${release}/token`, {});
  return { token };
}
