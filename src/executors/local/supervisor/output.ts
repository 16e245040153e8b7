import type { HeldOutput } from "../../logs/held-output.ts";
import { logStem } from "../../logs/layout.ts";
import { LogWriter } from "../../logs/writer.ts";
import type { Launch } from "../protocol.ts";
import type { PipeSink } from "./pipes.ts";

/** Takes what one task prints. */
export class TaskOutput implements PipeSink {
  /** Absent until the task has printed something. */
  log: LogWriter | undefined;

  constructor(
    private readonly launch: Launch,
    private readonly held: HeldOutput,
    private readonly listener: { printed(taskId: string): void },
  ) {}

  write(data: Uint8Array): void {
    const { launch: task, held } = this;
    this.log ??= new LogWriter(logStem(".", task), task.maxLogBytes, { held, task });
    this.log.write(data);
    this.listener.printed(task.id);
  }

  holdsBack(resume: () => void): boolean {
    return this.held.holdsBack(this.launch, resume);
  }
}
