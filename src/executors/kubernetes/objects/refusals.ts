import { KubeError } from "../../../kube/index.ts";
import type { ObjectRefusal } from "../../pods.ts";
import { isInvalid, isUndecided } from "../requests.ts";

/** Turns the API server's verdict into a refusal, and throws any other error again. */
export function refusalOf(error: unknown): ObjectRefusal {
  if (!(error instanceof KubeError) || isUndecided(error)) throw error;
  return { type: isInvalid(error) ? "invalid" : "refused", message: error.message };
}
