import type { ReactNode } from "react";
import type { Dataset, Grant } from "../../../src/model/schemas/dataset.ts";

export function keyOf({ metadata: { owner, name } }: Dataset | Grant): string {
  return `${owner ?? ""}/${name}`;
}

export function ownerOf({ metadata }: Dataset | Grant): ReactNode {
  return metadata.owner ?? <span className="muted">this site</span>;
}
