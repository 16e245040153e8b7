import * as cell from "./cells.ts";
import type { ListView } from "./view.ts";

export const events: ListView<"events"> = {
  filters: ["job", "since"],
  columns: [
    { title: "ID", cell: ({ id }) => id, wide: true },
    { title: "TIME", cell: ({ at }) => at },
    { title: "KIND", cell: ({ kind }) => kind },
    { title: "NAME", cell: ({ name }) => name },
    { title: "JOB", cell: ({ job }) => job },
    { title: "ATTEMPT", cell: ({ attempt }) => attempt, wide: true },
    { title: "EVENT", cell: ({ event }) => event },
    { title: "STATE", cell: ({ state }) => cell.state(state) },
    { title: "REASON", cell: cell.reason },
  ],
};
