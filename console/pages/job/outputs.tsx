import type { ReactNode } from "react";
import { Link } from "wouter";
import { foldersAbove, lastPart } from "../../../src/model/files.ts";
import { revealed } from "../../../src/model/hidden-characters.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import { useAddress } from "../../ui/address.ts";
import { Select } from "../../ui/controls.tsx";
import { OutputsFolder } from "./outputs-folder.tsx";
import { type OutputsPlace, outputsAddress, placeIn } from "./outputs-place.tsx";
import { OutputsByTask } from "./outputs-tasks.tsx";

/** The job's saved outputs, a folder at a time. As with `muster cp`, a gang has one, and an array one for each task. */
export function Outputs({ job }: { job: Job }): ReactNode {
  const [params] = useAddress();
  const place = placeIn(params);
  const isArray = job.spec.gang === "none";
  const heading = <Breadcrumbs job={job} place={place} />;
  return (
    <section className="panel outputs" aria-label="Outputs">
      {isArray && place.task === undefined ? (
        <OutputsByTask job={job} heading={heading} />
      ) : (
        <OutputsFolder job={job} place={place} heading={heading}>
          {!isArray && job.status.attempt > 1 && <AttemptPicker attempts={job.status.attempt} />}
        </OutputsFolder>
      )}
    </section>
  );
}

function Breadcrumbs({ job, place }: { job: Job; place: OutputsPlace }): ReactNode {
  const { path = "", task, attempt } = place;
  const isArray = job.spec.gang === "none";
  const steps: [string, OutputsPlace][] = [["Outputs", isArray ? {} : { attempt }]];
  if (task) steps.push([isArray && attempt && attempt > 1 ? `${task}, attempt ${attempt}` : task, { task, attempt }]);
  for (const each of path ? [...foldersAbove(path), path] : []) steps.push([lastPart(each), { ...place, path: each }]);
  return (
    <nav aria-label="Folder">
      <ol className="breadcrumbs">
        {steps.map(([name, to], at) => {
          const address = outputsAddress(job, to);
          return (
            <li key={address}>
              <Link href={address} aria-current={at === steps.length - 1 ? "location" : undefined}>
                {revealed(name)}
              </Link>
            </li>
          );
        })}
      </ol>
    </nav>
  );
}

function AttemptPicker({ attempts }: { attempts: number }): ReactNode {
  const [params, change] = useAddress();
  return (
    <Select
      label="Attempt"
      choices={["", ...Array.from({ length: attempts }, (_, at) => `${attempts - at}`)]}
      value={params.get("attempt") ?? ""}
      nameOf={(attempt) => (attempt ? `Attempt ${attempt}` : "Latest saved")}
      onChange={(attempt) => change({ attempt, cursor: undefined })}
    />
  );
}
