import type { ReactNode } from "react";
import type { CheckResult, Remark } from "../../../src/model/schemas/insights.ts";
import type { Forecast } from "../../../src/model/schemas/requests.ts";
import { counted } from "../../ui/amounts.ts";
import { State, type Tone } from "../../ui/state.tsx";
import { Prospects } from "../job/verdict.tsx";

const MOST_SHOWN = 20;
const FITS: Readonly<Record<Forecast["clusters"][number]["fits"], { state: string; tone: Tone }>> = {
  now: { state: "Fits now", tone: "good" },
  later: { state: "Fits later", tone: "waiting" },
  never: { state: "Never fits", tone: "bad" },
};

export function DryRun({ result, onFault }: { result: CheckResult; onFault: (fault: Remark) => void }): ReactNode {
  const { faults, warnings, forecasts } = result;
  return (
    <ul className="dry-run">
      {[...faults, ...warnings].map((fault) => (
        <li key={`${fault.line}:${fault.column}:${fault.message}`} className="fault">
          {fault.line !== undefined && (
            <button type="button" onClick={() => onFault(fault)}>
              Line {fault.line}
            </button>
          )}
          <p className={faults.includes(fault) ? "bad" : "muted"}>{fault.message}</p>
        </li>
      ))}
      {forecasts.slice(0, MOST_SHOWN).map((forecast, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: jobs may share a name
        <li key={at}>
          <h3>{forecast.name}</h3>
          <p>
            {forecast.objection ? (
              <span className="bad">It {forecast.objection}.</span>
            ) : (
              `Estimated start: ${forecast.estimate}`
            )}
          </p>
          <Prospects {...forecast} />
          <ul className="health">
            {forecast.clusters.map(({ cluster, fits, message }) => (
              <li key={cluster}>
                <b>{cluster}</b>
                <State {...FITS[fits]} />
                <p className="muted">{message}</p>
              </li>
            ))}
          </ul>
        </li>
      ))}
      {forecasts.length > MOST_SHOWN && (
        <li className="muted">and {counted(forecasts.length - MOST_SHOWN, "more job")}</li>
      )}
    </ul>
  );
}
