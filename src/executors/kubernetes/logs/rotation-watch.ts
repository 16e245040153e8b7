import { sleep, systemClock } from "../../../runtime/clock.ts";
import type { CopyPosition } from "./cursor.ts";
import { DISORDER_US, nowUs, SILENCE_MS, SMALLEST_ROTATED_BYTES } from "./rotation.ts";
import type { Splice } from "./splice.ts";

const EVERY_MS = 500;
/** A stream in a rush is behind if its latest line is older than this. */
const BEHIND_US = 1_000_000;
/**
 * A stream is stranded once it has brought nothing while the kubelet has answered this many looks. It could also be
 * held up in the middle of its file, so it gets longer unless its latest line is from just before the next file.
 */
const STILL_LOOKS = { atEnd: 4, elsewhere: 20 };

interface Watch {
  readonly signal: AbortSignal;
  readonly onGrowth: () => void;
}

/** Looks for later files while a stream is behind, and when it first falls still. Resolves true if it is stranded. */
export async function watchForRotation(
  splice: Splice,
  position: CopyPosition,
  { signal, onGrowth }: Watch,
): Promise<boolean> {
  const { crossings } = splice;
  if (!crossings) return false;
  const { later } = crossings;
  const look = async (): Promise<boolean> => {
    const answer = await later.look();
    if (!splice.isBusy && !signal.aborted) crossings.followLine(0);
    return answer === "seen";
  };
  let stillLooks = 0;
  const noteStillLook = (): void => {
    stillLooks++;
    if (!crossings.isLineInDoubt(Infinity)) splice.end.flush();
    onGrowth();
    if (later.waiting.length > 0) return;
    crossings.hearsOfRotations = true;
    position.isLate = false;
  };
  let { batches } = splice;
  for (;;) {
    await sleep(systemClock, EVERY_MS, signal);
    if (signal.aborted) return false;
    const hasFlowed = splice.batches > batches;
    batches = splice.batches;
    const [next] = later.waiting;
    const isAtEnd = next && next.firstUs - position.cursor.atUs < DISORDER_US;
    if (hasFlowed || splice.isBusy) {
      stillLooks = 0;
      const isBehind = position.isLate || (splice.isRushing && nowUs() - position.cursor.atUs > BEHIND_US);
      if (hasFlowed && isBehind) await look();
    } else if (next && stillLooks >= STILL_LOOKS[isAtEnd ? "atEnd" : "elsewhere"]) {
      return true;
    } else if (next || splice.end.isHolding || position.isLate || !crossings.hearsOfRotations) {
      if (splice.end.size >= SMALLEST_ROTATED_BYTES && !(await look())) {
        await sleep(systemClock, SILENCE_MS, signal);
      } else if (splice.batches === batches && !signal.aborted) {
        noteStillLook();
      }
    }
  }
}
