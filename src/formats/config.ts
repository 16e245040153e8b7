import { type ServerConfig, serverConfig } from "../model/schemas/config.ts";
import { validate } from "../model/schemas/validate.ts";
import { readDocuments } from "./documents.ts";
import { pathFrom, withAbsolutePaths } from "./paths.ts";
import { Shape } from "./shape.ts";
import { type Located, refusal, type Source, withPlaces } from "./source.ts";

/** A server's configuration, checked, with its paths made absolute. An empty file gives the defaults. */
export function readConfig(source: Source): Located<ServerConfig> {
  const [first, second] = readDocuments(source, Shape.of(serverConfig));
  if (second) throw refusal(second.locate([]), "a configuration is one document, and this is a second");
  const { value, locate } = first ?? { value: {}, locate: () => source.name };
  try {
    return { value: resolvePaths(validate(serverConfig, value), source.name), locate };
  } catch (error) {
    throw withPlaces(error, locate);
  }
}

function resolvePaths(config: ServerConfig, file: string): ServerConfig {
  return {
    ...config,
    kubeconfig: config.kubeconfig && pathFrom(file, config.kubeconfig),
    executorModules: config.executorModules.map((path) => pathFrom(file, path)),
    clusters: config.clusters.map((cluster) => withAbsolutePaths(cluster, file)),
  };
}
