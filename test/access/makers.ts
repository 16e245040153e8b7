import type { MusterClient } from "../../src/client/client.ts";
import { dataset, grant, job, swarm } from "./route-table.ts";
import type { Team } from "./team.ts";

/** For each `on` of the route table, a way to make that object. Jobs and swarms are made by `olive`. */
export function makersOf(team: Team, olive: () => MusterClient): Record<string, (name: string) => Promise<unknown>> {
  const newJob = async () => (await olive().submit([job("olives")]))[0].metadata.id;
  return {
    job: newJob,
    "suspended job": async () => (await olive().suspend(await newJob())).metadata.id,
    "cancelled job": async () => (await olive().cancel(await newJob())).metadata.id,
    swarm: (name) => olive().apply([swarm(name)]),
    "queue under lab": (name) =>
      team.owner.apply([{ kind: "Queue", metadata: { name: `lab.${name}` } }]).then(() => `lab.${name}`),
    link: (name) => team.owner.invite(name),
    dataset: (name) => team.owner.apply([dataset(name)]),
    grant: (name) => team.owner.apply([grant(name)]),
  };
}
