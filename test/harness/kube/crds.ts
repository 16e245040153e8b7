import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { parse } from "yaml";
import { clusterKind, hasStatus, type Kind } from "../../../src/kube/index.ts";
import type { ControlPlane } from "./control-plane.ts";

export const DEFINITIONS = clusterKind(
  "apiextensions.k8s.io/v1",
  "CustomResourceDefinition",
  "customresourcedefinitions",
);

/** A CRD that keeps any field, and has a status subresource. Give one kind in each of its versions. */
export function looseCrd(kind: Kind, ...otherVersions: Kind[]) {
  const [group] = kind.apiVersion.split("/");
  return {
    metadata: { name: `${kind.plural}.${group}` },
    spec: {
      group,
      scope: kind.namespaced ? "Namespaced" : "Cluster",
      names: { kind: kind.kind, plural: kind.plural },
      versions: [kind, ...otherVersions].map(({ apiVersion }, at) => ({
        name: apiVersion.split("/")[1],
        served: true,
        storage: at === 0,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      })),
    },
  };
}

/** Another project's own CRD, if MUSTER_REAL_CRDS names a folder that has this file. */
export function realCrd(file: string) {
  const folder = process.env.MUSTER_REAL_CRDS;
  return folder && existsSync(join(folder, file)) ? parse(readFileSync(join(folder, file), "utf8")) : undefined;
}

/** Resolves once discovery lists the kind. */
export async function installCrd(plane: ControlPlane, crd): Promise<void> {
  await plane.client.create(DEFINITIONS, crd);
  while (!(await isDiscovered(plane, crd))) await setTimeout(20);
}

/** Resolves once the kind and its objects are gone. */
export async function removeCrd(plane: ControlPlane, crd): Promise<void> {
  const { metadata } = await plane.client.get(DEFINITIONS, { name: crd.metadata.name });
  await plane.client.delete(DEFINITIONS, metadata);
  while ((await plane.client.find(DEFINITIONS, metadata)) || (await isDiscovered(plane, crd))) await setTimeout(20);
}

async function isDiscovered({ client }: ControlPlane, { spec }): Promise<boolean> {
  const path = `/apis/${spec.group}/${spec.versions.find(({ served }) => served).name}`;
  try {
    const { resources } = await client.request<{ resources: { name: string }[] }>({ method: "GET", path });
    return resources.some(({ name }) => name === spec.names.plural);
  } catch (error) {
    if (hasStatus(error, 404)) return false;
    throw error;
  }
}
