import type { KubeStatus } from "./objects/meta.ts";

/** Why a request got no answer from the API server. */
export type LocalReason =
  | "BadCredentials" // The kubeconfig, a file that it names or its exec plugin is at fault.
  | "BadRequest" // The request could not be put into words, and was not sent.
  | "BadResponse" // What answered does not speak the Kubernetes API.
  | "Unreachable"
  | "DeadlineExceeded"
  | "Cancelled";

/**
 * Any failure to get what was asked of a cluster. The message is fit to show, and holds no credential.
 * After a status of 0 or of 500 and above, a write may have happened all the same.
 */
export class KubeError extends Error {
  override readonly name = "KubeError";

  constructor(
    /** The HTTP status, or 0 if there is none. */
    readonly status: number,
    /** The server's reason, such as NotFound, AlreadyExists or Forbidden; with status 0, a `LocalReason`. */
    readonly reason: string,
    message: string,
    readonly details: NonNullable<KubeStatus["details"]> = {},
  ) {
    super(message);
  }

  hasCause(reason: string): boolean {
    return this.details.causes?.some((cause) => cause.reason === reason) ?? false;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is KubeError {
  return error instanceof KubeError && statuses.includes(error.status);
}

export function localError(reason: LocalReason, message: string): KubeError {
  return new KubeError(0, reason, message);
}

export function errorFromStatus(status: KubeStatus, code = status.code ?? 500): KubeError {
  // All that the server says of a bad credential is "Unauthorized".
  const message =
    code === 401
      ? "the API server rejected the credentials (401 Unauthorized); they are wrong or have expired"
      : status.message || `the API server answered with HTTP ${code}`;
  return new KubeError(code, status.reason || "Unknown", message, status.details ?? {});
}

export function errorFromResponse(code: number, body: string): KubeError {
  try {
    const status = JSON.parse(body);
    if (status.kind === "Status") return errorFromStatus(status, code);
  } catch {
    // A load balancer in front of the server answers in HTML or plain text.
  }
  const text = excerpt(body);
  return errorFromStatus({ message: text && `the API server answered with HTTP ${code}: ${text}` }, code);
}

/** Makes text from another program short, and safe to print on one line. */
export function excerpt(text: string): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return line.length > 300 ? `${line.slice(0, 300)}…` : line;
}

export function messageOf(error: unknown): string {
  // A host with several addresses fails with an AggregateError that has no message.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}
