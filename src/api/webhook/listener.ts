import Fastify from "fastify";
import { z } from "zod";
import type { Logger } from "../../runtime/logger.ts";
import { REVIEW, SMALL } from "../bounds/bounds.ts";
import { Limiter } from "../bounds/limiter.ts";
import { drainable, NO_HOOK_TIMEOUT } from "../drain.ts";
import { sendProblem } from "../problems.ts";
import { type CertificateFiles, followCertificate, readCertificate } from "../tls/certificate.ts";
import { patchBetween } from "./patch.ts";
import { type Policy, review } from "./review.ts";

const REQUEST_MS = 30_000;

const admissionReview = z.object({
  request: z.object({
    uid: z.string(),
    operation: z.string(),
    namespace: z.string().default(""),
    subResource: z.string().optional(),
    object: z.unknown().optional(),
    oldObject: z.unknown().optional(),
  }),
});

export interface WebhookOptions extends Policy, CertificateFiles {
  readonly listen: { readonly host: string; readonly port: number };
}

/** The admission webhook. It reads and changes nothing of Muster's, so it needs no token. */
export async function startWebhook(options: WebhookOptions, log: Logger): Promise<{ close(): Promise<void> }> {
  const certificate = await readCertificate(options);
  const app = Fastify({
    https: certificate,
    bodyLimit: SMALL.bodyBytes,
    requestTimeout: REQUEST_MS,
    forceCloseConnections: true,
    ...NO_HOOK_TIMEOUT,
  });
  app.addHook("preClose", drainable(app.server));
  app.setErrorHandler((error, _request, reply) => sendProblem(reply, error, log));
  new Limiter(app, { userOf: ({ ip }) => ip, mostStreams: 0 });
  app.post("/mutate", { config: { bounds: REVIEW } }, ({ body }, reply) => {
    const request = admissionReview.safeParse(body).data?.request;
    if (!request) return reply.code(400).send({ message: "expected an AdmissionReview with a request" });
    const { uid, subResource, object } = request;
    const verdict = subResource ? { object } : review(request, options);
    const patch = patchBetween(object, verdict.object);
    const response = {
      uid,
      allowed: true,
      warnings: verdict.warning === undefined ? undefined : [verdict.warning],
      ...(patch.length > 0 && { patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(patch)).toString("base64") }),
    };
    return { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response };
  });
  log.info({ url: await app.listen(options.listen) }, "the admission webhook is listening");
  const stopFollowing = followCertificate(app.server, options, certificate, log);
  return {
    close() {
      stopFollowing();
      return app.close();
    },
  };
}
