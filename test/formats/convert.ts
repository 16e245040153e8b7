import { stringify } from "yaml";
import { type ConvertOptions, convertManifests } from "../../src/formats/foreign/convert.ts";
import { readManifests } from "../../src/formats/manifests.ts";

export function yaml(...documents: (string | object)[]) {
  return documents.map((each) => (typeof each === "string" ? each : stringify(each))).join("\n---\n");
}

/** What a file becomes. `warned` is the fields that the warnings name. */
export function convert(input: string | object | (string | object)[], options?: ConvertOptions) {
  const bytes = Buffer.from(yaml(...[input].flat()));
  const { manifests, warnings } = convertManifests(readManifests([{ name: "in.yaml", bytes }]), options);
  const values = manifests.map(({ value }) => value);
  // What a queue says of its origin is tested by applying it.
  const specOf = ({ spec }) => spec && { ...spec, converted: undefined };
  return {
    values,
    spec: values[0] && specOf(values[0]),
    specs: Object.fromEntries(values.map((value) => [value.metadata.name, specOf(value)])),
    warnings,
    warned: warnings.map((warning) => warning.replace(/^(\S+:\d+:\d+: )+/, "").split(": ")[0]),
  };
}

export const object = (apiVersion: string, kind: string, spec: object, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name: "it", ...metadata },
  spec,
});

export const template = (container = {}, spec = {}) => ({
  spec: { restartPolicy: "Never", containers: [{ name: "c", image: "img", ...container }], ...spec },
});

export const batchJob = (spec = {}, metadata = {}) =>
  object("batch/v1", "Job", { template: template({ command: ["true"] }), ...spec }, metadata);

export const volcanoJob = (spec: object) => object("batch.volcano.sh/v1alpha1", "Job", spec);

export const task = (name: string, replicas: number, more = {}) => ({ name, replicas, template: template(), ...more });

export const pytorchJob = (worker = template(), metadata = {}) =>
  object(
    "kubeflow.org/v1",
    "PyTorchJob",
    { pytorchReplicaSpecs: { Worker: { replicas: 3, template: worker }, Master: { template: template() } } },
    metadata,
  );
