// The requests of a claim that has no devices yet, in the scheduler's terms.
import type { DeviceRequest, ExactDeviceRequest, ResourceClaimSpec } from "../../../kube/index.ts";
import type { DeviceClaim, DeviceConstraint, DeviceOption, Selection } from "../../../model/devices/claim.ts";
import { messageOf } from "../../../model/errors.ts";
import type { Obstacle } from "../../../model/rules.ts";
import { quote } from "../../../model/wording.ts";
import { toToleration } from "../needs/selectors.ts";
import { expressionsOf } from "./classes.ts";
import type { DeviceContext } from "./context.ts";
import { amountOf } from "./pool.ts";

/** Thrown for what keeps a pod waiting. */
export class DeviceObstacle extends Error {
  constructor(
    readonly reason: "DeviceNotReady" | "Unsupported",
    message: string,
    readonly isLasting?: true,
  ) {
    super(message);
  }
}

/** Throws any other error again. */
export function obstacleFrom(error: unknown): Obstacle {
  if (!(error instanceof DeviceObstacle)) throw error;
  const { reason, message, isLasting } = error;
  return isLasting ? { reason, message, isLasting } : { reason, message };
}

export interface Read<Value> {
  readonly value: Value;
  readonly mayBeRemote: boolean;
}

/** `subject` is what messages call the claim. */
export function readClaim(
  names: Pick<DeviceClaim, "name" | "sharedAs">,
  { devices = {} }: ResourceClaimSpec,
  subject: string,
  context: DeviceContext,
): DeviceClaim {
  const requests = (devices.requests ?? []).map((request) => readRequest(request, subject, context));
  const constraints = devices.constraints?.map(
    ({ requests = [], matchAttribute, distinctAttribute }): DeviceConstraint => {
      const attribute = matchAttribute ?? distinctAttribute;
      if (attribute === undefined) throw unsupported(`a constraint of ${subject}`);
      return { type: matchAttribute === undefined ? "distinct" : "match", attribute, requests };
    },
  );
  return {
    ...names,
    mayBeRemote: requests.flat().some(({ mayBeRemote }) => mayBeRemote) || undefined,
    requests: requests.map((options) => options.map(({ value }) => value)),
    constraints,
  };
}

/** Returns the requests of a claim's spec by the names that results give them, `REQUEST` or `REQUEST/OPTION`. */
export function optionsIn({ name, exactly, firstAvailable = [] }: DeviceRequest): [string, ExactDeviceRequest][] {
  return exactly ? [[name, exactly]] : firstAvailable.map((option) => [`${name}/${option.name}`, option]);
}

/** Returns the selection of a class, narrowed by a request. */
export function selectionOf(request: ExactDeviceRequest, subject: string, context: DeviceContext): Selection {
  const { deviceClassName, selectors, tolerations, capacity } = request;
  const deviceClass = context.classNamed(deviceClassName);
  if (!deviceClass) {
    const message = `${subject} names the device class ${quote(deviceClassName)}, which does not exist`;
    throw new DeviceObstacle("DeviceNotReady", message);
  }
  const amounts = Object.entries(capacity?.requests ?? {}).map(([name, text]) => [name, `${amountOf(text)}`]);
  try {
    return {
      selectors: [...expressionsOf(deviceClass.spec.selectors), ...expressionsOf(selectors)],
      tolerations: tolerations?.map(toToleration),
      capacity: amounts.length > 0 ? Object.fromEntries(amounts) : undefined,
    };
  } catch (error) {
    throw unsupported(`a selector of ${subject} or of its class ${quote(deviceClassName)}: ${messageOf(error)}`);
  }
}

/** Works out what the option could be charged. It throws if nothing will do for a reason that no new node would end. */
export function optionFor(
  { name, count, isAdmin }: Pick<DeviceOption, "name" | "count" | "isAdmin">,
  wanted: Selection,
  subject: string,
  context: DeviceContext,
): Read<DeviceOption> {
  const { selection, amounts, mostOnANode, hasRemote, error, faultyPool } = context.survey(wanted);
  if (error !== undefined) throw unsupported(`a selector of ${subject}: ${error}`);
  if (faultyPool !== undefined)
    throw new DeviceObstacle("DeviceNotReady", `${subject} has no device, as ${faultyPool}`);
  const charged = isAdmin ? [] : [...amounts];
  const [fewest, all] = count === "all" ? [1, mostOnANode] : [count, count];
  // Where devices of several resources would do, none of those resources is sure to be charged.
  const sure = charged.length === 1 && !hasRemote ? charged : [];
  const least = Object.fromEntries(sure.map(([resource, [each]]) => [resource, each * fewest]));
  const most = Object.fromEntries(charged.map(([resource, [, each]]) => [resource, each * all]));
  return { value: { name, selection, count, isAdmin, least, most }, mayBeRemote: hasRemote };
}

/** An option that cannot be met is left out of a prioritized list, as long as another is left. */
function readRequest(request: DeviceRequest, subject: string, context: DeviceContext): Read<DeviceOption>[] {
  const obstacles: unknown[] = [];
  const options = optionsIn(request).flatMap(([name, option]) => {
    const { allocationMode = "ExactCount", count = 1, adminAccess, deviceClassName } = option;
    if (allocationMode !== "ExactCount" && allocationMode !== "All")
      throw unsupported(`the allocationMode ${quote(allocationMode)} of ${subject}`);
    const basics = {
      name,
      count: allocationMode === "All" ? ("all" as const) : count,
      isAdmin: adminAccess || undefined,
    };
    const selection = selectionOf(option, subject, context);
    try {
      return optionFor(basics, selection, `${subject} (class ${quote(deviceClassName)})`, context);
    } catch (error) {
      obstacles.push(error);
      return [];
    }
  });
  if (options.length === 0) throw obstacles[0] ?? unsupported(`the request ${quote(request.name)} of ${subject}`);
  return options;
}

function unsupported(what: string): DeviceObstacle {
  return new DeviceObstacle("Unsupported", `Muster cannot evaluate ${what}`);
}
