import { type Command, InvalidArgumentError, Option } from "commander";
import { examples, integer, levelsOption, nonEmpty, outputOption } from "../options.ts";
import type { SimulateOptions } from "../simulation.ts";

const MOST_FILL = 10;

export function addSimulate(program: Command): void {
  program
    .command("simulate")
    .summary("Replay a workload log through the scheduler")
    .description("Replay a workload log through the real scheduler, on simulated time. It needs no server.")
    .argument("<file>", 'an SWF log, an Alibaba pod list, or the output of "sacct --parsable2" or "get jobs -o json"')
    .option("--nodes <file>", 'an Alibaba node list, or the output of "get nodes -o json"', nonEmpty)
    .addOption(levelsOption())
    .option("--queues <file>", "Queue manifests", nonEmpty)
    .addOption(new Option("--order <order>", "the order of every queue").choices(["fifo", "responsive"]))
    .addOption(
      new Option("--backfill <policy>", "Muster's own, or a textbook policy to compare with").choices([
        "none",
        "easy",
        "default",
      ]),
    )
    .option("--estimates <count>", "the most jobs to sample for the error of start estimates (default: 10000)", sampled)
    .addOption(
      new Option("--fill <ratio>", "measure packing: offer jobs that never end, up to this much of the GPUs")
        .argParser(ratio)
        .conflicts(["queues", "order", "backfill", "estimates"]),
    )
    .option("--seed <number>", "with --fill: which shuffle of the jobs (default: 1)", integer)
    .option("--report <file>", "write an HTML page with plots", nonEmpty)
    .addOption(outputOption())
    .addHelpText(
      "after",
      examples(
        "muster simulate KTH-SP2.swf.gz --order responsive --report kth.html",
        "muster simulate history.json --nodes nodes.json --queues queues.yaml",
        "muster simulate pods.csv --nodes nodes.csv --fill 1.3 --seed 7",
      ),
    )
    .action(async (file: string, options: SimulateOptions) =>
      (await import("../simulation.ts")).runSimulation(file, options),
    );
}

function sampled(text: string): number {
  if (integer(text) >= 0) return Number(text);
  throw new InvalidArgumentError("Expected 0 or more.");
}

function ratio(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0 && Number(text) <= MOST_FILL) return Number(text);
  throw new InvalidArgumentError(`Expected a ratio above 0 and at most ${MOST_FILL}, such as 1.3 for 130%.`);
}
