// Nothing says whether a file is a log's first. The kubelet serves none until about a second after the container has
// started, and the server may come much later. So a gap is marked before the first file that is read if the container
// could have filled another before it.
import { EVENTS, type KubeClient } from "../../../kube/index.ts";
import type { PodView } from "../cache/pod-view.ts";
import { ROTATION_US } from "./rotation.ts";
import type { Piece, Sample } from "./stream.ts";

const SAMPLE_BYTES = 1024 * 1024;
/** The bytes that a runtime adds to each line in the file. */
const LINE_PREFIX_BYTES = 40;
const BUSY_BYTES = 32 * 1024;
/**
 * The size of an unseen file that counts as possibly lost. After a long absence even a small file counts. After a
 * moment's, only one of nearly the default size, 10Mi, does.
 */
const FEARED_BYTES = { afterLong: 64 * 1024, afterMoment: 4 * 1024 * 1024 };

export interface FirstContact {
  readonly client: KubeClient;
  readonly pod: PodView;
  readonly container: string;
  /** The log is known to have had no line until this time, which is 0 if the log has never been read. */
  readonly emptyUntilUs: number;
  readonly openedUs: number;
  readonly signal: AbortSignal;
  sample(limitBytes: number): Promise<Sample>;
}

export async function mayLackStart(contact: FirstContact, firstBatch: readonly Piece[]): Promise<boolean> {
  const { startedAtMs } = contact.pod.progress;
  const firstUs = firstBatch[0]?.atUs;
  if (firstUs === undefined || startedAtMs === undefined) return false;
  const seenFromUs = Math.min(firstUs, contact.openedUs);
  const unseenUs = seenFromUs - Math.max(startedAtMs * 1000, contact.emptyUntilUs);
  const isBusy = firstBatch.reduce((sum, { data }) => sum + LINE_PREFIX_BYTES + data.length, 0) >= BUSY_BYTES;
  if (unseenUs < ROTATION_US && !isBusy) return false;

  const { bytes, lines, lastUs = firstUs } = await contact.sample(SAMPLE_BYTES);
  const spanUs = lastUs - firstUs;
  if (unseenUs >= ROTATION_US) return (bytes / Math.max(spanUs, 1e6)) * unseenUs >= FEARED_BYTES.afterLong;
  const fillsInUs = (FEARED_BYTES.afterMoment * Math.max(spanUs, 1e5)) / (bytes + lines * LINE_PREFIX_BYTES);
  return unseenUs >= fillsInUs && seenFromUs - ((await exactStartUs(contact)) ?? startedAtMs * 1000 + 5e5) >= fillsInUs;
}

/** A pod's status has whole seconds, but the name of an Event ends in its time, as hexadecimal nanoseconds. */
async function exactStartUs({ client, pod, container, signal }: FirstContact): Promise<number | undefined> {
  const fieldSelector = `involvedObject.uid=${pod.uid},involvedObject.fieldPath=spec.containers{${container}},reason=Started`;
  const [event] = await client
    .list(EVENTS, { namespace: pod.namespace, fieldSelector, signal, timeoutMs: 1000 })
    .catch(() => []);
  const [, digits] = /\.([0-9a-f]{16})$/.exec(event?.metadata.name ?? "") ?? [];
  return digits === undefined ? undefined : Number.parseInt(digits, 16) / 1000;
}
