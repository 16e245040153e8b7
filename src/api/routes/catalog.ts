import { z } from "zod";
import type { Control } from "../../control/control.ts";
import { cluster, clusterManifest } from "../../model/schemas/cluster.ts";
import { job, jobManifest } from "../../model/schemas/job.ts";
import { validateManifest } from "../../model/schemas/manifest.ts";
import { node } from "../../model/schemas/node.ts";
import { queue, queueManifest } from "../../model/schemas/queue.ts";
import { deletion, forceQuery, labelQuery, nodeChange, nodeQuery } from "../../model/schemas/requests.ts";
import { validate } from "../../model/schemas/validate.ts";
import { batchOf, checkName, readBatch } from "../bodies.ts";
import { type App, described, named, pageOf } from "./schemas.ts";

const applied = z.object({
  result: z.enum(["created", "updated", "unchanged"]),
  object: z.union([job, queue, cluster]),
});

const KINDS = [
  { kind: "Queue", word: "queue", object: queue, manifest: queueManifest, force: "close it and let it drain" },
  { kind: "Cluster", word: "cluster", object: cluster, manifest: clusterManifest, force: "leave its work running" },
] as const;

export function catalogRoutes(app: App, { commands, reads }: Control): void {
  app.post(
    "/v1/apply",
    {
      schema: {
        ...described("apply", "Create or update by name, all or none", pageOf(applied)),
        body: batchOf(z.union([jobManifest, queueManifest, clusterManifest])),
      },
    },
    async ({ actor, body }) => ({
      items: await commands.apply(
        actor,
        readBatch(body, (item) => validateManifest(item)),
      ),
    }),
  );

  for (const { kind, word, object, manifest, force } of KINDS) {
    const one = `/v1/${word}s/:name`;

    app.get(
      `/v1/${word}s`,
      { schema: { ...described(`list${kind}s`, `${kind}s, by name`, pageOf(object)), querystring: labelQuery } },
      ({ query }) => reads[`${word}s`](query),
    );

    app.get(one, { schema: { ...described(`get${kind}`, `One ${word}`, object), params: named } }, ({ params }) =>
      reads[word](params.name),
    );

    app.put(
      one,
      { schema: { ...described(`put${kind}`, `Create or update a ${word}`, object), params: named, body: manifest } },
      async ({ actor, params, body }, reply) => {
        const wanted = validateManifest(body, kind);
        checkName(wanted, params.name);
        const [outcome] = await commands.apply(actor, { items: [{ manifest: wanted, path: [] }] });
        if (outcome?.result === "created") reply.code(201);
        return outcome?.object;
      },
    );

    const summary = `Delete a ${word} that has no jobs; with force, ${force}`;
    app.delete(
      one,
      { schema: { ...described(`delete${kind}`, summary, deletion), params: named, querystring: forceQuery } },
      ({ params, query }) => commands[`delete${kind}`](params.name, query.force ?? false),
    );
  }

  app.get(
    "/v1/nodes",
    { schema: { ...described("listNodes", "Nodes, by cluster and name", pageOf(node)), querystring: nodeQuery } },
    ({ query }) => reads.nodes(query),
  );

  app.get(
    "/v1/nodes/:name",
    { schema: { ...described("getNode", "One node, as NAME or CLUSTER/NAME", node), params: named } },
    ({ params }) => reads.node(params.name),
  );

  app.post(
    "/v1/nodes/:name/label",
    { schema: { ...described("labelNode", "Set or remove a node's labels", node), params: named, body: nodeChange } },
    ({ params, body }) => commands.changeNode(params.name, validate(nodeChange, body)),
  );

  for (const [action, summary] of [
    ["drain", "Give a node no new work; nothing is evicted"],
    ["restore", "Let a drained node take work again"],
  ]) {
    app.post(
      `/v1/nodes/:name/${action}`,
      { schema: { ...described(`${action}Node`, `${summary}`, node), params: named } },
      ({ params }) => commands.changeNode(params.name, { drained: action === "drain" }),
    );
  }
}
