import { systemClock } from "../../runtime/clock.ts";
import { Controller, type ControllerOptions } from "../../runtime/controller.ts";
import type { ClusterSession } from "./session.ts";

/** A work queue that lasts as long as the connection does. */
export function controllerIn<Key>(
  { signal }: ClusterSession,
  options: Omit<ControllerOptions<Key>, "clock">,
): Controller<Key> {
  const controller = new Controller({ clock: systemClock, ...options });
  signal.addEventListener("abort", () => controller.stop());
  return controller;
}
