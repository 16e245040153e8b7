import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { cluster, clusterManifest } from "../../model/schemas/cluster.ts";
import { dataset, datasetManifest, grant, grantManifest } from "../../model/schemas/dataset.ts";
import { job, jobManifest } from "../../model/schemas/job.ts";
import { link, linkManifest } from "../../model/schemas/link.ts";
import { node } from "../../model/schemas/node.ts";
import { queue, queueManifest } from "../../model/schemas/queue.ts";
import { deletion, forceQuery, labelQuery, nodeChange, nodeQuery } from "../../model/schemas/requests.ts";
import { swarm, swarmManifest } from "../../model/schemas/swarm.ts";
import { validate } from "../../model/schemas/validate.ts";
import { needs } from "../access/rules.ts";
import { LARGE, SMALL } from "../bounds/bounds.ts";
import type { Checker } from "../checker/checker.ts";
import { batchOf } from "../checker/manifests.ts";
import { putOne } from "./put.ts";
import { type App, described, named, pageOf } from "./schemas.ts";

const applied = z.object({
  result: z.enum(["created", "updated", "unchanged"]),
  object: z.union([job, queue, cluster, swarm, link, dataset, grant]),
});

const KINDS = [
  {
    kind: "Queue",
    word: "queue",
    object: queue,
    manifest: queueManifest,
    force: "close it and let it drain",
    writer: "user",
  },
  {
    kind: "Cluster",
    word: "cluster",
    object: cluster,
    manifest: clusterManifest,
    force: "leave its work running",
    writer: "admin",
  },
] as const;

export function catalogRoutes(app: App, control: Control, checker: Checker): void {
  const { commands, reads } = control;

  app.post(
    "/v1/apply",
    {
      config: needs("user", LARGE),
      schema: {
        ...described("apply", "Create or update by name, all or none", pageOf(applied)),
        body: batchOf(
          z.union([
            jobManifest,
            queueManifest,
            clusterManifest,
            swarmManifest,
            linkManifest,
            datasetManifest,
            grantManifest,
          ]),
        ),
      },
    },
    async (request) => ({ items: await commands.apply(request.actor, await checker.read(request, "manifests")) }),
  );

  for (const { kind, word, object, manifest, force, writer } of KINDS) {
    const one = `/v1/${word}s/:name`;

    app.get(
      `/v1/${word}s`,
      {
        config: needs("viewer", SMALL),
        schema: { ...described(`list${kind}s`, `${kind}s, by name`, pageOf(object)), querystring: labelQuery },
      },
      ({ actor, query, holdings }) => reads[`${word}s`](actor, query, holdings.closed),
    );

    app.get(
      one,
      { config: needs("viewer", SMALL), schema: { ...described(`get${kind}`, `One ${word}`, object), params: named } },
      ({ params }) => reads[word](params.name),
    );

    app.put(
      one,
      {
        config: needs(writer, LARGE),
        schema: { ...described(`put${kind}`, `Create or update a ${word}`, object), params: named, body: manifest },
      },
      ({ params }, reply) => putOne(control, checker, { kind, name: params.name }, reply),
    );

    const summary = `Delete a ${word} that has no jobs; with force, ${force}`;
    app.delete(
      one,
      {
        config: needs("admin", SMALL),
        schema: { ...described(`delete${kind}`, summary, deletion), params: named, querystring: forceQuery },
      },
      ({ actor, params, query }) => commands[`delete${kind}`](actor, params.name, query.force ?? false),
    );
  }

  app.get(
    "/v1/nodes",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("listNodes", "Nodes, by cluster and name", pageOf(node)), querystring: nodeQuery },
    },
    ({ actor, query, holdings }) => reads.nodes(actor, query, holdings.closed),
  );

  app.get(
    "/v1/nodes/:name",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("getNode", "One node, as NAME or CLUSTER/NAME", node), params: named },
    },
    ({ params }) => reads.node(params.name),
  );

  app.post(
    "/v1/nodes/:name/label",
    {
      config: needs("admin", SMALL),
      schema: { ...described("labelNode", "Set or remove a node's labels", node), params: named, body: nodeChange },
    },
    ({ actor, params, body }) => commands.changeNode(actor, params.name, validate(nodeChange, body)),
  );

  for (const [action, summary] of [
    ["drain", "Give a node no new work; nothing is evicted"],
    ["restore", "Let a drained or quarantined node take work again"],
  ]) {
    app.post(
      `/v1/nodes/:name/${action}`,
      { config: needs("admin", SMALL), schema: { ...described(`${action}Node`, `${summary}`, node), params: named } },
      ({ actor, params }) => commands.changeNode(actor, params.name, { drained: action === "drain" }),
    );
  }
}
