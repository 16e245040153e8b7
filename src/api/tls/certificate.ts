import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { messageOf } from "../../model/errors.ts";
import type { Logger } from "../../runtime/logger.ts";

const POLL_EVERY_MS = 2000;

export interface CertificateFiles {
  readonly certFile: string;
  readonly keyFile: string;
}

interface Certificate {
  readonly cert: string;
  readonly key: string;
}

/** Reads a certificate and its key, and throws unless they match. */
export async function readCertificate({ certFile, keyFile }: CertificateFiles): Promise<Certificate> {
  // The files are read in turn, so that with both missing the error is the same each time, and a follower logs it once.
  const cert = await readFile(certFile, "utf8");
  const key = await readFile(keyFile, "utf8");
  if (cert === "" || key === "") throw new Error(`${cert === "" ? certFile : keyFile} is empty`);
  const check = (parts: Partial<Certificate>, fault: string): void => {
    try {
      createSecureContext(parts);
    } catch (error) {
      throw new Error(`${fault} (${messageOf(error)})`);
    }
  };
  check({ cert }, `${certFile} is not a usable certificate in PEM`);
  check({ key }, `${keyFile} is not a private key in PEM with no passphrase`);
  check({ cert, key }, `${keyFile} is not the key of ${certFile}`);
  return { cert, key };
}

/**
 * Gives the server each new certificate, until the returned function is called. It polls, since a mounted Secret
 * changes by a swap of links, which a watch on the file misses. While a pair is half written, the old one serves.
 */
export function followCertificate(
  server: { setSecureContext(certificate: Certificate): void },
  files: CertificateFiles,
  first: Certificate,
  log: Logger,
): () => void {
  let current = first;
  let lastFault: string | undefined;
  const poll = async (): Promise<void> => {
    try {
      const found = await readCertificate(files);
      lastFault = undefined;
      if (found.cert === current.cert && found.key === current.key) return;
      server.setSecureContext(found);
      current = found;
      log.info({ file: files.certFile }, "serving a new certificate");
    } catch (error) {
      if (messageOf(error) === lastFault) return;
      lastFault = messageOf(error);
      log.warn({ file: files.certFile, error: lastFault }, "cannot use the new certificate; the old one still serves");
    }
  };
  const timer = setInterval(poll, POLL_EVERY_MS).unref();
  return () => clearInterval(timer);
}
