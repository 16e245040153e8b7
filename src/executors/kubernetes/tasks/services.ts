import { type ObjectMeta, SERVICES, type Service } from "../../../kube/index.ts";
import type { GroupSpec, Rendezvous, TaskLaunch } from "../../contract.ts";
import { namesFor } from "../marks.ts";
import { createOrFind } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { namespaceOf } from "./pod-draft.ts";

/** This is PyTorch's own default. Each pod has an address to itself, so gangs need no ports of their own. */
const PORT = 29500;
const HOST_PREFIX = "{task}.";

/** The headless services that give a gang's pods their names. */
export class GangServices {
  /** The service names that turned out to belong to something else, by job. */
  readonly #taken = new Map<string, Set<string>>();

  constructor(private readonly session: ClusterSession) {}

  rendezvous({ jobId, jobSize, mayGrow, ssh }: GroupSpec): Rendezvous {
    // The service owns the job's SSH key, so a job that has one needs a service even for a single task.
    if (jobSize === 1 && !mayGrow && !ssh) return { host: "localhost", port: PORT };
    const name = [...namesFor(jobId)].find((each) => !this.#taken.get(jobId)?.has(each)) ?? jobId;
    return { host: `${HOST_PREFIX}${name}`, port: PORT };
  }

  /** Makes the service that a task's variables name, if they name one. */
  async ensure(task: TaskLaunch, deadlineMs: number): Promise<ObjectMeta | undefined> {
    const { session } = this;
    const { jobId, rendezvous, member } = task;
    if (member || !rendezvous?.host.startsWith(HOST_PREFIX)) return undefined;
    const name = rendezvous.host.slice(HOST_PREFIX.length);
    const labels = session.marks.labels(jobId);
    const draft = {
      metadata: { name, namespace: namespaceOf(session, task), labels },
      // Ranks look for each other before any of them is ready.
      spec: { clusterIP: "None", selector: labels, publishNotReadyAddresses: true },
    };
    const isOurs = (found: Service): boolean => session.marks.jobOf(found.metadata) === jobId;
    const service = await createOrFind(session, SERVICES, draft, isOurs, deadlineMs);
    if (service) return service.metadata;
    // The name is in the tasks' variables already, so the gang must be placed anew.
    this.#taken.set(jobId, new Set(this.#taken.get(jobId)).add(name));
    throw new Error(`the service ${name} belongs to something else, so the job will use another name`);
  }

  forget(jobId: string): void {
    this.#taken.delete(jobId);
  }
}
