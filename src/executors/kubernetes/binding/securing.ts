import { PODS, type Pod } from "../../../kube/index.ts";
import { list, quote } from "../../../model/wording.ts";
import { Semaphore } from "../../../runtime/semaphore.ts";
import type { Pending, PodGrant } from "../../pods.ts";
import type { ClusterCache } from "../cache/cluster-cache.ts";
import type { PodView } from "../cache/pod-view.ts";
import { inParallel, retryUntilDecided, WRITE_TIMEOUT_MS, waitUntil } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { type ClaimRef, ClaimWriter } from "./devices.ts";
import { releaseAbandoned } from "./release.ts";
import { type UnboundClaim, unboundClaimsOf } from "./volumes.ts";

/** How long a volume may take to be made, and a device to be readied. kube-scheduler waits as long. */
const READY_TIMEOUT_MS = 600_000;
/** So many pods are written for at once, so that none spends its deadline waiting behind the others. */
const WIDTH = 128;
const MOST_NAMED = 3;

export interface Member extends PodGrant {
  /** Returns the pod as it is now, or undefined once it is gone or is not to be bound any more. */
  view(): PodView | undefined;
}

/** Gives the pods of one step their volumes and then their devices: all of them, or else none may be bound. */
export class Securing {
  readonly #claims: ClaimWriter;
  readonly #turns = new Semaphore(WIDTH);

  constructor(
    private readonly session: ClusterSession,
    private readonly cache: ClusterCache,
  ) {
    this.#claims = new ClaimWriter(session, cache);
    releaseAbandoned(session, cache.holds, this.#claims.lock);
  }

  /** Returns undefined if the pods can be bound as they are. */
  secure(all: readonly Member[]): Pending<void> | undefined {
    const members = all.filter((member) => hasDevices(member) || this.#unboundOf(member).length > 0);
    if (members.length === 0) return undefined;
    const names = [...new Set(members.flatMap((member) => this.#unboundOf(member).map(({ ref }) => quote(ref.name))))];
    const shown =
      names.length > MOST_NAMED ? [...names.slice(0, MOST_NAMED), `${names.length - MOST_NAMED} more`] : names;
    const message = names.length > 0 ? `waiting for a volume for ${list(shown)}` : undefined;
    return { type: "pending", message, outcome: this.#secure(members, all) };
  }

  async #secure(members: readonly Member[], all: readonly Member[]): Promise<void> {
    const { holds } = this.cache;
    const uids = members.flatMap((member) => member.view()?.uid ?? []);
    const until = async (timeoutMs: number, isDone: () => boolean, what: () => string): Promise<void> => {
      // One member that has gone ends the wait of all.
      const holdsForAll = (): boolean => all.every(viewOf) && isDone();
      if (!(await waitUntil(this.session, Date.now() + timeoutMs, holdsForAll))) throw new Error(what());
    };
    // The claims of a template, and those of ephemeral volumes, are made only after their pod.
    const obstacle = (): string | undefined => members.map((member) => this.#obstacleOf(member)).find(Boolean);
    try {
      await until(
        WRITE_TIMEOUT_MS,
        () => obstacle() === undefined,
        () => obstacle() ?? "",
      );
      let unbound = members.flatMap((member) => this.#unboundOf(member));
      await this.#request(unbound);
      const areBound = (): boolean => {
        unbound = unbound.filter((claim) => !claim.isReady());
        return unbound.length === 0;
      };
      await until(
        READY_TIMEOUT_MS,
        areBound,
        () => `the claim ${quote(unbound[0]?.ref.name ?? "")} got no volume in time`,
      );

      const reserved: { ref: ClaimRef; uid: string }[] = [];
      await inParallel(members.filter(hasDevices), (member) =>
        this.#turns.run(async () => void reserved.push(...(await this.#reserve(member)))),
      );
      const areShown = (): boolean => reserved.every(({ ref, uid }) => this.#claims.isShown(ref, uid));
      await until(WRITE_TIMEOUT_MS, areShown, () => "its devices were allocated, but the cluster does not show that");
      const areReady = (): boolean => reserved.every(({ ref }) => this.#claims.areReady(ref));
      await until(READY_TIMEOUT_MS, areReady, () => "its devices did not become ready in time");
    } catch (error) {
      for (const uid of uids) holds.setBinding(uid, false);
      throw error;
    }
  }

  /** Pods that share a claim ask in turn, so that they do not give it a volume each. */
  async #request(claims: readonly UnboundClaim[]): Promise<void> {
    const { lock } = this.#claims;
    await inParallel(claims, (claim) =>
      lock.run(`volume ${claim.ref.namespace}/${claim.ref.name}`, () => this.#turns.run(() => claim.request())),
    );
  }

  async #reserve(member: Member): Promise<{ ref: ClaimRef; uid: string }[]> {
    const view = viewOf(member);
    const { uid } = view;
    this.cache.holds.setBinding(uid, true);
    const refs = await this.#claims.reserve(view.assessment.basis?.pod ?? (await this.#fetch(view)), member);
    return refs.map((ref) => ({ ref, uid }));
  }

  /** The spec of a pod that names no claim is not kept. */
  #fetch(view: PodView): Promise<Pod> {
    const { session } = this;
    return retryUntilDecided(session, Date.now() + WRITE_TIMEOUT_MS, (options) =>
      session.client.get(PODS, view, options),
    );
  }

  #unboundOf(member: Member): UnboundClaim[] {
    const pod = member.view()?.assessment.basis?.pod;
    return pod ? unboundClaimsOf(this.session, this.cache, pod, member) : [];
  }

  #obstacleOf(member: Member): string | undefined {
    const view = viewOf(member);
    // A pod that has only just been made is not in the cache, which keeps the others' assessments current.
    view.assessment = this.cache.assessor.refresh(view.assessment);
    return view.assessment.obstacle?.message;
  }
}

function hasDevices(member: Member): boolean {
  return member.devices.some(({ claim }) => claim !== undefined) || (member.view()?.hasClaims ?? false);
}

function viewOf(member: Member): PodView {
  const view = member.view();
  if (!view || view.isTerminating) throw new Error("one of its pods was deleted before it was bound");
  return view;
}
