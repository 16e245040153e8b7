// Who may do what to a job or a queue, and what each may see of it.

export { HIDDEN, programFor, type Sight, sightOf, specFor, statusFor } from "./discretion.ts";
export {
  changedFields,
  checkMaySubmit,
  checkMayWriteQueue,
  isQueueAdmin,
  manages,
  requireManager,
} from "./permissions.ts";
export { checkMayDrive, checkPowers, checkPriority, notOpen } from "./powers.ts";
