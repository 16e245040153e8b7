import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { useLocation } from "wouter";
import type { JobManifest } from "../../../src/model/schemas/job.ts";
import { client, insights } from "../../api/client.ts";
import { useAll } from "../../api/queries.ts";
import { Action } from "../../ui/action.tsx";
import { addressOf, jobAddress } from "../../ui/address.ts";
import { counted } from "../../ui/amounts.ts";
import { Editor, type EditorHandle } from "../../ui/editor.tsx";
import { Page, Panel } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { draft } from "./draft.ts";
import { DryRun } from "./dry-run.tsx";
import { examplesFor } from "./examples.ts";

const TYPING_PAUSE_MS = 400;

export default function SubmitPage(): ReactNode {
  const clusters = useAll("clusters");
  return (
    <Page
      title="Submit"
      summary={'YAML or JSON, as for "muster submit". Several jobs are made all together, or not at all.'}
    >
      <Loaded query={clusters}>{(all) => <Form examples={examplesFor(all)} />}</Loaded>
    </Page>
  );
}

function Form({ examples }: { examples: ReadonlyMap<string, string> }): ReactNode {
  const [, navigate] = useLocation();
  const editor = useRef<EditorHandle>(null);
  const [text, setText] = useState(() => draft.read() ?? examples.get("Gang") ?? "");
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const check = useQuery({
    queryKey: ["check", settled],
    queryFn: () => insights.check(settled),
    placeholderData: keepPreviousData,
    // A dry run is real work for the scheduler, so it is not repeated at every event.
    refetchInterval: 15_000,
    meta: { still: true },
  });
  const isCurrent = text === settled && !check.isPlaceholderData;
  const manifests = (isCurrent && check.data?.manifests) || [];
  const objection = isCurrent ? check.data?.objection : undefined;

  const submit = async (): Promise<void> => {
    const [first, second] = await client.submit(manifests as JobManifest[], { idempotencyKey: draft.key() });
    draft.sent();
    if (first) navigate(second ? addressOf("/jobs", { owner: first.metadata.owner }) : jobAddress(first.metadata.id));
  };
  const edit = (edited: string): void => {
    setText(edited);
    draft.write(edited);
  };
  const starters = [...examples].map(([name, example]) => (
    <button key={name} type="button" onClick={() => editor.current?.replace(example)}>
      {name}
    </button>
  ));
  const send = (
    <Action
      name={`Submit ${manifests.length > 1 ? counted(manifests.length, "job") : "the job"}`}
      kind="primary"
      disabled={manifests.length === 0 || objection !== undefined}
      run={submit}
    />
  );
  return (
    <div className="columns even">
      <Panel
        title="Manifest"
        actions={
          <>
            <span className="muted">Start from</span>
            {starters}
          </>
        }
      >
        <Editor
          ref={editor}
          label="Manifest"
          initial={text}
          onChange={edit}
          faults={isCurrent ? check.data?.faults : undefined}
        />
      </Panel>
      <Panel title="Dry run" note={isCurrent ? "nothing has been made" : "checking…"} actions={send}>
        {objection && <p className="notice bad">{objection}</p>}
        <div aria-live="polite" aria-busy={!isCurrent}>
          <Loaded query={check}>
            {(result) => <DryRun result={result} onFault={(fault) => editor.current?.goTo(fault)} />}
          </Loaded>
        </div>
      </Panel>
    </div>
  );
}
