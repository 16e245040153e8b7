import type { ReactNode } from "react";
import { hasHidden, revealed } from "../../../src/model/hidden-characters.ts";
import type { Group } from "../../../src/model/schemas/job.ts";
import { shellWord } from "../../../src/model/shell-word.ts";
import { abridged } from "../../../src/model/wording.ts";
import { showResources } from "../../ui/amounts.ts";

/** Describes what a group's tasks or a swarm's members run. */
export function programFacts(
  program: Pick<Group, "resources" | "image" | "command" | "gpuModels">,
): Record<string, ReactNode> {
  const { resources, image, command, gpuModels } = program;
  return {
    "Each asks for": showResources(resources),
    "GPU models": gpuModels?.map(revealed).join(", "),
    Image: image && <code className="exact">{revealed(image)}</code>,
    Command: command && <code className="exact">{abridged(command.map(visibleWord).join(" "))}</code>,
  };
}

/** Quotes a word as a shell would need it, to show where each argument ends and every character that it has. */
function visibleWord(word: string): string {
  return hasHidden(word) ? `$'${revealed(word.replace(/['\\]/g, "\\$&"))}'` : shellWord(word);
}
