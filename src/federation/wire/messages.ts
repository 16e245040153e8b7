import { z } from "zod";
import { ERROR_STATUS, type ErrorCode } from "../../model/errors.ts";
import { revealed } from "../../model/hidden-characters.ts";
import { parseJson } from "../../model/json.ts";
import { LIMITS } from "../../model/limits.ts";
import { jobId, partyMessage } from "../../model/schemas/joint.ts";
import { partyName } from "../../model/schemas/party.ts";
import { validate } from "../../model/schemas/validate.ts";

export const PROTOCOL = 1;
export const MOST_MESSAGE_BYTES = 1024 * 1024;
/** This is enough for a report on each task of the largest gang. */
const MOST_MESSAGE_VALUES = 150_000;
/** The most objects of each kind on one link. */
export const MOST_OBJECTS = 1000;

/** A token is 32 bytes: a key, a nonce or a secret. */
export const token = z.base64url().length(43);
const signature = z.base64url().max(128);
const id = z.int().min(0);
/** An object's key is KIND/NAME. */
const key = z.string().regex(/^[a-z-]{1,32}\/[\w-]{1,64}$/);

const question = z.discriminatedUnion("ask", [
  z.strictObject({ ask: z.literal("index"), keys: z.array(key).max(8 * MOST_OBJECTS) }),
  z.strictObject({ ask: z.literal("put"), key, value: z.unknown().optional() }),
  z.strictObject({
    ask: z.literal("logs"),
    stream: id,
    job: jobId,
    task: z.string().regex(/^[a-z0-9-]{1,48}$/),
    attempt: id,
    follow: z.boolean(),
  }),
]);

const message = z.discriminatedUnion("type", [
  z.object({ type: z.literal("hello"), party: partyName, key: token, nonce: token, isBound: z.boolean() }),
  z.object({ type: z.literal("challenge"), nonce: token, signature }),
  z.object({ type: z.literal("proof"), signature, secret: token.optional(), isLeaving: z.boolean().optional() }),
  z.object({ type: z.literal("welcome") }),
  z.object({ type: z.literal("refusal"), code: z.string().max(64).overwrite(revealed), message: partyMessage }),
  z.object({ type: z.literal("ping") }),
  // No request with an id below `floor` is awaited any more.
  z.object({ type: z.literal("request"), id, floor: id, question }),
  z.object({
    type: z.literal("answer"),
    id,
    value: z.unknown().optional(),
    error: z
      .object({ code: z.enum(Object.keys(ERROR_STATUS) as ErrorCode[]).catch("Internal"), message: partyMessage })
      .optional(),
  }),
]);

export type Message = z.output<typeof message>;
export type Question = z.output<typeof question>;

export class Refused extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function encode(value: Message): string {
  return JSON.stringify(value.type === "hello" ? { ...value, protocol: PROTOCOL } : value);
}

/** Parses a message. The protocol version is checked first, since nothing else need be the same in another version. */
export function decode(written: string): Message {
  if (written.length > MOST_MESSAGE_BYTES) throw new Error("a message was too large");
  const value = parseJson(written, "a message", MOST_MESSAGE_VALUES, LIMITS.yamlDepth + 9);
  const { type, protocol } = Object(value);
  if (type === "hello" && protocol !== PROTOCOL) {
    const theirs = Number.isSafeInteger(protocol) ? `version ${protocol}` : "that version";
    const advice = `this server speaks version ${PROTOCOL}; upgrade the older of the two`;
    throw new Refused("UnknownProtocol", `${theirs} of the link protocol is not known here: ${advice}`);
  }
  return validate(message, value);
}
