// scontrol's commands that only read.

import { open, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { MusterError, messageOf } from "../../../model/errors.ts";
import type { Surroundings } from "../../command.ts";
import { compareHosts, compressHosts, expandHosts } from "../../hostlist.ts";
import { configurationLines, describeNode, describePartition } from "../cluster/descriptions.ts";
import { isCalled, readPartitions } from "../cluster/partitions.ts";
import { descriptionWriter } from "../formats/description.ts";
import { writeLines } from "../formats/lines.ts";
import { timeWriter } from "../formats/time-format.ts";
import { groupBy } from "../group-by.ts";
import { readContext } from "../jobs/context.ts";
import { describeJob } from "../jobs/description.ts";
import { FIELDS } from "../jobs/fields.ts";
import { findByIds, findJobs, joined } from "../jobs/finding.ts";
import { NO_SUCH_JOB, parseId } from "../jobs/ids.ts";
import { scriptOf } from "../jobs/paths.ts";
import { readRecords } from "../jobs/progress.ts";
import { remembered, rememberedSinceMs } from "../jobs/recent.ts";
import { Users } from "../jobs/users.ts";

export interface Manner {
  readonly isOneLine: boolean;
  readonly hasDetails: boolean;
}

type Show = (name: string | undefined, surroundings: Surroundings, manner: Manner) => Promise<number>;

const MOST_HOST_FILE_BYTES = 16 * 1024 * 1024;

/** A job that is asked for by its id is shown however long ago it ended. */
const job: Show = async (written, surroundings, { isOneLine, hasDetails }) => {
  const { env, connect, write, complain } = surroundings;
  const id = written === undefined ? undefined : parseId(written);
  if (written !== undefined && !id) return complain(`scontrol_print_job error: ${NO_SUCH_JOB}`);
  const { client } = await connect();
  const search = { isFull: true, endedSinceMs: rememberedSinceMs() };
  const targets = id ? joined(await findByIds(client, [id], search)) : await findJobs(client, search);
  if (id && targets.length === 0) return complain(`slurm_load_jobs error: ${NO_SUCH_JOB}`);
  const all = await readRecords(client, targets, "all", id ? 0 : search.endedSinceMs);
  const records = id ? all : remembered(all);
  if (records.length === 0)
    return write(id ? `Job ${written} not found\n` : "No jobs in the system\n").then(() => (id ? 1 : 0));
  const context = await readContext(client, records, [FIELDS.dependency, FIELDS.batchHost], {
    users: await Users.of(client, env),
  });
  const linesOf = descriptionWriter(surroundings, isOneLine);
  await writeLines(write, records, (record) => linesOf(describeJob(record, context, hasDetails)));
  return 0;
};

const node: Show = async (hostlist, surroundings, { isOneLine }) => {
  const wanted = hostlist === undefined ? undefined : expandHosts(hostlist);
  const { hosts, partitions } = await readPartitions(await surroundings.connect());
  const byName = groupBy(hosts, ({ name }) => name);
  const members = partitions.map(({ name, hosts: own }) => ({ name, own: new Set(own) }));
  const linesOf = descriptionWriter(surroundings, isOneLine);
  await writeLines(surroundings.write, wanted ?? byName.keys(), (name) => {
    const described = byName.get(name)?.flatMap((host) => {
      const names = members.flatMap((partition) => (partition.own.has(host) ? partition.name : []));
      return linesOf(describeNode(host, names));
    });
    return described ?? [`Node ${surroundings.printable(name)} not found`];
  });
  return wanted?.some((name) => !byName.has(name)) ? 1 : 0;
};

const partition: Show = async (name, surroundings, { isOneLine }) => {
  const { connect, write, printable } = surroundings;
  const chosen = (await readPartitions(await connect())).partitions.filter((each) => !name || isCalled(each, name));
  if (name && chosen.length === 0) return write(`Partition ${printable(name)} not found\n`).then(() => 1);
  const linesOf = descriptionWriter(surroundings, isOneLine);
  await writeLines(write, chosen, (each) => linesOf(describePartition(each)));
  return 0;
};

const hostnames: Show = async (given, { env, write }) => {
  const hostlist = given ?? env.SLURM_JOB_NODELIST ?? env.SLURM_NODELIST;
  if (!hostlist) throw new MusterError("Invalid", "host list is empty");
  await writeLines(write, expandHosts(hostlist));
  return 0;
};

function hostlist(isSorted: boolean): Show {
  return async (given, { write }) => {
    if (!given) throw new MusterError("Invalid", "host list is empty");
    const hosts = expandHosts(given.startsWith("/") ? await readHostFile(given) : given);
    await write(`${compressHosts(isSorted ? hosts.sort(compareHosts) : hosts)}\n`);
    return 0;
  };
}

/** It may be a pipe, as in `/dev/stdin`, whose size is not known ahead. */
async function readHostFile(path: string): Promise<string> {
  let text = "";
  try {
    for await (const piece of (await open(path)).createReadStream({ encoding: "utf8" })) {
      text += piece;
      if (text.length > MOST_HOST_FILE_BYTES) throw new Error("it is over 16 MiB");
    }
  } catch (error) {
    throw new MusterError("Invalid", `cannot read ${path}: ${messageOf(error)}`);
  }
  return text;
}

const config: Show = async (_, { env, write, connect }) => {
  const { hostname } = await (await connect()).client.server();
  const heading = `Configuration data as of ${timeWriter(env.SLURM_TIME_FORMAT, Date.now())(Date.now())}`;
  await writeLines(write, [heading, ...configurationLines(), "", pingLine(hostname)]);
  return 0;
};

function none(message: string): Show {
  return (_, { write }) => write(`${message}\n`).then(() => 0);
}

export const ENTITIES: Readonly<Record<string, Show>> = {
  config,
  hostlist: hostlist(false),
  hostlistsorted: hostlist(true),
  hostnames,
  jobs: job,
  jobid: job,
  licenses: none("No licenses configured in Slurm."),
  nodes: node,
  nodename: node,
  partitions: partition,
  partitionname: partition,
  reservations: none("No reservations in the system"),
};

function pingLine(hostname: string): string {
  return `Slurmctld(primary) at ${hostname} is UP`;
}

export async function ping({ connect, write }: Surroundings): Promise<number> {
  const { hostname } = await (await connect()).client.server();
  await write(`${pingLine(hostname)}\n`);
  return 0;
}

export async function writeScript(
  written: string,
  file: string | undefined,
  surroundings: Surroundings,
): Promise<number> {
  const { connect, write, workingDir, printable, complain } = surroundings;
  const id = parseId(written);
  const [target] = id ? await findByIds((await connect()).client, [id], { isFull: true }) : [];
  const script = target && scriptOf(target.terms);
  if (!id || !target || !script) {
    const why = !target ? NO_SUCH_JOB : target.terms.isBatch ? "Access/permission denied" : "the job has no script";
    return complain(`job script retrieval failed: ${why}`);
  }
  if (file === "-") return write(script.bytes).then(() => 0);
  const name = file ?? `slurm-${id.number}.sh`;
  await writeFile(resolve(workingDir, name), script.bytes).catch((error) => {
    throw new MusterError("Invalid", `failed to open ${name}: ${messageOf(error)}`);
  });
  await write(`batch script for job ${id.number} written to ${printable(name)}\n`);
  return 0;
}
