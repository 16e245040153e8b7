import { once } from "node:events";
import { posix } from "node:path";
import { PassThrough } from "node:stream";
import { fromTar, toTar } from "../../../files/tar.ts";
import { MusterError } from "../../../model/errors.ts";
import { type FileEntries, type FileEntry, renamed } from "../../../model/files.ts";
import { quote } from "../../../model/wording.ts";
import type { ExecOptions, TaskFiles } from "../../contract.ts";
import type { PodView } from "../cache/pod-view.ts";
import { execInPod } from "../exec.ts";
import type { ClusterSession } from "../session.ts";
import { MarkedOutput } from "./marked-output.ts";
import { SIDECAR, SIGNS, shell } from "./sidecar.ts";
import { holdsOutputs } from "./sidecars.ts";

const MISSING = 44;
const CUT_SHORT = "the copy from its pod was cut short";
const LONGEST_COMPLAINT = 500;
/** GNU tar fails with these for a folder that is in use, though it has copied all that there was. */
const HARMLESS = /(changed as we read it|removed before we read it|socket ignored)$/;

/** A tar that an earlier server left must not go on writing. */
const RECEIVE = `[ -e ${SIGNS.ready} ] && exit 0
[ -s ${SIGNS.receiver} ] && read -r earlier <${SIGNS.receiver} && kill -9 $earlier 2>/dev/null
echo $$ >${SIGNS.receiver}
umask 0 && exec tar xof -`;
/** In the spare image the files are another user's than the task's. */
const OPEN_TO_ALL = "chmod -R a+rwX . 2>/dev/null; ";
/**
 * When a command exits, Kubernetes may drop the output that a slow reader has yet to take, and still report success. So
 * this prints a mark after the archive, and stays until its input is closed.
 */
const READ = `(if [ -d "$1" ]; then cd "$1" && exec tar cf - .
elif [ -e "$1" ]; then cd "\${1%/*}/" && exec tar chf - "./\${1##*/}"
else exit ${MISSING}; fi)
code=$?; printf %s "$2"; read -r rest; exit $code`;
const WRITE = 'mkdir -p "$1" && cd "$1" && exec tar xof -';

interface Outcome {
  readonly exitCode: number;
  readonly complaint: string;
}

/** Moves files into and out of pods, with tar. */
export class PodFiles implements TaskFiles {
  constructor(
    private readonly session: ClusterSession,
    private readonly podOf: (id: string) => PodView | undefined,
  ) {}

  async provide(taskId: string, entries: FileEntries): Promise<void> {
    const pod = this.podOf(taskId);
    if (pod?.sidecar?.state !== "awaitsFiles" || pod.isTerminating) return;
    await this.#send(pod, SIDECAR, shell(RECEIVE), entries);
    const command = shell(`${pod.sidecar.hasSpareImage ? OPEN_TO_ALL : ""}: >${SIGNS.ready}`);
    check(await this.#run(pod, { command, container: SIDECAR }));
  }

  async *read(taskId: string, path: string): AsyncGenerator<FileEntry> {
    const { pod, container } = this.#wayInto(taskId);
    const archive = new PassThrough();
    const left = new AbortController();
    const { signal } = left;
    const marked = new MarkedOutput();
    const take = async (data: Uint8Array): Promise<void> => {
      if (!archive.write(marked.withoutMark(data))) await once(archive, "drain", { signal });
    };
    const command = shell(READ, asOperand(path), marked.mark);
    const running = this.#run(pod, { command, container, signal, input: marked.nothingUntilMark() }, take);
    running.catch(() => undefined).finally(() => archive.end());
    let hasBegun = false;
    try {
      // The archive of a single file has only that, under its own name.
      yield* renamed(fromTar(archive), (name) => {
        const isFirst = !hasBegun;
        hasBegun = true;
        return isFirst ? "" : name;
      });
      const { exitCode, complaint } = await running;
      if (exitCode > 128) throw new Error(CUT_SHORT);
      if (exitCode !== 0 && complaint !== "") yield { type: "unreadable", path: "", cause: complaint };
    } catch (error) {
      if (!archive.writableEnded) throw error;
      const { exitCode, complaint } = await running;
      if (exitCode === MISSING) throw new MusterError("NotFound", `there is no ${quote(path)}`);
      if (hasBegun || exitCode === 0 || exitCode > 128) throw new Error(CUT_SHORT);
      yield { type: "unreadable", path: "", cause: explained({ exitCode, complaint }) };
    } finally {
      left.abort();
    }
  }

  async write(taskId: string, folder: string, entries: FileEntries): Promise<void> {
    const { pod, container } = this.#wayInto(taskId);
    await this.#send(pod, container, shell(WRITE, asOperand(folder)), entries);
  }

  async release(taskId: string): Promise<void> {
    const pod = this.podOf(taskId);
    if (!pod || !holdsOutputs(pod)) return;
    check(await this.#run(pod, { command: shell(`: >${SIGNS.released}`), container: SIDECAR }));
  }

  /** The main container sees more than the sidecar, so it is used for as long as it can be. */
  #wayInto(taskId: string): { pod: PodView; container?: string } {
    const pod = this.podOf(taskId);
    const runs = (container = ""): boolean => pod?.progress.logs?.get(container) === "open";
    const isOutOfReach = !runs(pod?.containers[0]) || pod?.isTerminating || pod?.sidecar?.hasSpareImage;
    if (pod && isOutOfReach && runs(SIDECAR)) return { pod, container: SIDECAR };
    if (pod && runs(pod.containers[0])) return { pod };
    throw new MusterError("Conflict", pod ? "its pod has stopped" : "its pod is gone");
  }

  /** A tar whose input ends between two files may succeed, so a fault in the entries counts whatever it says. */
  async #send(pod: PodView, container: string | undefined, command: string[], entries: FileEntries): Promise<void> {
    let fault: unknown;
    async function* input(): AsyncGenerator<Uint8Array> {
      try {
        yield* toTar(entries);
      } catch (error) {
        fault = error;
      }
    }
    const outcome = await this.#run(pod, { command, container, input: input() });
    if (fault) throw fault;
    check(outcome);
  }

  async #run(
    pod: PodView,
    options: Pick<ExecOptions, "command"> & Partial<ExecOptions>,
    take?: (data: Uint8Array) => Promise<void>,
  ): Promise<Outcome> {
    let said = "";
    const output: ExecOptions["output"] = (stream, data) => {
      if (stream === "stdout") return take?.(data);
      if (said.length < 100 * LONGEST_COMPLAINT) said += Buffer.from(data).toString();
      return undefined;
    };
    const exitCode = await execInPod(this.session, pod, { input: [], signal: this.session.signal, ...options, output });
    const lines = said.split("\n").filter((line) => line !== "" && !HARMLESS.test(line));
    return { exitCode, complaint: lines.join("; ").slice(0, LONGEST_COMPLAINT) };
  }
}

function check(outcome: Outcome): void {
  if (outcome.exitCode !== 0) throw new MusterError("Conflict", explained(outcome));
}

function explained({ exitCode, complaint }: Outcome): string {
  if (exitCode === 127) return "its image has no sh or tar; a job with files or outputs needs neither";
  return complaint || `tar ended with code ${exitCode}`;
}

/** Writes a path so that it has a "/" before its last part and none after, and is never taken for an option. */
function asOperand(path: string): string {
  return `${posix.isAbsolute(path) ? "" : "./"}${path}`.replace(/(?<=.)\/+$/, "");
}
