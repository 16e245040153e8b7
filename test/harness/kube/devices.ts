// What a DRA driver publishes, and what its users write.

export const DRIVER = "gpu.example.com";

/** The features of dynamic resource allocation that Kubernetes 1.34 has off by default. */
export const DEVICE_FEATURES = {
  featureGates: [
    "DRAExtendedResource",
    "DRAConsumableCapacity",
    "DRAPartitionableDevices",
    "DRADeviceTaints",
    "DRADeviceBindingConditions",
  ],
  apiServerFlags: ["--runtime-config=resource.k8s.io/v1alpha3=true"],
};

const apiVersion = "resource.k8s.io/v1";

/** In an expression, `A.` stands for the attributes of the usual driver. */
export function selectorsOf(cel?: string) {
  return cel && [{ cel: { expression: cel.replaceAll("A.", `device.attributes["${DRIVER}"].`) } }];
}

/** Each device has its attributes as plain values, and any other fields of a device under `more`. */
export function sliceOf(node: string, { driver = DRIVER, devices, ...spec }) {
  const typed = (value) => ({ [{ number: "int", boolean: "bool", string: "string" }[typeof value]]: value });
  const listed = Object.entries(devices).map(([name, { more, ...attributes }]) => ({
    name,
    attributes: Object.fromEntries(Object.entries(attributes).map(([key, value]) => [key, typed(value)])),
    ...more,
  }));
  const pool = { name: node, generation: 1, resourceSliceCount: 1 };
  const nodeName = spec.allNodes || spec.nodeSelector ? undefined : node;
  const metadata = { name: `${node}-${driver}` };
  return { apiVersion, kind: "ResourceSlice", metadata, spec: { driver, pool, nodeName, devices: listed, ...spec } };
}

export function classOf(name: string, { cel = "true", ...spec } = {}) {
  return { apiVersion, kind: "DeviceClass", metadata: { name }, spec: { selectors: selectorsOf(cel), ...spec } };
}

/** A template, or a `shared` claim. It has `requests`, or is one, with `options` for a prioritized list. */
export function claimOf(name: string, { namespace, shared, requests, constraints, ...only } = {}) {
  const exact = ({ class: deviceClassName = "any", cel, ...rest }) => ({
    deviceClassName,
    selectors: selectorsOf(cel),
    ...rest,
  });
  const toRequest = ({ options, ...request }, at) => ({
    name: `r${at}`,
    ...(options
      ? { firstAvailable: options.map((each, at) => ({ name: `o${at}`, ...exact(each) })) }
      : { exactly: exact(request) }),
  });
  const spec = { devices: { requests: (requests ?? [only]).map(toRequest), constraints } };
  const metadata = { name, namespace };
  if (shared) return { apiVersion, kind: "ResourceClaim", metadata, spec };
  return { apiVersion, kind: "ResourceClaimTemplate", metadata, spec: { spec } };
}

export function fromTemplate(name: string) {
  return { resourceClaims: [{ name: "devices", resourceClaimTemplateName: name }] };
}

export function sharing(name: string) {
  return { resourceClaims: [{ name: "devices", resourceClaimName: name }] };
}

/** So many devices with no attributes, called d0 and so on. */
export function plainDevices(count: number, device = {}) {
  return Object.fromEntries(Array.from({ length: count }, (_, at) => [`d${at}`, device]));
}
