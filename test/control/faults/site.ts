import { DeclaredObjects } from "./declared-objects.ts";
import { ObjectApi } from "./object-api.ts";
import { Operator } from "./operator.ts";
import type { Scene } from "./scene.ts";
import { ShakyCluster } from "./shaky-cluster.ts";

/** A cluster, with its operator and its declared objects. */
export interface Site {
  readonly cluster: ShakyCluster;
  readonly operator: Operator;
  readonly declared: DeclaredObjects;
}

export function makeSite(scene: Scene, name: string, cpusByNode: Record<string, number>): Site {
  const cluster = new ShakyCluster(scene, name, new Map(Object.entries(cpusByNode)));
  const [operator, declared] = [new Operator(scene, cluster), new DeclaredObjects(scene)];
  cluster.extensions.push(new ObjectApi(scene, operator), declared);
  return { cluster, operator, declared };
}
