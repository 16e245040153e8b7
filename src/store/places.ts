import type { Place } from "../model/place.ts";
import type { Collection } from "./collections.ts";

export const PLACES: Collection<Place> = { kind: "places" };
