// The key by which a job's tasks log in to each other. It exists only in a Secret, which the job's service owns, so the
// garbage collector deletes it with that, and Muster needs no right to read, list or delete Secrets.
import { generateKeyPair, type KeyObject } from "node:crypto";
import { promisify } from "node:util";
import { type Container, hasStatus, type KubeObject, namespacedKind, type ObjectMeta } from "../../../kube/index.ts";
import type { GroupSpec, SshAccess } from "../../contract.ts";
import { retryUntilDecided } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import type { PodDraft } from "./template.ts";

interface Secret extends KubeObject {
  immutable?: boolean;
  stringData?: Record<string, string>;
}

const SECRETS = namespacedKind<Secret>("v1", "Secret", "secrets");
const FILES = ["id_rsa", "id_rsa.pub", "authorized_keys", "config"] as const;
const VOLUME = "muster-ssh";
/** sshd refuses keys in a folder that anyone may write to, as the top of a Secret's volume is. */
const FOLDER = "ssh";
const ROOTS_FOLDER = /^\/root(\/|$)/;

export class SshKeys {
  /** The Secret that each job is known to have. */
  readonly #made = new Map<string, string>();

  constructor(private readonly session: ClusterSession) {}

  /**
   * Makes the job's Secret unless it exists. The API server takes only the first of that name, so after a crash or a
   * race every pod still gets the same key.
   */
  async ensure({ jobId, ssh }: GroupSpec, service: ObjectMeta | undefined, deadlineMs: number): Promise<void> {
    if (!ssh || !service || this.#made.get(jobId) === secretName(service)) return;
    const { session } = this;
    const { name, namespace, uid } = service;
    const ownerReferences = [{ apiVersion: "v1", kind: "Service", name, uid }];
    const draft = {
      metadata: { name: secretName(service), namespace, labels: session.marks.labels(jobId), ownerReferences },
      immutable: true,
      stringData: await filesFor(ssh, name),
    };
    try {
      await retryUntilDecided(session, deadlineMs, (options) => session.client.create(SECRETS, draft, options));
    } catch (error) {
      if (hasStatus(error, 403) && error.message.includes("cannot create resource")) {
        throw new Error(
          "its SSH key needs a Secret, which the role muster-ssh in examples/kubernetes/rbac.yaml allows",
        );
      }
      if (!hasStatus(error, 409) || error.reason !== "AlreadyExists") throw error;
    }
    this.#made.set(jobId, draft.metadata.name);
  }

  forget(jobId: string): void {
    this.#made.delete(jobId);
  }
}

/** Mounts the job's key in every container that has nothing of its own at that path. */
export function withSshKey({ metadata, spec }: PodDraft, { path }: SshAccess, service: ObjectMeta): PodDraft {
  const mounting = (container: Container): Container => {
    const { volumeMounts = [] } = container;
    if (!Array.isArray(volumeMounts) || volumeMounts.some((mount) => mount?.mountPath === path)) return container;
    const mount = { name: VOLUME, mountPath: path, subPath: FOLDER, readOnly: true };
    return { ...container, volumeMounts: [...volumeMounts, mount] };
  };
  const secret = {
    secretName: secretName(service),
    items: FILES.map((key) => ({ key, path: `${FOLDER}/${key}` })),
    // The files are root's. ssh refuses a key of its own user's that others can read, and any other user must read it.
    defaultMode: ROOTS_FOLDER.test(path) ? 0o600 : 0o644,
  };
  const containers = { containers: spec.containers.map(mounting), initContainers: spec.initContainers?.map(mounting) };
  return { metadata, spec: { ...spec, ...containers, volumes: [...(spec.volumes ?? []), { name: VOLUME, secret }] } };
}

/** The service's UID makes it a name that nothing else has. */
function secretName({ name, uid }: ObjectMeta): string {
  return `${name}-ssh-${uid}`;
}

/** The key is RSA in PEM, which every version of OpenSSH reads, and scripts expect under the name id_rsa. */
async function filesFor(ssh: SshAccess, service: string): Promise<Record<(typeof FILES)[number], string>> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)("rsa", { modulusLength: 2048 });
  const authorized = authorizedKey(publicKey);
  return {
    id_rsa: privateKey.export({ type: "pkcs1", format: "pem" }).toString(),
    "id_rsa.pub": authorized,
    authorized_keys: authorized,
    config: clientConfig(ssh, service),
  };
}

/** The format is that of RFC 4253, section 6.6. Its integers are signed, so a set top bit needs a zero before it. */
function authorizedKey(key: KeyObject): string {
  const { e = "", n = "" } = key.export({ format: "jwk" });
  const integers = [e, n]
    .map((text) => Buffer.from(text, "base64url"))
    .map((bytes) => (bytes.readInt8() < 0 ? Buffer.concat([Buffer.alloc(1), bytes]) : bytes));
  const fields = [Buffer.from("ssh-rsa"), ...integers].flatMap((bytes) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(bytes.length);
    return [length, bytes];
  });
  return `ssh-rsa ${Buffer.concat(fields).toString("base64")}\n`;
}

/** Open MPI cuts a host's name at its first dot, so the short names must work too. Host keys are the images' own. */
function clientConfig({ groups, port }: SshAccess, service: string): string {
  const tasks = groups.map((group) => `${group}-*`).join(" ");
  return [
    "StrictHostKeyChecking no",
    "UserKnownHostsFile /dev/null",
    "LogLevel ERROR",
    `Host ${tasks} !*.*`,
    `  HostName %h.${service}`,
    `  Port ${port}`,
    `Host *.${service} *.${service}.* localhost`,
    `  Port ${port}`,
    "",
  ].join("\n");
}
