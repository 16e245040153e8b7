import { type ReactNode, useState } from "react";
import { revealed } from "../../src/model/hidden-characters.ts";
import { count } from "./amounts.ts";
import { Tags } from "./layout.tsx";

const MORE_AT_ONCE = 1000;

/** Shows the first few of a list that may be long, and more on request. Hidden characters are written as escapes. */
export function ManyTags({ tags, atFirst }: { tags: readonly string[]; atFirst: number }): ReactNode {
  const [most, setMost] = useState(atFirst);
  const rest = tags.length - most;
  return (
    <div className="many-tags">
      <Tags tags={[...new Set(tags.slice(0, most).map(revealed))]} />
      {tags.length > atFirst && (
        <button type="button" className="plain" onClick={() => setMost(rest > 0 ? most + MORE_AT_ONCE : atFirst)}>
          {rest > 0 ? `and ${count(rest)} more` : "Show fewer"}
        </button>
      )}
    </div>
  );
}
