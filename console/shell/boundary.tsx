import { Component, type ReactNode, useEffect } from "react";
import { lostAt } from "../api/contact.ts";
import { Failure } from "../ui/loaded.tsx";

const UNFETCHED = new Error("this part of the console could not be fetched; the server is away, or has been upgraded");

/** Shows an error in place of the page that threw it. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    const isUnfetched = /dynamically imported module|module script/.test(error.message);
    return isUnfetched ? <Unfetched /> : <Failure error={error} retry={() => location.reload()} />;
  }
}

/**
 * A browser never asks again for a part that it failed to fetch, so the whole page is loaded anew once the server is next
 * heard. If it was so loaded already and the server has not been away since, that would only go on for ever.
 */
function Unfetched(): ReactNode {
  useEffect(() => {
    const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
    let mayHelp = navigation?.type !== "reload" || lostAt.get() !== undefined;
    return lostAt.subscribe(() => {
      if (lostAt.get() !== undefined) mayHelp = true;
      else if (mayHelp) location.reload();
    });
  }, []);
  return <Failure error={UNFETCHED} retry={() => location.reload()} />;
}
