import { z } from "zod";
import { MusterError } from "../../model/errors.ts";
import { downloadRequest, downloadTicket } from "../../model/schemas/session.ts";
import { validate } from "../../model/schemas/validate.ts";
import { needs, openToAll } from "../access/rules.ts";
import { asAttachment } from "../attachment.ts";
import { SMALL } from "../bounds/bounds.ts";
import type { Downloads } from "../console/downloads.ts";
import { type App, described } from "./schemas.ts";

export function downloadRoutes(app: App, downloads: Downloads): void {
  app.addHook("onRequest", (request, reply, done) => {
    const fileName = downloads.fileNameFor(request.raw);
    if (fileName !== undefined) asAttachment(reply, fileName);
    done();
  });

  app.post(
    "/v1/downloads",
    {
      config: needs("viewer", SMALL),
      schema: {
        ...described("createDownload", "A ticket with which this browser can save a route's answer", downloadTicket),
        body: downloadRequest,
      },
    },
    (request) => downloads.issue(request, validate(downloadRequest, request.body)),
  );

  // A request whose ticket is good has been sent on to its own route.
  app.get(
    "/v1/downloads/:ticket",
    {
      config: openToAll(SMALL),
      schema: {
        ...described("download", "The answer of the route that the ticket is for, as a file", z.string()),
        params: z.object({ ticket: z.string() }),
        security: [],
      },
    },
    () => {
      throw new MusterError("NotFound", "this download link has been used already, or has expired");
    },
  );
}
