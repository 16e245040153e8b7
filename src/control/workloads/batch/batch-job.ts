import { LiveJob } from "../../jobs/index.ts";
import { hasSucceeded } from "./completion.ts";

/** A job that runs wholly here, and so may say for itself when it ends and in what order its groups start. */
export class BatchJob extends LiveJob {
  override get isWindingDown(): boolean {
    return !this.spec.runAll && super.isWindingDown;
  }

  override unmade(at: number): number {
    return hasSucceeded(this) ? 0 : super.unmade(at);
  }

  /** A task that only waits for other groups has its place in the gang. */
  override isWhole(at: number): boolean {
    if (this.state !== "Running" || !this.group(at).dependsOn) return super.isWhole(at);
    const placed = this.tasksIn("Allocated", "Bound").filter(({ group }) => group === at);
    return placed.length + (this.record.completed[at] ?? 0) >= this.minimum(at);
  }
}
