import { NODE_STATES } from "../../../model/lifecycles/node.ts";
import { parseStates } from "../../../model/paging.ts";
import { lineage } from "../../../model/queue-path.ts";
import type { NodeSchedule, Schedule, ScheduleQuery } from "../../../model/schemas/insights.ts";
import type { TopologyLevel } from "../../../model/topology.ts";
import { fillPage } from "../../../store/pages.ts";
import type { Reading } from "../../../store/readers.ts";
import type { KnownNode, LiveCluster } from "../../clusters/index.ts";
import { countStates, viewNode } from "../catalog-views.ts";
import { paced } from "../reading.ts";
import type { ReadingDeps } from "../readings.ts";
import { cursorBefore, type Placed, pageEnd, pathOf, placeOf } from "./node-order.ts";
import { type NodeRoom, roomOn } from "./node-room.ts";
import { searchFor } from "./node-search.ts";
import { GpuTally } from "./node-tally.ts";
import { slotsOf } from "./slots.ts";

type Deps = Pick<ReadingDeps, "clusters" | "scheduler"> & Reading;

/** The filter takes this beside the states, for the nodes that have stranded GPUs. */
const STRANDED = "Stranded";
const FLAT: readonly TopologyLevel[] = [];

/** A page of a cluster's nodes with their work, and with `count` the sums over all that match. */
export async function scheduleOf(deps: Deps, name: string, query: ScheduleQuery): Promise<Schedule> {
  const { clusters, scheduler, pace } = deps;
  const { limit, cursor = "", count } = query;
  const cluster = clusters.require(name);
  const levels = cluster.record.spec.topology ?? FLAT;
  const order = query.order === "topology" ? levels : FLAT;
  const { matching, gpus, ...counts } = await findNodes(deps, cluster, query, order);
  matching.sort((a, b) => (a.key < b.key ? -1 : 1));
  const offset = matching.findLastIndex(({ key }) => key <= cursor) + 1;
  const end = pageEnd(matching, offset, limit);
  const placed = matching.slice(offset, end);

  const view = (node: KnownNode): NodeSchedule => {
    const { gpus, hindrance, bookings } = roomOn(scheduler, cluster, node);
    const domain = pathOf(node, levels);
    return { node: viewNode(scheduler, name, node), ...slotsOf(bookings), gpus, hindrance, domain };
  };
  const entries = placed.map(({ node, key }) => ({ cursor: key, view: () => clusters.byName.has(name) && view(node) }));
  const { items, next = end < matching.length ? placed.at(-1)?.key : undefined } = await fillPage<NodeSchedule>(
    pace,
    limit,
    entries,
  );
  if (!count) return { items, next };
  const position = { offset, total: matching.length, previous: cursorBefore(matching, offset, limit) };
  return { items, next, position, tally: { ...counts, ...gpus.view(placed, order) } };
}

/** The counts by state pass over the query's own states, so that a page can say what each choice would show. */
async function findNodes(
  { scheduler, pace }: Deps,
  cluster: LiveCluster,
  { search, state, queue, node: only, count }: ScheduleQuery,
  order: readonly TopologyLevel[],
) {
  const { known } = cluster.nodes;
  const states = parseStates(state, [...NODE_STATES, STRANDED], {});
  const isSought = searchFor(search);
  const runsQueue = ({ bookings }: NodeRoom): boolean =>
    queue === undefined || bookings.running.some(({ terms }) => lineage(terms.queue).includes(queue));
  const needsRoom = count || queue !== undefined || states?.includes(STRANDED);
  const [found, matching, gpus] = [[] as KnownNode[], [] as Placed[], new GpuTally()];
  let stranded = 0;
  await paced(pace, only === undefined ? [...known.values()] : [known.get(only)], (node) => {
    if (!node || !isSought(node)) return;
    const room = needsRoom ? roomOn(scheduler, cluster, node) : undefined;
    if (room && !runsQueue(room)) return;
    const isStranded = room?.hindrance?.kind === "stranded";
    found.push(node);
    if (isStranded) stranded++;
    if (states && !states.includes(node.state) && !(isStranded && states.includes(STRANDED))) return;
    const placed = placeOf(node, order);
    matching.push(placed);
    if (room) gpus.add(placed, room);
  });
  return { matching, gpus, states: countStates(found), stranded };
}
