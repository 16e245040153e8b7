// Retries for writes that may fail halfway, or be refused for a while or for good.
import { type Draft, hasStatus, type Kind, KubeError, type KubeObject } from "../../kube/index.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { sleep, systemClock } from "../../runtime/clock.ts";
import type { ClusterSession } from "./session.ts";

/** How long a write is tried for. The task keeps its allocation meanwhile. */
export const WRITE_TIMEOUT_MS = 30_000;
const RETRY = { firstMs: 50, longestMs: 2_000 };

/** Webhooks and policies answer with any status that they like, and may change their minds. */
const FROM_ADMISSION = /admission webhook .* denied|AdmissionPolicy .* denied|failed calling webhook/;

/** Whether the API server gave no verdict, so that the write may or may not have happened. */
export function isUndecided(error: unknown): boolean {
  if (!(error instanceof KubeError) || FROM_ADMISSION.test(error.message)) return false;
  return error.status === 0 ? error.reason !== "BadRequest" : error.status === 429 || error.status >= 500;
}

/** Whether a write that reads its object first is worth another try: there was no verdict, or the object had changed. */
export function isUndecidedOrStale(error: unknown): boolean {
  return isUndecided(error) || hasStatus(error, 409);
}

/** Whether the error says that the object can never be made as it is. */
export function isInvalid(error: unknown): error is KubeError {
  if (!(error instanceof KubeError) || FROM_ADMISSION.test(error.message)) return false;
  return [400, 413, 422].includes(error.status) || error.message.includes("violates PodSecurity");
}

/** Repeats a request until it gets a verdict, or the deadline passes. */
export async function retryUntilDecided<T>(
  { signal }: ClusterSession,
  deadlineMs: number,
  request: (options: { timeoutMs: number }) => Promise<T>,
  mayPass: (error: unknown) => boolean = isUndecided,
): Promise<T> {
  for (let failures = 1; ; failures++) {
    signal.throwIfAborted();
    try {
      return await request({ timeoutMs: Math.max(deadlineMs - Date.now(), RETRY.longestMs) });
    } catch (error) {
      const delayMs = backoffMs(RETRY, failures);
      if (!mayPass(error) || Date.now() + delayMs > deadlineMs) throw error;
      await sleep(systemClock, delayMs, signal);
    }
  }
}

/** Makes an object, or finds that an earlier try has. Returns undefined if the name belongs to something else. */
export function createOrFind<T extends KubeObject>(
  session: ClusterSession,
  kind: Kind<T>,
  draft: Draft<T> & { metadata: { name: string } },
  isOurs: (found: T) => boolean,
  deadlineMs: number,
): Promise<T | undefined> {
  const { client } = session;
  const attempt = async (options: { timeoutMs: number }): Promise<T | undefined> => {
    try {
      return await client.create(kind, draft, { ...options, strict: true });
    } catch (error) {
      // A quota is checked before the name, so a full one hides that the object exists.
      if (!hasStatus(error, 403, 409)) throw error;
      const found = await client.find(kind, draft.metadata, options);
      if (found && isOurs(found)) return found;
      if (found && error.reason === "AlreadyExists") return undefined;
      throw error;
    }
  };
  // Creations that are charged to one quota at once can conflict.
  const isConflict = (error: unknown): boolean => hasStatus(error, 409) && !FROM_ADMISSION.test(error.message);
  return retryUntilDecided(session, deadlineMs, attempt, (error) => isUndecided(error) || isConflict(error));
}

/**
 * Works on a few items at a time, so that none spends its deadline waiting. After a failure it starts no more, and
 * throws once the others have ended.
 */
export async function inParallel<T>(
  items: readonly T[],
  work: (item: T) => Promise<unknown>,
  width = 32,
): Promise<void> {
  const pending = items.values();
  const errors: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (const item of pending) {
      await work(item).catch((error) => errors.push(error));
      if (errors.length > 0) return;
    }
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, worker));
  if (errors.length > 0) throw errors[0];
}

/** Polls for a condition that a watch should soon make true. Returns false if the deadline came first. */
export async function waitUntil(
  { signal }: ClusterSession,
  deadlineMs: number,
  holds: () => boolean,
): Promise<boolean> {
  for (let looks = 1; !holds(); looks++) {
    if (Date.now() >= deadlineMs) return false;
    await sleep(systemClock, backoffMs({ firstMs: 5, longestMs: 250 }, looks), signal);
    signal.throwIfAborted();
  }
  return true;
}
