import type { ReactNode } from "react";
import type { Group } from "../../../src/model/schemas/job.ts";
import { showResources } from "../../ui/amounts.ts";

/** What a group's tasks or a swarm's members run. */
export function programFacts(
  program: Pick<Group, "resources" | "image" | "command" | "gpuModels">,
): Record<string, ReactNode> {
  const { resources, image, command, gpuModels } = program;
  return {
    "Each asks for": showResources(resources),
    "GPU models": gpuModels?.join(", "),
    Image: image && <code>{image}</code>,
    Command: command && <code>{command.map(quoted).join(" ")}</code>,
  };
}

/** As a shell would need it, so that it shows where each argument ends. */
function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
