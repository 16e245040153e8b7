// The templates that a swarm has in use. Each is a group of its job.
import { type Jobs, stopTasks } from "../../jobs/index.ts";
import type { LiveSwarm, SwarmJob } from "./live-swarm.ts";
import { noticeEnd } from "./member-tasks.ts";
import { startAfresh } from "./trial.ts";

/** Members refer to a template by its position, so those in use stay where they are, and the new one fills a gap. */
export function reviseTemplates(jobs: Jobs, swarm: LiveSwarm, next: SwarmJob["definition"]): void {
  const { job, record, members } = swarm;
  const [group, template] = [next.spec.groups[0], next.swarm?.templates[0]];
  if (!group || !template) throw new Error(`swarm ${swarm.name} was admitted with no template`);
  const isNew = template.digest !== swarm.template(record.template).digest;
  const startsOver = isNew && !swarm.isPlaced;
  if (startsOver) stopTasks(job, "Rollout");
  for (const member of members) noticeEnd(jobs, member);
  // Removed members remember how a rollout has gone, which only a new template makes void.
  const kept = startsOver ? [] : members.filter(({ task, isWanted }) => !isNew || task || isWanted);
  const inUse = new Set(kept.flatMap(({ task, record }) => [record.template, task?.group ?? record.template]));
  const positions = Array.from({ length: Math.max(-1, ...inUse) + 2 }, (_, at) => at);
  const same = positions.find((at) => inUse.has(at) && swarm.template(at).digest === template.digest);
  const newest = same ?? positions.find((at) => !inUse.has(at)) ?? 0;
  positions.length = Math.max(newest, ...inUse) + 1;

  const { replicas } = job.group(0);
  const groups = positions.map((at) => (inUse.has(at) ? job.group(at) : { ...group, replicas }));
  const templates = positions.map((at) => (inUse.has(at) ? swarm.template(at) : template));
  const { namespace, afterAsWritten, person } = job.definition;
  const spec = { ...next.spec, after: job.spec.after, groups };
  job.revise({ ...next, namespace, afterAsWritten, person, spec, swarm: { name: swarm.name, templates } });
  record.template = newest;
  if (!isNew) return;
  swarm.halt = undefined;
  for (const member of members) {
    member.record.rolledAtMs = undefined;
    if (startsOver || !member.isWanted) startAfresh(member, newest);
    swarm.saveMember(member);
  }
}
