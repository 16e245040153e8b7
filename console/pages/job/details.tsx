import type { ReactNode } from "react";
import { Link } from "wouter";
import { revealed } from "../../../src/model/hidden-characters.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import { topologyText } from "../../../src/model/topology.ts";
import { abridged } from "../../../src/model/wording.ts";
import { jobAddress } from "../../ui/address.ts";
import { counted } from "../../ui/amounts.ts";
import { Facts, Panel, pairsOf, Tags } from "../../ui/layout.tsx";
import { Moment } from "../../ui/time.tsx";
import { programFacts } from "../work/program.tsx";

const GANGS = { hard: "All together", soft: "Together, until its timeout", none: "Each by itself" } as const;

export function Details({ job: { metadata, spec, status } }: { job: Job }): ReactNode {
  const { source, parent, joint, labels, annotations = {} } = metadata;
  return (
    <div className="stack">
      <Panel title="Details">
        <Facts
          facts={{
            Number: `${metadata.number}`,
            Cluster: status.cluster,
            "Made by": source && [source.kind, source.name, "in", source.namespace].filter(Boolean).join(" "),
            "Its own status": status.rawStatus,
            "Part of": parent ? <JobLink id={parent} /> : joint && `${joint.job} at ${joint.host}`,
            Parts: status.children?.[0] && (
              <span className="row">
                {status.children.map((id) => (
                  <JobLink key={id} id={id} />
                ))}
              </span>
            ),
            "Exit code": status.exitCode,
            Priority: spec.priority,
            "Preempts own jobs": spec.preemptOwn && "Yes",
            "Tasks start": GANGS[spec.gang],
            Topology: spec.topology && topologyText(spec.topology),
            "At once": spec.parallelism,
            "Time limit": spec.timeLimit ?? "None",
            "At its time limit": spec.onTimeLimit === "requeue" && "It queues again",
            Requeues: status.requeues,
            "Warning signal": spec.signal,
            "Hung after": spec.hangTimeout,
            Attempt: status.attempt > 1 && status.attempt,
            Retries: spec.retries || undefined,
            Submitted: <Moment at={metadata.createdAt} />,
            Started: status.startedAt && <Moment at={status.startedAt} />,
            Finished: status.finishedAt && <Moment at={status.finishedAt} />,
            Labels: labels && Object.keys(labels).length > 0 && <Tags tags={pairsOf(labels)} />,
          }}
        />
      </Panel>
      {Object.keys(annotations).length > 0 && (
        <Panel title="Annotations">
          <Facts
            facts={Object.fromEntries(
              Object.entries(annotations).map(([key, text]) => [key, abridged(revealed(text))]),
            )}
          />
        </Panel>
      )}
      {spec.groups.map((group) => (
        <Panel key={group.name} title={`Group ${group.name}`} note={counted(group.replicas, "task")}>
          <Facts
            facts={{
              Party: group.party,
              Datasets: group.inputs?.join(", "),
              "At least": group.minReplicas,
              Topology: group.topology && topologyText(group.topology),
              ...programFacts(group),
            }}
          />
        </Panel>
      ))}
    </div>
  );
}

function JobLink({ id }: { id: string }): ReactNode {
  return <Link href={jobAddress(id)}>{id}</Link>;
}
