import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { hasCode } from "../api/cache.ts";

interface LoadedProps<Data> {
  query: UseQueryResult<Data>;
  /** Wraps the loading indicator or the error that stands in for the answer. */
  frame?: (content: ReactNode) => ReactNode;
  children: (data: Data) => ReactNode;
}

/** Shows a query's answer or its error. During an outage the last answer stays, and the shell shows a notice. */
export function Loaded<Data>({ query, frame = (content) => content, children }: LoadedProps<Data>): ReactNode {
  const { data, error, refetch } = query;
  if (error && (data === undefined || !hasCode(error, "Unavailable"))) {
    return frame(<Failure error={error} retry={refetch} />);
  }
  return data === undefined ? frame(<Loading />) : children(data);
}

export function Loading(): ReactNode {
  return (
    <div className="loading" role="status">
      Loading…
    </div>
  );
}

export function Failure({ error, retry }: { error: Error; retry?: () => unknown }): ReactNode {
  const isMissing = hasCode(error, "NotFound");
  const isFault = !isMissing && !hasCode(error, "Forbidden");
  return (
    <div className="empty" role="alert">
      <strong className={isFault ? "bad" : undefined}>
        {isFault ? "This could not be shown" : isMissing ? "Not found" : "You may not see this"}
      </strong>
      <p>{error.message.replace(/^GET \S+ needs/, "it needs")}</p>
      {retry && isFault && (
        <button type="button" onClick={() => retry()}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}
