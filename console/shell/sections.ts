import { useRights } from "../api/rights.ts";
import type { IconName } from "../ui/icon.tsx";

export interface Section {
  readonly name: string;
  readonly address: string;
  readonly icon: IconName;
  /** The key that opens the section when it is pressed after `g`. */
  readonly key: string;
  readonly needs?: "submit" | "administer";
}

const SECTIONS: readonly Section[] = [
  { name: "Overview", address: "/", icon: "overview", key: "o" },
  { name: "Jobs", address: "/jobs", icon: "jobs", key: "j" },
  { name: "Queues", address: "/queues", icon: "queues", key: "q" },
  { name: "Nodes", address: "/nodes", icon: "nodes", key: "n" },
  { name: "Swarms", address: "/swarms", icon: "swarms", key: "w" },
  { name: "Approvals", address: "/approvals", icon: "approvals", key: "a", needs: "administer" },
  { name: "Datasets", address: "/datasets", icon: "data", key: "d" },
  { name: "Submit", address: "/submit", icon: "plus", key: "s", needs: "submit" },
];

/** Returns the sections that this user has the rights to use. */
export function useSections(): Section[] {
  const rights = useRights();
  return SECTIONS.filter(({ needs }) => needs === undefined || rights[needs]);
}
