// The port to other parties, which federation implements.

export { asCode, checkOfferSize, requireMember } from "./offers.ts";
export type {
  Part,
  Parties,
  PartiesRef,
  PartObstacle,
  RemoteTask,
  SharedManifest,
  SharedPlan,
  SharedSwarm,
} from "./port.ts";
