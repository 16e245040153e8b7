declare const MUSTER_BUILD: string | undefined;

/** The release, plus a digest of the sources so that two builds of one release differ. The build sets it. */
export const VERSION: string = typeof MUSTER_BUILD === "string" ? MUSTER_BUILD : "0.0.0+unbuilt";
