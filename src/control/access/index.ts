// Who may do what to a job or a queue, and what each may see of it.

export {
  changedFields,
  checkMaySubmit,
  checkMayWriteQueue,
  isQueueAdmin,
  manages,
  maySubmit,
  requireManager,
} from "./permissions.ts";
export { checkMayDrive, checkPowers, checkPriority, highestPriority, notOpen } from "./powers.ts";
export { HIDDEN, programFor, refuseHidden, specFor, statusFor, type Visibility, visibilityOf } from "./visibility.ts";
