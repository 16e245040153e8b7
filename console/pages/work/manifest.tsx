import type { ReactNode } from "react";
import { Editor } from "../submit/editor.tsx";
import { toYaml } from "./to-yaml.ts";

interface Declared {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly labels?: object };
  readonly spec: object;
}

export default function Manifest({ object: { apiVersion, kind, metadata, spec } }: { object: Declared }): ReactNode {
  const manifest = { apiVersion, kind, metadata: { name: metadata.name, labels: metadata.labels }, spec };
  const text = toYaml(manifest);
  return (
    <div className="panel">
      <Editor key={text} label="Manifest" initial={text} />
    </div>
  );
}
