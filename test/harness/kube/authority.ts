import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
  readonly certFile: string;
  readonly keyFile: string;
}

/** A certificate authority whose files are kept in the given folder. */
export class Authority {
  readonly root: KeyPair;

  constructor(private readonly folder: string) {
    this.root = this.#make("/CN=muster-test-ca", []);
  }

  /** Names are such as "IP:127.0.0.1" and "DNS:localhost". */
  server(...names: string[]): KeyPair {
    return this.#issue("/CN=server", ["-addext", `subjectAltName=${names.join(",")}`]);
  }

  user(name: string, groups: readonly string[] = []): KeyPair {
    return this.#issue(`/CN=${name}${groups.map((group) => `/O=${group}`).join("")}`, []);
  }

  #issue(subject: string, extensions: string[]): KeyPair {
    const signer = ["-CA", this.root.certFile, "-CAkey", this.root.keyFile];
    return this.#make(subject, [...signer, "-addext", "basicConstraints=critical,CA:FALSE", ...extensions]);
  }

  #make(subject: string, options: string[]): KeyPair {
    const stem = join(this.folder, randomUUID());
    const [certFile, keyFile] = [`${stem}.crt`, `${stem}.key`];
    const request = "req -x509 -noenc -days 7 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1".split(" ");
    execFileSync("openssl", [...request, "-subj", subject, "-out", certFile, "-keyout", keyFile, ...options], {
      stdio: "pipe",
    });
    return { cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile, "utf8"), certFile, keyFile };
  }
}
