import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { quote } from "../wording.ts";
import { checkContainer, containerFields, inOwnForms } from "./container-forms.ts";
import { type Checker, checkerAt, crossCheck, mappingsIn } from "./cross-check.ts";
import * as field from "./fields.ts";
import { checkProgram } from "./job-checks.ts";
import { group, specFields as jobFields } from "./job-spec.ts";
import { LINK_STATES, partyName } from "./party.ts";

export const SWARM_STATES = ["Waiting", "Changing", "Ready", "Halted", "Unknown", "Idle", "Deleting"] as const;
const MEMBER_STATES = ["Waiting", "Starting", "Running", "Stopping"] as const;

/** A swarm's name becomes the name of a service, so it is a DNS label. */
const swarmName = field.patterned(
  /^[a-z]([a-z0-9-]*[a-z0-9])?$/,
  LIMITS.swarmNameLength,
  'use lower-case letters, digits and "-", and start with a letter',
);

const portNumber = z.int().min(1).max(65_535);
const port = z.strictObject({ name: field.dnsLabel(15).optional(), port: portNumber });
const probedPort = portNumber.optional().describe("Default: the first of ports");

const probe = z.strictObject({
  http: z
    .strictObject({
      port: probedPort,
      path: field.patterned(/^\/[!-~]*$/, 1024, 'start with "/", and use no spaces').default("/"),
    })
    .optional()
    .describe("Ready while a GET is answered with a status from 200 to 399"),
  tcp: z.strictObject({ port: probedPort }).optional().describe("Ready while a connection is accepted"),
  command: z.array(field.argument).min(1).optional().describe("Ready while this exits 0"),
  period: field.positiveDuration.prefault("2s"),
  timeout: field.positiveDuration.prefault("2s"),
  failures: z.int().min(1).max(1000).default(3).describe("How many in a row make a ready member not ready"),
});

const ownTemplate = group.omit({ name: true, replicas: true, minReplicas: true, party: true, inputs: true }).extend({
  ready: probe.optional().describe("Default: a member is ready once it has started"),
  ports: z
    .array(
      z
        .union([portNumber, port])
        .transform((entry): z.input<typeof port> => (typeof entry === "number" ? { port: entry } : entry))
        .pipe(port),
    )
    .max(LIMITS.ports)
    .optional()
    .describe("TCP ports of the swarm's service, which leads to its ready members"),
});

const template = ownTemplate
  .extend(containerFields)
  .check(checkContainer)
  .transform((written): z.input<typeof ownTemplate> => inOwnForms(written))
  .pipe(ownTemplate);

const specFields = jobFields
  .pick({ queue: true, priority: true, preemptOwn: true, gracePeriod: true, after: true, clusters: true })
  .extend({
    replicas: z.int().min(0).max(LIMITS.members).default(1),
    items: z
      .array(field.text(LIMITS.itemLength))
      .max(LIMITS.items)
      .optional()
      .describe("Each has at most one owner at any moment"),
    handover: z
      .enum(["restart", "live"])
      .default("restart")
      .describe("restart: any program. live: members watch and acknowledge"),
    handoverTimeout: field.positiveDuration.prefault("30s").describe("How long a live member has to acknowledge"),
    readyTimeout: field.positiveDuration
      .prefault("1m")
      .describe("How long a member has to be ready again, before it loses its share or a rollout halts"),
    minReadyTime: field.duration
      .prefault("2s")
      .describe("How long a new member must be ready before the next is rolled"),
    template,
    parties: z
      .array(
        z.strictObject({
          party: partyName,
          replicas: z.int().min(0).max(LIMITS.members).default(1),
          template: template.optional().describe("Default: the swarm's"),
        }),
      )
      .max(LIMITS.groups)
      .optional()
      .describe("Members at other parties. They get no items"),
  });

export type SwarmSpec = z.output<typeof specFields>;
export type SwarmTemplate = SwarmSpec["template"];

function checkSpec({ items = [], template, parties }: SwarmSpec, checker: Checker): void {
  const { refuse, isSound } = checker;
  checkTemplate(template, checkerAt(checker, "template"));
  const others = mappingsIn(parties).slice(0, LIMITS.groups);
  for (const [{ party, template: theirs }, at] of others) {
    const isRepeated = others.some(([other, before]) => before < at && other.party === party);
    if (isRepeated && isSound("parties", at, "party")) refuse(["parties", at], `${party} is given twice`);
    checkTemplate(theirs, checkerAt(checker, "parties", at, "template"));
  }
  const firsts = new Map<string, number>();
  let faults = 0;
  for (const [at, item] of Array.isArray(items) ? items.entries() : []) {
    if (typeof item !== "string" || faults > LIMITS.faults) continue;
    const first = firsts.get(item) ?? at;
    firsts.set(item, first);
    if (item === "") refuse(["items", at], "must not be empty");
    else if (first < at) refuse(["items", at], `${quote(item)} is given twice, first as items[${first}]`);
    if (item === "" || first < at) faults++;
  }
}

function checkTemplate(template: SwarmTemplate | undefined, checker: Checker): void {
  if (!template || mappingsIn([template]).length === 0) return;
  const { refuse, isSound, hasSlipFor } = checker;
  const { ports, ready } = template;
  checkProgram(template, checker);
  const sound = mappingsIn(ports)
    .slice(0, LIMITS.ports)
    .filter(([, at]) => isSound("ports", at));
  for (const [{ name, port }, at] of sound) {
    const [duplicate] =
      sound.find(([other, before]) => before < at && (other.port === port || (name && other.name === name))) ?? [];
    if (duplicate) refuse(["ports", at], `${duplicate.port === port ? port : `"${name}"`} is given twice`);
  }
  if (!ready || mappingsIn([ready]).length === 0) return;
  const ways = (["http", "tcp", "command"] as const).filter((way) => ready[way] !== undefined);
  if (ways.length !== 1 && !hasSlipFor(["ready"], ["http", "tcp", "command"])) {
    refuse(["ready"], 'needs exactly one of "http", "tcp" and "command"');
  }
  if (ready.command?.[0] === "") refuse(["ready", "command", 0], "the program's name is empty");
  for (const way of ["http", "tcp"] as const) {
    if (!ready[way] || !isSound("ready", way) || ready[way].port !== undefined || ports?.length) continue;
    if (isSound("ports")) refuse(["ready", way], 'needs a "port", since the template has no "ports"');
  }
}

export const swarmManifest = z.strictObject({
  apiVersion: field.apiVersion,
  kind: z.literal("Swarm").default("Swarm"),
  metadata: z.strictObject({
    name: swarmName,
    labels: field.labels.optional(),
    id: field.setByServer,
    owner: field.setByServer,
    createdAt: field.setByServer,
  }),
  spec: specFields.check(crossCheck(checkSpec)),
  status: field.setByServer,
});

/** A swarm as a person writes it. */
export type SwarmManifest = z.input<typeof swarmManifest>;
export type ValidSwarm = z.output<typeof swarmManifest>;

const member = z.object({
  index: z.int(),
  id: z.string().describe("The same through restarts"),
  task: z.string().describe("What logs, exec and kill call it"),
  address: z.string().optional().describe("The same through restarts; absent until the swarm has a cluster"),
  state: z.enum(MEMBER_STATES),
  ...field.statusText,
  ready: z.boolean(),
  upToDate: z.boolean().describe("Whether it has the newest template"),
  restarts: z.int(),
  node: z.string().optional(),
  version: z.int().optional().describe("Of its assignment"),
  itemCount: z.int(),
  items: z.array(z.string()).describe("Those that it holds, and so also those that it has yet to give up"),
});

const partyStatus = z.object({
  party: z.string(),
  link: z.enum(LINK_STATES).optional(),
  state: z.enum([...SWARM_STATES, "Rejected"]),
  ...field.statusText,
  replicas: z.int(),
  readyReplicas: z.int(),
  updatedReplicas: z.int(),
});

export type SwarmPartyStatus = z.output<typeof partyStatus>;

export const swarm = z.object({
  apiVersion: z.literal(field.API_VERSION),
  kind: z.literal("Swarm"),
  metadata: field.storedMetadata.extend({ id: z.string(), owner: z.string() }),
  spec: specFields,
  status: z.object({
    state: z.enum(SWARM_STATES),
    ...field.statusText,
    cluster: z.string().optional(),
    service: z.string().optional().describe("The host at which its ports lead to ready members"),
    version: z.int().describe("Of the newest assignment; 0 before the first"),
    replicas: z.int().describe("Members that have a task"),
    readyReplicas: z.int(),
    updatedReplicas: z.int(),
    itemCount: z.int(),
    heldItemCount: z.int(),
    members: z.array(member),
    parties: z.array(partyStatus).optional().describe("The counts above leave these out"),
    copyOf: z
      .object({ host: z.string(), approval: z.string().optional().describe("The id of the version that runs") })
      .optional()
      .describe("Present if it runs here for another party"),
  }),
});

export type Swarm = z.output<typeof swarm>;
export type SwarmMember = z.output<typeof member>;

/** What a member is told. */
export const assignment = z.object({
  version: z.int().describe("Higher than that of any assignment before it, so it can fence off an earlier owner"),
  index: z.int(),
  items: z.array(z.string()),
  peers: z.array(z.string()).describe("Every member's address, by index"),
});

export type Assignment = z.output<typeof assignment>;

export const scaleRequest = z.strictObject({
  replicas: z.int().min(0),
  group: z.string().optional().describe("Of a job that has several"),
});
