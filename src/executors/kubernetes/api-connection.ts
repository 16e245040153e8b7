import type { KubeClient } from "../../kube/index.ts";
import type { Logger } from "../../runtime/logger.ts";
import type { Observation } from "../contract.ts";
import type { PodObservation } from "../pods.ts";
import type { KubernetesOptions } from "./options.ts";

export type Reporter = (observation: Observation | PodObservation) => void;

/** A client of one API server, and the way to report what that server shows. */
export interface ApiConnection {
  readonly client: KubeClient;
  readonly options: KubernetesOptions;
  readonly log: Logger;
  readonly report: Reporter;
  /** Aborts when the executor is closed or has lost sight of the cluster. Nothing is bound after that. */
  readonly signal: AbortSignal;
}
