import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import type { LogLine } from "../../../src/client/log-lines.ts";

const LINE_PX = 19;

interface LogViewProps {
  lines: readonly LogLine[];
  /** Its matches are marked. It must capture all that it matches. */
  pattern: RegExp | undefined;
  showsTask: boolean;
  wraps: boolean;
}

/** Draws only the lines that are in view, and keeps to the end until the reader scrolls up. */
export function LogView({ lines, pattern, showsTask, wraps }: LogViewProps): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const lastTop = useRef(0);
  const [isAtEnd, setAtEnd] = useState(true);
  const rows = useVirtualizer({
    count: lines.length,
    getScrollElement: () => box.current,
    getItemKey: (index) => lines[index]?.number ?? index,
    estimateSize: () => LINE_PX,
    overscan: 20,
  });
  const [shown, height] = [rows.getVirtualItems(), rows.getTotalSize()];
  useLayoutEffect(() => {
    if (isAtEnd && box.current) box.current.scrollTop = height;
  }, [isAtEnd, height]);
  const onScroll = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement): void => {
    // The end also moves away when wrapped lines are measured, and that is not the reader's doing.
    if (scrollHeight - scrollTop - clientHeight < 2 * LINE_PX) setAtEnd(true);
    else if (scrollTop < lastTop.current) setAtEnd(false);
    lastTop.current = scrollTop;
  };
  return (
    <div className={wraps ? "log wrapped" : "log"}>
      <div
        ref={box}
        role="log"
        aria-label="Output"
        aria-live="off"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and a keyboard must be able to do that
        tabIndex={0}
        onScroll={({ currentTarget }) => onScroll(currentTarget)}
      >
        <div style={{ height, paddingTop: shown[0]?.start, lineHeight: `${LINE_PX}px` }}>
          {shown.map(({ index, key }) => {
            const { number, task, text = "", isGap } = lines[index] ?? {};
            return (
              <p
                key={key}
                ref={wraps ? rows.measureElement : undefined}
                data-index={index}
                data-number={number}
                className={isGap ? "gap" : undefined}
              >
                {showsTask && <span className="muted">{task} </span>}
                {pattern ? marked(text, pattern) : text}
              </p>
            );
          })}
        </div>
      </div>
      {!isAtEnd && (
        <button type="button" onClick={() => setAtEnd(true)}>
          Go to the end
        </button>
      )}
    </div>
  );
}

/** Splitting on a pattern that captures leaves the matches at the odd places. */
function marked(text: string, pattern: RegExp): ReactNode[] {
  // biome-ignore lint/suspicious/noArrayIndexKey: a piece has no identity but its place
  return text.split(pattern).map((piece, at) => (at % 2 === 1 ? <mark key={at}>{piece}</mark> : piece));
}
