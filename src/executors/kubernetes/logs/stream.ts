import { hasStatus, type KubeClient, type PodLogOptions } from "../../../kube/index.ts";
import type { PodView } from "../cache/pod-view.ts";

/** A line of a container's log, or a part of one. */
export interface Piece {
  /** When the line was written, in microseconds by its node's clock. Only a line's first part has a time. */
  readonly atUs?: number;
  readonly data: Buffer;
}

/** The node has removed the container, or its log. */
class LogGone extends Error {}

/** The kubelet answers 400 for a container that it has no record of. */
export function isGone(error: unknown): boolean {
  return error instanceof LogGone || hasStatus(error, 400, 404);
}

/** The start of the kubelet's latest file. */
export interface Sample {
  bytes: number;
  lines: number;
  firstLine?: Buffer;
  firstUs?: number;
  secondUs?: number;
  lastUs?: number;
  /** Why not even a line could be had. */
  failure?: unknown;
}

const NEWLINE = 0x0a;
const TIMESTAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) /;
const LONGEST_TIMESTAMP = 36;
const LONGEST_COMPLAINT = 512;

// The kubelet has sent its status by the time that it meets a fault, so its complaint comes as the end of the log.
const GONE =
  /^(unable to retrieve container logs for \w+:\/\/|failed to (try resolving symlinks in path|open log file) "\/)/;
/** The kubelet sends this after all of the log, if the container was removed while its log was followed. */
const CONTAINER_REMOVED = /rpc error: code = NotFound desc = [^\n]*container "[0-9a-f]{64}"[^\n]*$/;
const CANNOT_FOLLOW = /failed to create fsnotify watcher: [^\n]*$/;

/** A container's log as the kubelet has it, which is from the start of its latest file. */
export async function* streamLog(
  client: KubeClient,
  pod: PodView,
  options: PodLogOptions,
): AsyncGenerator<Piece[], void> {
  const lines = new Lines();
  for await (const chunk of client.logs(pod, { ...options, timestamps: true })) yield lines.split(chunk);
  const complaint = lines.rest;
  if (complaint === "" || CONTAINER_REMOVED.test(complaint)) return;
  if (GONE.test(complaint)) throw new LogGone(`node ${pod.node} no longer has the log`);
  throw new Error(`node ${pod.node} answered: ${complaint}`);
}

/** Reads the start of the kubelet's latest file, and returns as much of it as could be had. */
export async function sampleLog(client: KubeClient, pod: PodView, options: PodLogOptions): Promise<Sample> {
  const sample: Sample = { bytes: 0, lines: 0 };
  try {
    for await (const pieces of streamLog(client, pod, options)) {
      for (const { atUs, data } of pieces) {
        sample.bytes += data.length;
        if (atUs !== undefined) sample.lines++;
        if (sample.lines === 1) sample.firstLine = Buffer.concat([sample.firstLine ?? Buffer.alloc(0), data]);
        if (sample.lines === 2) sample.secondUs ??= atUs;
        sample.firstUs ??= atUs;
        sample.lastUs = atUs ?? sample.lastUs;
      }
    }
  } catch (error) {
    // The limit may cut a timestamp in two, which reads as a complaint.
    if (sample.firstUs === undefined) sample.failure = error;
  }
  return sample;
}

class Lines {
  /** The start of a line whose timestamp has not all come, or a complaint. */
  #rest: Buffer = Buffer.alloc(0);
  #isMidLine = false;
  #second = { text: "", atUs: 0 };

  get rest(): string {
    return this.#rest.toString();
  }

  split(chunk: Buffer): Piece[] {
    const bytes = this.#rest.length > 0 ? Buffer.concat([this.#rest, chunk]) : chunk;
    const length = bytes.length - complaintLength(bytes);
    const pieces: Piece[] = [];
    let start = 0;
    while (start < length) {
      const newline = bytes.indexOf(NEWLINE, start);
      const end = newline < 0 ? length : newline + 1;
      const stamp = this.#isMidLine ? null : TIMESTAMP.exec(bytes.toString("latin1", start, start + LONGEST_TIMESTAMP));
      if (!stamp && !this.#isMidLine && newline < 0 && end - start < LONGEST_COMPLAINT) break;
      pieces.push({
        atUs: stamp ? this.#timeOf(stamp) : undefined,
        data: bytes.subarray(start + (stamp?.[0].length ?? 0), end),
      });
      this.#isMidLine = newline < 0;
      start = end;
    }
    this.#rest = bytes.subarray(start);
    return pieces;
  }

  #timeOf([, second, fraction = "", zone]: RegExpExecArray): number {
    const text = `${second}${zone}`;
    if (text !== this.#second.text) this.#second = { text, atUs: Date.parse(text) * 1000 };
    return this.#second.atUs + Number(fraction.slice(0, 6).padEnd(6, "0"));
  }
}

/**
 * Returns the length of a kubelet's complaint at the end of the bytes. It may follow a line that the task did not
 * finish.
 */
function complaintLength(bytes: Buffer): number {
  if (bytes.at(-1) === NEWLINE) return 0;
  const tail = bytes.toString("latin1", Math.max(bytes.length - LONGEST_COMPLAINT, 0));
  return (CONTAINER_REMOVED.exec(tail) ?? CANNOT_FOLLOW.exec(tail))?.[0].length ?? 0;
}
