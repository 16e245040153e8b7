// These components bring large libraries with them, so they are fetched when first shown.
import { lazy } from "react";

export const Terminal = lazy(() => import("./terminal.tsx"));
export const Manifest = lazy(() => import("./manifest.tsx"));
