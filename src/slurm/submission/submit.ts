import { withPlaces } from "../../formats/source.ts";
import { MusterError } from "../../model/errors.ts";
import type { Job } from "../../model/schemas/job.ts";
import type { Forecast } from "../../model/schemas/requests.ts";
import type { Server, Surroundings } from "../command.ts";
import type { Request } from "./batch-script.ts";
import { siteOf } from "./site.ts";
import { type Translation, translate } from "./translate.ts";

/** Makes the request's job, and tells its warnings. A job that Muster rejects is an error. */
export async function submitJob(request: Request, surroundings: Surroundings): Promise<{ server: Server; job: Job }> {
  const { server, translation } = await prepare(request, surroundings);
  const { manifest, caller } = translation;
  // Muster judges a job only once nothing holds it back, and Slurm does so at once.
  if (manifest.spec.after || manifest.spec.held) await forecastOf(server, translation);
  const job = await server.submit(manifest, { caller }).catch(blaming(translation));
  if (job.status.state === "Rejected") throw unavailable(job.status.message ?? "it was rejected");
  return { server, job };
}

/** Says when the request's job would start, and makes nothing. This is --test-only. */
export async function testJob(request: Request, surroundings: Surroundings): Promise<void> {
  const { server, translation } = await prepare(request, surroundings);
  const { clusters, likelyStartAt, estimatedStartAt } = await forecastOf(server, translation);
  const { queue, groups } = translation.manifest.spec;
  const cpus = (groups[0]?.replicas ?? 1) * Number(Object(groups[0]?.resources).cpu);
  const start = clusters.some(({ fits }) => fits === "now")
    ? new Date().toISOString()
    : (likelyStartAt ?? estimatedStartAt);
  const when = start === undefined ? "an unknown time" : new Date(start).toLocaleString("sv").replace(" ", "T");
  surroundings.note(`Job 0 to start at ${when} using ${Math.round(cpus)} processors in partition ${queue}`);
}

async function prepare(
  request: Request,
  surroundings: Surroundings,
): Promise<{ server: Server; translation: Translation }> {
  const { env, workingDir, note, printable } = surroundings;
  const server = await surroundings.connect();
  const translation = await translate(request, { env, workingDir, site: await siteOf(server) });
  const { options } = request;
  for (const warning of options.has("quiet") ? [] : options.warnings) note(`warning: ${printable(warning)}`);
  return { server, translation };
}

async function forecastOf({ client }: Server, translation: Translation): Promise<Forecast> {
  const [forecast] = await client.forecast([translation.manifest]).catch(blaming(translation));
  if (!forecast) throw new Error("the server answered with no forecast");
  if (forecast.clusters.some(({ fits }) => fits !== "never")) return forecast;
  throw unavailable(forecast.clusters.map(({ cluster, message }) => `on ${cluster}, ${message}`).join("; "));
}

function blaming({ locate }: Translation): (error: unknown) => Promise<never> {
  return (error) => Promise.reject(withPlaces(error, (path) => locate(path.slice(2))));
}

function unavailable(why: string): MusterError {
  // The server's advice names flags of `muster run`, which Slurm's commands lack.
  const cause = why.replace(/ Try --\S+ \S+\./g, "");
  return new MusterError("Unsupported", `Requested node configuration is not available: ${cause}`);
}
