import { type ServerConfig, serverConfig } from "../model/schemas/config.ts";
import { validate } from "../model/schemas/validate.ts";
import { readDocuments } from "./documents.ts";
import { Shape } from "./shape.ts";
import { type Located, refusal, type Source, withPlaces } from "./source.ts";

/** A server's configuration, checked. An empty file gives the defaults. */
export function readConfig(source: Source): Located<ServerConfig> {
  const [first, second] = readDocuments(source, Shape.of(serverConfig));
  if (second) throw refusal(second.locate([]), "a configuration is one document, and this is a second");
  const { value, locate } = first ?? { value: {}, locate: () => source.name };
  try {
    return { value: validate(serverConfig, value), locate };
  } catch (error) {
    throw withPlaces(error, locate);
  }
}
