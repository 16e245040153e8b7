import type { ReactNode } from "react";
import { revealed } from "../../../src/model/hidden-characters.ts";
import type { Approval } from "../../../src/model/schemas/link.ts";
import { toYaml } from "../../../src/model/to-yaml.ts";
import { counted } from "../../ui/amounts.ts";
import { Facts, Tags } from "../../ui/layout.tsx";
import { State } from "../../ui/state.tsx";
import { Moment } from "../../ui/time.tsx";
import { programFacts } from "../work/program.tsx";

export function whereItRuns({ status }: Approval): string {
  return status.runsLocally ? "on this server's own machine, as its user" : "in containers on your clusters";
}

/** Shows what a host asks to run. The summary is only a first look; what is approved is the whole text beside it. */
export function Request({ approval }: { approval: Approval }): ReactNode {
  const { metadata, spec, status } = approval;
  const isSwarm = metadata.of === "Swarm";
  return (
    <>
      {status.runsLocally && (
        <p className="notice waiting">
          <b>No container.</b> It would run {whereItRuns(approval)}.
        </p>
      )}
      <div className="request">
        <div>
          <Facts
            facts={{
              State: <State state={status.state} />,
              Why: status.message && revealed(status.message),
              "Decided by": status.decidedBy,
              Decided: status.decidedAt && <Moment at={status.decidedAt} />,
              "Good until": status.expiresAt && <Moment at={status.expiresAt} />,
              Queue: spec.queue,
              "Time limit": spec.timeLimit ?? (isSwarm ? "None: it runs until it is stopped" : "None"),
            }}
          />
          {spec.groups.map((group) => (
            <Facts
              key={group.name}
              facts={{
                ...(isSwarm
                  ? { Members: group.replicas }
                  : { Group: `${group.name}, ${counted(group.replicas, "task")}` }),
                Datasets: group.inputs?.length ? <Tags tags={group.inputs} /> : undefined,
                ...programFacts(group),
              }}
            />
          ))}
        </div>
        <div>
          <h3>All that would run</h3>
          <pre className="exact">{toYaml(spec)}</pre>
        </div>
      </div>
    </>
  );
}
