import type { Command } from "commander";
import { examples } from "../options.ts";
import { write } from "../output/terminal.ts";

export function addCrds(program: Command): void {
  program
    .command("crds")
    .summary("Print the CRDs that let kubectl manage Muster's work")
    .description("Print the CustomResourceDefinitions of Muster's kinds. It needs no server.")
    .addHelpText("after", examples("muster crds | kubectl apply -f -"))
    .action(async () => {
      const { definitionsText } = await import("../../formats/crds/definitions.ts");
      await write(process.stdout, definitionsText());
    });
}
