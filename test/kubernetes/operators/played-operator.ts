import { hasStatus, PODS } from "../../../src/kube/index.ts";
import { sleep, systemClock } from "../../../src/runtime/clock.ts";
import { kindOf, under } from "./site.ts";

export const PYTORCH = kindOf("PyTorchJob");

/** Does for a namespace's PyTorchJobs, all of whose pods are workers, what Kubeflow's training operator does. */
export class PlayedOperator {
  /** The names of the objects for which it has yet to make any pod. */
  readonly stalled = new Set<string>();
  readonly #stopping = new AbortController();
  readonly #running: Promise<void>;

  constructor(
    private readonly client,
    private readonly namespace: string,
  ) {
    this.#running = this.#run();
  }

  async stop() {
    this.#stopping.abort();
    await this.#running;
  }

  async #run() {
    const { client, namespace } = this;
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      // Pods are read first, so a pod that Muster deleted after a suspension is never taken for a failure.
      const pods = await client.list(PODS, { namespace });
      for (const job of await client.list(PYTORCH, { namespace })) {
        const own = pods.filter(({ metadata }) => metadata.ownerReferences?.[0].uid === job.metadata.uid);
        await this.#reconcile(job, own).catch((error) => {
          if (!hasStatus(error, 404, 409, 422)) throw error;
        });
      }
      await sleep(systemClock, 100, signal);
    }
  }

  async #reconcile(job, pods) {
    const { metadata, spec, status } = job;
    if (status?.conditions || metadata.deletionTimestamp || this.stalled.has(metadata.name)) return;
    const { replicas, template } = spec.pytorchReplicaSpecs.Worker;
    const names = Array.from({ length: spec.runPolicy?.suspend ? 0 : replicas }, (_, at) => `${metadata.name}-${at}`);
    const [wanted, unwanted] = [true, false].map((is) =>
      pods.filter((pod) => names.includes(pod.metadata.name) === is),
    );
    for (const pod of unwanted) if (!pod.metadata.deletionTimestamp) await this.client.delete(PODS, pod.metadata);
    const labels = { ...template.metadata?.labels, "training.kubeflow.org/replica-type": "worker" };
    for (const name of names.filter((each) => !wanted.some((pod) => pod.metadata.name === each))) {
      await this.client.create(PODS, {
        ...template,
        metadata: under(job, { name, namespace: this.namespace, labels }),
      });
    }
    if (names.length > 0 && wanted.filter((pod) => pod.status.phase === "Succeeded").length === names.length) {
      const conditions = [{ type: "Succeeded", status: "True" }];
      await this.client.patch(PYTORCH, metadata, { status: { conditions } }, { subresource: "status" });
    }
  }
}
