import { z } from "zod";
import type { Control } from "../../control/control.ts";
import { event } from "../../model/schemas/event.ts";
import { job, jobManifest, type ValidJob } from "../../model/schemas/job.ts";
import { validateManifest } from "../../model/schemas/manifest.ts";
import {
  deletion,
  eventQuery,
  explanation,
  forceQuery,
  forecast,
  jobQuery,
  submitQuery,
  taskQuery,
} from "../../model/schemas/requests.ts";
import { task } from "../../model/schemas/task.ts";
import { validate } from "../../model/schemas/validate.ts";
import { batchOf, checkName, isBatch, readBatch } from "../bodies.ts";
import { type App, described, namedJob, pageOf } from "./schemas.ts";

const idempotent = z.looseObject({
  "idempotency-key": z.string().min(1).max(256).optional().describe("A repeat within 24 hours makes nothing new"),
});
const killRequest = z.strictObject({ task: z.string().describe("GROUP-INDEX") });

const readJob = (value: unknown): ValidJob => validateManifest(value, "Job");

export function jobRoutes(app: App, { commands, reads }: Control): void {
  const onJob = (id: string, summary: string, answer: z.ZodType = job) => ({
    ...described(id, summary, answer),
    params: namedJob,
  });

  app.post(
    "/v1/jobs",
    {
      schema: {
        ...described(
          "submitJobs",
          "Make one job, or all of many or none",
          z.union([job, pageOf(job), forecast, pageOf(forecast)]),
          201,
        ),
        querystring: submitQuery,
        headers: idempotent,
        body: z.union([jobManifest, batchOf(jobManifest)]),
      },
    },
    async ({ actor, body, headers, query }, reply) => {
      const batch = isBatch(body) ? readBatch(body, readJob) : { items: [{ manifest: readJob(body), path: [] }] };
      const submission = { ...batch, idempotencyKey: headers["idempotency-key"] };
      const items = await commands[query.dryRun ? "forecast" : "submit"](actor, submission);
      reply.code(query.dryRun ? 200 : 201);
      return isBatch(body) ? { items } : items[0];
    },
  );

  app.get(
    "/v1/jobs",
    { schema: { ...described("listJobs", "Jobs, newest first", pageOf(job)), querystring: jobQuery } },
    ({ actor, query }) => reads.jobs(actor, query),
  );

  app.get("/v1/jobs/:job", { schema: onJob("getJob", "One job") }, ({ actor, params }) => reads.job(actor, params.job));

  app.get(
    "/v1/jobs/:job/explain",
    { schema: onJob("explainJob", "Why a job waits, and when it should start", explanation) },
    ({ actor, params }) => reads.explain(actor, params.job),
  );

  app.put(
    "/v1/jobs/:job",
    { schema: { ...onJob("updateJob", "Change a job's priority, time limit or replicas"), body: jobManifest } },
    async ({ actor, params, body }) => {
      const manifest = readJob(body);
      if (manifest.metadata.name === params.job) {
        return (await commands.apply(actor, { items: [{ manifest, path: [] }] }))[0]?.object;
      }
      checkName(manifest, (await reads.job(actor, params.job)).metadata.name);
      return commands.update(actor, params.job, manifest);
    },
  );

  app.delete(
    "/v1/jobs/:job",
    { schema: { ...onJob("deleteJob", "Delete a job; with force, stop it first", deletion), querystring: forceQuery } },
    ({ actor, params, query }) => commands.deleteJob(actor, params.job, query.force ?? false),
  );

  app.post(
    "/v1/jobs/:job/cancel",
    { schema: { ...onJob("cancelJob", "Stop a job; force gives up on unreachable tasks"), querystring: forceQuery } },
    ({ actor, params, query }) => commands.cancel(actor, params.job, query.force ?? false),
  );

  app.post("/v1/jobs/:job/suspend", { schema: onJob("suspendJob", "Stop a job until it is resumed") }, (request) =>
    commands.suspend(request.actor, request.params.job),
  );

  app.post("/v1/jobs/:job/resume", { schema: onJob("resumeJob", "Queue a suspended job again") }, (request) =>
    commands.resume(request.actor, request.params.job),
  );

  app.post(
    "/v1/jobs/:job/retry",
    { schema: onJob("retryJob", "Make a job again, and those that were skipped because of it", pageOf(job)) },
    async ({ actor, params }) => ({ items: await commands.retry(actor, params.job) }),
  );

  app.post(
    "/v1/jobs/:job/kill",
    { schema: { ...onJob("killTask", "Stop one task, which counts as its failure"), body: killRequest } },
    ({ actor, params, body }) => commands.kill(actor, params.job, validate(killRequest, body).task),
  );

  app.get(
    "/v1/tasks",
    { schema: { ...described("listTasks", "Attempts of tasks, oldest first", pageOf(task)), querystring: taskQuery } },
    ({ actor, query }) => reads.tasks(actor, query),
  );

  app.get(
    "/v1/tasks/:id",
    { schema: { ...described("getTask", "One attempt of a task", task), params: z.object({ id: z.string() }) } },
    ({ params }) => reads.task(params.id),
  );

  app.get(
    "/v1/events",
    { schema: { ...described("listEvents", "Events, newest first", pageOf(event)), querystring: eventQuery } },
    ({ actor, query }) => reads.events(actor, query),
  );
}
