import { type RefObject, useLayoutEffect, useState } from "react";
import { Signal, useSignal } from "../api/signal.ts";

const LEAST_PX = { wide: 760, wider: 1000, widest: 1240 } as const;

export type ScreenWidth = keyof typeof LEAST_PX;

const windowPx = new Signal(innerWidth);
addEventListener("resize", () => windowPx.set(innerWidth));

/**
 * Returns the widths that there is room for in a box. They are those of the window, less one more each time that the
 * box's content turns out to overflow it, as with long names.
 */
export function useRoom(box: RefObject<HTMLElement | null>): ScreenWidth[] {
  const px = useSignal(windowPx);
  const [limit, setLimit] = useState<{ px: number; count: number }>();
  const ofWindow = (Object.keys(LEAST_PX) as ScreenWidth[]).filter((width) => px >= LEAST_PX[width]);
  const widths = limit?.px === px ? ofWindow.slice(0, limit.count) : ofWindow;
  useLayoutEffect(() => {
    const { scrollWidth = 0, clientWidth = 0 } = box.current ?? {};
    if (widths.length > 0 && scrollWidth > clientWidth) setLimit({ px, count: widths.length - 1 });
  });
  return widths;
}
