// A site whose control plane runs Kubernetes' own controllers for resource claims and volumes.
import { beforeAll, expect, onTestFinished } from "vitest";
import * as kube from "../../src/kube/index.ts";
import { DEVICE_FEATURES } from "../harness/kube/devices.ts";
import { sharedPlane, site } from "./site.ts";

const CONTROLLERS = [
  "resourceclaim-controller",
  "persistentvolume-binder-controller",
  "ephemeral-volume-controller",
  "garbage-collector-controller",
  "job-controller",
];

export function kindOf({ kind }: { kind: string }): kube.Kind {
  return Object.values(kube).find((each) => each?.kind === kind && each.plural);
}

export function hardwarePlane() {
  const plane = sharedPlane(DEVICE_FEATURES);
  beforeAll(() => plane().startControllers(CONTROLLERS.join()));

  const start = async (...cpus: number[]) => {
    const { client } = plane();
    const base = await site(plane(), ...cpus);
    const { namespace } = base;
    const claims = () => client.list(kube.RESOURCE_CLAIMS, { namespace });
    const devicesIn = ({ status }) =>
      status?.allocation?.devices.results.map(({ pool, device }) => `${pool}/${device}`) ?? [];
    const made = new Set([kube.namespacedKind("batch/v1", "Job", "jobs"), kube.RESOURCE_CLAIMS]);
    onTestFinished(async () => {
      await base.muster.kill();
      for (const kind of made) {
        for (const { metadata } of await client.list(kind)) {
          await client.delete(kind, metadata);
          await client.patch(kind, metadata, { metadata: { finalizers: null } }).catch(String);
        }
      }
    });
    return Object.assign(base, {
      claims,
      devicesIn,
      /** Makes objects, in the site's namespace if they have one, which go when the test ends. */
      async add(...objects) {
        for (const object of objects) {
          const kind = kindOf(object);
          made.add(kind);
          await client.create(kind, {
            ...object,
            metadata: { ...object.metadata, ...(kind.namespaced && { namespace }) },
          });
        }
      },
      /** The devices of the claims that are reserved for a pod, each as POOL/DEVICE. */
      async devicesOf(pod: string) {
        return (await claims())
          .filter(({ status }) => status?.reservedFor?.some(({ name }) => name === pod))
          .flatMap(devicesIn);
      },
      allocated: async () => (await claims()).flatMap(devicesIn).sort(),
      isTold: (pod: string, words: string) =>
        expect.poll(() => base.condition(pod)).toMatchObject({ message: expect.stringContaining(words) }),
      async forecast(group: object) {
        const spec = { groups: [{ image: "none", ...group }] };
        return (await (await base.muster.client()).forecast([{ metadata: { name: "dry" }, spec }]))[0].clusters.find(
          ({ cluster }) => cluster === "east",
        );
      },
    });
  };
  return { plane, start };
}
