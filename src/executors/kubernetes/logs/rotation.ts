// How a kubelet serves a log that it rotates, from `ReadLogs` in k8s.io/cri-client:
//
// - A request starts in the latest file, and no request can reach an earlier one.
// - A stream that follows reads its file to the end. At each rotation that it then hears of, it starts at the top of
//   the latest file, so one that is two rotations behind skips a file and later repeats one.
// - It hears of rotations only from when it first reaches the end of its file. One that was behind from its start until
//   after a rotation is stranded at the end of the old file, and at the rotation after that it skips a file.
// - It ends with its file once the container has ended, even if there is a later file.
// - A rotation can cut a line in two. The second part has a timestamp only at the start of a stream.
//
// Nothing but the lines' timestamps shows any of this. A stream can also move to the new file just before the runtime's
// last write to the old one, and nothing at all shows that.

/** A kubelet rotates a log at most every 3 s, so a file that is skipped leaves a pause of more than this. */
export const ROTATION_US = 2_500_000;
/** Lines are never out of order by this much. Output and errors are by a little, and so are two files where they meet. */
export const DISORDER_US = 100_000;
/** No kubelet is set to rotate a log that is smaller than this. */
export const SMALLEST_ROTATED_BYTES = 4096;
/** How long a kubelet may take to answer, or to send more of a log that is complete. */
export const SILENCE_MS = 10_000;

export function nowUs(): number {
  return Date.now() * 1000;
}
