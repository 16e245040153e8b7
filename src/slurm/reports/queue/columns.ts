// The columns of squeue.

import type { Field } from "../formats/columns.ts";
import { comparable } from "../formats/values.ts";
import { type Context, exitOf, FIELDS, type Getter } from "../jobs/fields.ts";
import type { JobRecord } from "../jobs/record.ts";
import { shownState } from "../jobs/states.ts";

export interface QueueColumn extends Field {
  readonly get: Getter;
}

const SHOWS_REASON = new Set(["PENDING", "FAILED", "TIMEOUT", "OUT_OF_MEMORY"]);

const nodesOrReason: Getter = (record) =>
  SHOWS_REASON.has(shownState(record)) ? `(${record.reason})` : FIELDS.nodeList(record);

const endTime: Getter = (record) => {
  const end = FIELDS.expectedEnd(record);
  return end.ms === undefined && record.startMs !== undefined ? "NONE" : end;
};

/** As `wait` gives it. */
const waitStatus: Getter = (record) => {
  const [code, signal] = exitOf(record);
  return code * 256 + signal;
};

const OVERFLOWING = new Set<Getter>([FIELDS.elapsed, FIELDS.timeLimit, FIELDS.timeLeft, FIELDS.nodeList]);

/** Each has its letter, its names, its heading, and its value. Text stands for what Muster has no use for. */
const TABLE: readonly (readonly [string, string, string, Getter | string])[] = [
  ["a", "Account", "ACCOUNT", FIELDS.account],
  ["b", "tres-per-node gres", "TRES_PER_NODE", FIELDS.gresPerNode],
  ["c", "MinCpus", "MIN_CPUS", FIELDS.cpusPerNode],
  ["d", "MinTmpDisk", "MIN_TMP_DISK", "0"],
  ["e", "EndTime", "END_TIME", endTime],
  ["f", "Feature", "FEATURES", FIELDS.features],
  ["g", "GroupName", "GROUP", FIELDS.user],
  ["h", "OverSubscribe Shared", "OVER_SUBSCRIBE", "OK"],
  ["i", "JobArrayID", "JOBID", FIELDS.id],
  ["j", "Name", "NAME", FIELDS.name],
  ["k", "Comment", "COMMENT", FIELDS.comment],
  ["l", "TimeLimit", "TIME_LIMIT", FIELDS.timeLimit],
  ["m", "MinMemory", "MIN_MEMORY", FIELDS.memoryPerNode],
  ["n", "ReqNodes", "REQ_NODES", ""],
  ["o", "Command", "COMMAND", FIELDS.command],
  ["p", "Priority", "PRIORITY", FIELDS.priority],
  ["q", "QOS", "QOS", FIELDS.qos],
  ["r", "Reason", "REASON", FIELDS.reason],
  ["s", "SelectJobInfo", "", ""],
  ["t", "StateCompact", "ST", FIELDS.shortState],
  ["u", "UserName", "USER", FIELDS.user],
  ["v", "Reservation", "RESERVATION", "(null)"],
  ["w", "WCKey", "WCKEY", FIELDS.wckey],
  ["x", "ExcNodes", "EXC_NODES", ""],
  ["y", "Nice", "NICE", FIELDS.nice],
  ["z", "SCT", "S:C:T", "*:*:*"],
  ["A", "JobID", "JOBID", FIELDS.rawId],
  ["B", "BatchHost", "EXEC_HOST", FIELDS.batchHost],
  ["C", "NumCPUs", "CPUS", FIELDS.cpus],
  ["D", "NumNodes", "NODES", FIELDS.nodes],
  ["E", "Dependency", "DEPENDENCY", FIELDS.dependency],
  ["F", "ArrayJobID", "ARRAY_JOB_ID", FIELDS.arrayId],
  ["G", "GroupID", "GROUP", FIELDS.gid],
  ["H", "Sockets", "SOCKETS_PER_NODE", "*"],
  ["I", "Cores", "CORES_PER_SOCKET", "*"],
  ["J", "Threads", "THREADS_PER_CORE", "*"],
  ["K", "ArrayTaskID", "ARRAY_TASK_ID", FIELDS.arrayIndex],
  ["L", "TimeLeft", "TIME_LEFT", FIELDS.timeLeft],
  ["M", "TimeUsed", "TIME", FIELDS.elapsed],
  ["N", "NodeList", "NODELIST", FIELDS.nodeList],
  ["O", "Contiguous", "CONTIGUOUS", "0"],
  ["P", "Partition", "PARTITION", FIELDS.partition],
  ["Q", "PriorityLong", "PRIORITY", FIELDS.priority],
  ["R", "ReasonList", "NODELIST(REASON)", nodesOrReason],
  ["S", "StartTime", "START_TIME", FIELDS.expectedStart],
  ["T", "State", "STATE", FIELDS.state],
  ["U", "UserID", "UID", FIELDS.uid],
  ["V", "SubmitTime", "SUBMIT_TIME", FIELDS.submit],
  ["W", "Licenses", "LICENSES", "(null)"],
  ["X", "CoreSpec", "CORE_SPEC", "N/A"],
  ["Y", "SchedNodes", "SCHEDNODES", "(null)"],
  ["Z", "WorkDir", "WORK_DIR", FIELDS.workDir],
  ["", "BatchFlag", "BATCH_FLAG", FIELDS.isBatch],
  ["", "Cluster", "CLUSTER", FIELDS.cluster],
  ["", "cpus-per-task CPUsPerTask", "CPUS_PER_TASK", FIELDS.cpusPerTask],
  ["", "Deadline", "DEADLINE", "N/A"],
  ["", "EligibleTime", "ELIGIBLE_TIME", FIELDS.eligible],
  ["", "exit_code", "EXIT_CODE", waitStatus],
  ["", "LikelyStart", "LIKELY_START", FIELDS.likelyStart],
  ["", "StartByLimits", "START_BY_LIMITS", FIELDS.startByLimits],
  ["", "MaxNodes", "MAX_NODES", FIELDS.nodes],
  ["", "NumTasks", "TASKS", FIELDS.tasks],
  ["", "PendingTime", "PENDING_TIME", (record, context) => FIELDS.waited(record, context).seconds],
  ["", "Requeue", "REQUEUE", FIELDS.mayRequeue],
  ["", "RestartCnt", "RESTART_COUNT", FIELDS.restarts],
  ["", "STDERR", "STDERR", FIELDS.stderr],
  ["", "STDIN", "STDIN", FIELDS.stdin],
  ["", "STDOUT", "STDOUT", FIELDS.stdout],
  ["", "tres-alloc tres", "TRES_ALLOC", FIELDS.tres],
  // However GPUs were asked for, they are shown for each node.
  ["", "tres-per-job", "TRES_PER_JOB", "N/A"],
  ["", "tres-per-task", "TRES_PER_TASK", "N/A"],
];

export const QUEUE_COLUMNS: readonly QueueColumn[] = TABLE.map(([letter, names, heading, value]) => {
  const get = typeof value === "string" ? () => value : value;
  return { letter: letter || undefined, names: names.split(" "), heading, get, overflows: OVERFLOWING.has(get) };
});

/** What `--sort` compares for a letter. */
export function sortKey(letter: string, context: Context): ((record: JobRecord) => string | number) | undefined {
  if (letter === "i") return ({ terms, index }) => terms.number + (index === undefined ? 0.5 : index / 2 ** 31);
  if (letter === "e") return (record) => comparable(FIELDS.expectedEnd(record));
  if (letter === "m") return ({ terms }) => terms.perNode.megabytes;
  const column = QUEUE_COLUMNS.find((each) => each.letter === letter);
  return column && ((record) => comparable(column.get(record, context)));
}
