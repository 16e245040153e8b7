import type { ReactNode } from "react";
import { toYaml } from "../../../src/model/to-yaml.ts";
import { useRights } from "../../api/rights.ts";
import { CopyButton } from "../../ui/copy-button.tsx";
import { Editor } from "../../ui/editor.tsx";
import { Panel } from "../../ui/layout.tsx";

interface Declared {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly owner: string;
    readonly labels?: object;
    readonly annotations?: object;
  };
  readonly spec: object;
}

export default function Manifest({ object: { apiVersion, kind, metadata, spec } }: { object: Declared }): ReactNode {
  const { name, owner, labels, annotations } = metadata;
  const text = toYaml({ apiVersion, kind, metadata: { name, labels, annotations }, spec });
  const isWhole = useRights().user === owner;
  const note = isWhole ? "with its defaults filled in" : "without what only its owner may see";
  return (
    <Panel title="Manifest" note={note} actions={isWhole && <CopyButton text={text} />}>
      <Editor key={text} label="Manifest" initial={text} />
    </Panel>
  );
}
