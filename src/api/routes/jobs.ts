import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { traced } from "../../formats/foreign/conversion.ts";
import { faultOf, MusterError } from "../../model/errors.ts";
import { event } from "../../model/schemas/event.ts";
import { job, jobManifest, type ValidJob } from "../../model/schemas/job.ts";
import { jobChange, killRequest, taskCancellation } from "../../model/schemas/job-change.ts";
import { jobObject } from "../../model/schemas/job-object.ts";
import {
  deletion,
  eventQuery,
  explanation,
  forceQuery,
  forecast,
  jobQuery,
  retryQuery,
  submitQuery,
  taskQuery,
} from "../../model/schemas/requests.ts";
import { task } from "../../model/schemas/task.ts";
import { validate } from "../../model/schemas/validate.ts";
import { needs } from "../access/rules.ts";
import { LARGE, MEDIUM, SMALL } from "../bounds/bounds.ts";
import type { Checker } from "../checker/checker.ts";
import { batchOf } from "../checker/manifests.ts";
import { checkName } from "./put.ts";
import { type App, described, namedJob, pageOf } from "./schemas.ts";

const idempotent = z.looseObject({
  "idempotency-key": z.string().min(1).max(256).optional().describe("A repeat within 24 hours makes nothing new"),
});

const namedTask = z.object({
  id: z.string().describe("An id; or for the task's last attempt, its number or JOBNUMBER_INDEX"),
});

const kubernetesJob = jobObject.describe("A batch Job, a PyTorchJob or another of Kubernetes' jobs, as it is");
const anyJob = z.union([jobManifest, kubernetesJob]);
const warned = z.object({
  warnings: z
    .array(z.object({ path: z.array(z.union([z.string(), z.int()])), message: z.string() }))
    .optional()
    .describe("The fields of a Kubernetes job that are not honoured"),
});

/** A change is checked as a part of its job's spec, and has the same fields at its top. */
function blameChange(error: unknown): never {
  throw traced(error, (path) => (path[0] === "spec" ? path.slice(1) : path));
}

export function jobRoutes(app: App, { commands, reads }: Control, checker: Checker): void {
  const onJob = (id: string, summary: string, answer: z.ZodType = job) => ({
    ...described(id, summary, answer),
    params: namedJob,
  });

  app.post(
    "/v1/jobs",
    {
      config: needs("user", LARGE),
      schema: {
        ...described(
          "submitJobs",
          "Make one job, or all of many or none",
          z.union([job, forecast].flatMap((one) => [warned.extend(one.shape), warned.extend({ items: z.array(one) })])),
          201,
        ),
        querystring: submitQuery,
        headers: idempotent,
        body: z.union([anyJob, batchOf(anyJob)]),
      },
    },
    async (request, reply) => {
      const { actor, headers, query } = request;
      const { warnings, isBatch, hasConverted, ...batch } = await checker.read(request, "jobs");
      const blame = async (error: unknown): Promise<never> => {
        if (!hasConverted || !(error instanceof MusterError)) throw error;
        const { issues } = await checker.reread(request, "jobFaults", faultOf(error));
        throw new MusterError(error.code, error.message, issues);
      };
      const submission = { ...batch, idempotencyKey: headers["idempotency-key"], isAttached: query.attached };
      const items = await commands[query.dryRun ? "forecast" : "submit"](actor, submission).catch(blame);
      reply.code(query.dryRun ? 200 : 201);
      return { ...(isBatch ? { items } : items[0]), ...(warnings.length > 0 && { warnings }) };
    },
  );

  app.get(
    "/v1/jobs",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("listJobs", "Jobs, newest first", pageOf(job)), querystring: jobQuery },
    },
    ({ actor, query, holdings }) => reads.jobs(actor, query, holdings.closed),
  );

  app.get(
    "/v1/jobs/:job",
    { config: needs("viewer", SMALL), schema: onJob("getJob", "One job") },
    ({ actor, params, holdings }) => reads.job(actor, params.job, holdings.closed),
  );

  app.get(
    "/v1/jobs/:job/explain",
    {
      config: needs("viewer", SMALL),
      schema: onJob("explainJob", "Why a job waits, and when it should start", explanation),
    },
    ({ actor, params, holdings }) => reads.explain(actor, params.job, holdings.closed),
  );

  app.put(
    "/v1/jobs/:job",
    {
      config: needs("user", LARGE),
      schema: { ...onJob("updateJob", "Change a job's priority, time limit or replicas"), body: jobManifest },
    },
    async (request) => {
      const { actor, params } = request;
      const manifest = (await checker.read(request, "manifest", "Job")) as ValidJob;
      if (manifest.metadata.name === params.job) {
        return (await commands.apply(actor, { items: [{ manifest, path: [] }] }))[0]?.object;
      }
      checkName(manifest, (await reads.job(actor, params.job)).metadata.name);
      return commands.update(actor, params.job, manifest);
    },
  );

  app.delete(
    "/v1/jobs/:job",
    {
      config: needs("user", SMALL),
      schema: { ...onJob("deleteJob", "Delete a job; with force, stop it first", deletion), querystring: forceQuery },
    },
    ({ actor, params, query }) => commands.deleteJob(actor, params.job, query.force ?? false),
  );

  app.post(
    "/v1/jobs/:job/cancel",
    {
      config: needs("user", SMALL),
      schema: { ...onJob("cancelJob", "Stop a job; force gives up on unreachable tasks"), querystring: forceQuery },
    },
    ({ actor, params, query }) => commands.cancel(actor, params.job, query.force ?? false),
  );

  app.post(
    "/v1/jobs/:job/cancel-tasks",
    {
      config: needs("user", MEDIUM),
      schema: { ...onJob("cancelTasks", "Cancel some tasks of an array, running or waiting"), body: taskCancellation },
    },
    async (request) => {
      const { tasks } = await checker.read(request, "taskCancellation");
      return commands.cancelTasks(request.actor, request.params.job, tasks);
    },
  );

  app.post(
    "/v1/jobs/:job/update",
    {
      config: needs("user", MEDIUM),
      schema: { ...onJob("changeJob", "Change what has yet to start of a job"), body: jobChange },
    },
    async (request) => {
      const change = await checker.read(request, "jobChange");
      return commands.changeJob(request.actor, request.params.job, change).catch(blameChange);
    },
  );

  app.post(
    "/v1/jobs/:job/hold",
    {
      config: needs("user", SMALL),
      schema: onJob("holdJob", "Start no more of a job's tasks, and leave those that run"),
    },
    (request) => commands.hold(request.actor, request.params.job),
  );

  app.post(
    "/v1/jobs/:job/release",
    { config: needs("user", SMALL), schema: onJob("releaseJob", "Let a held job start tasks again") },
    (request) => commands.release(request.actor, request.params.job),
  );

  app.post(
    "/v1/jobs/:job/suspend",
    { config: needs("user", SMALL), schema: onJob("suspendJob", "Stop a job until it is resumed") },
    (request) => commands.suspend(request.actor, request.params.job),
  );

  app.post(
    "/v1/jobs/:job/resume",
    { config: needs("user", SMALL), schema: onJob("resumeJob", "Queue a suspended job again") },
    (request) => commands.resume(request.actor, request.params.job),
  );

  app.post(
    "/v1/jobs/:job/retry",
    {
      config: needs("user", MEDIUM),
      schema: {
        ...onJob("retryJob", "Continue a job as a new one, with those that were skipped because of it", pageOf(job)),
        querystring: retryQuery,
        body: jobChange.optional(),
        headers: idempotent,
      },
    },
    async (request) => {
      const { actor, params, query, headers } = request;
      const change = await checker.read(request, "optionalJobChange");
      const options = { ...query, change, idempotencyKey: headers["idempotency-key"] };
      return { items: await commands.retry(actor, params.job, options).catch(blameChange) };
    },
  );

  app.post(
    "/v1/jobs/:job/kill",
    {
      config: needs("user", SMALL),
      schema: { ...onJob("killTask", "Stop one task, which counts as its failure"), body: killRequest },
    },
    ({ actor, params, body }) => commands.kill(actor, params.job, validate(killRequest, body)),
  );

  app.get(
    "/v1/tasks",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("listTasks", "Attempts of tasks, oldest first", pageOf(task)), querystring: taskQuery },
    },
    ({ actor, query, holdings }) => reads.tasks(actor, query, holdings.closed),
  );

  app.get(
    "/v1/tasks/:id",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("getTask", "One attempt of a task", task), params: namedTask },
    },
    ({ actor, params, holdings }) => reads.task(actor, params.id, holdings.closed),
  );

  app.get(
    "/v1/events",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("listEvents", "Events, newest first", pageOf(event)), querystring: eventQuery },
    },
    ({ actor, query, holdings }) => reads.events(actor, query, holdings.closed),
  );
}
