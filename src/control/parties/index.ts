// The port to other parties, which federation implements.

export { asCode, checkOfferSize, requireMember } from "./offers.ts";
export type {
  PartObstacle,
  Part,
  Parties,
  PartiesRef,
  RemoteTask,
  SharedManifest,
  SharedPlan,
  SharedSwarm,
} from "./port.ts";
