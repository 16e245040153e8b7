/** No job that a person submits can have a name with this prefix. */
export const SWARM_JOB_PREFIX = "swarm/";

/** A swarm's members are the tasks of this group. */
export const MEMBER_GROUP = "member";

/** The name of the job that runs a swarm's members. */
export function swarmJobName(swarm: string): string {
  return SWARM_JOB_PREFIX + swarm;
}

/** The variables that tell a member where to listen. `own` gives its own port for each of the service's. */
export function portVariables(
  ports: readonly { readonly name?: string; readonly port: number }[],
  own: (port: number) => number,
): Record<string, string> {
  const named = ports.map(
    ({ name, port }) => [`MUSTER_PORT_${name?.toUpperCase().replaceAll("-", "_") ?? port}`, port] as const,
  );
  const first = ports.slice(0, 1).map(({ port }) => ["PORT", port] as const);
  return Object.fromEntries([...first, ...named].map(([variable, port]) => [variable, `${own(port)}`]));
}
