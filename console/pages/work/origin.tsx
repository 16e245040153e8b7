import type { ReactNode } from "react";
import { Link } from "wouter";
import { addressOf } from "../../ui/address.ts";
import { Relative } from "../../ui/time.tsx";

interface Submitted {
  readonly metadata: { readonly id: string; readonly owner: string; readonly createdAt: string };
  readonly spec: { readonly queue: string };
}

export function Origin({ work: { metadata, spec } }: { work: Submitted }): ReactNode {
  return (
    <>
      <code>{metadata.id}</code> · submitted <Relative at={metadata.createdAt} /> by {metadata.owner} to{" "}
      <Link href={addressOf("/queues", { queue: spec.queue })}>{spec.queue}</Link>
    </>
  );
}
