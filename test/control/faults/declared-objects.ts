import type {
  DeclaredKind,
  DeclaredListener,
  DeclaredObject,
  DeclaredSource,
  DeclaredStatus,
  DeclaringExecutor,
} from "../../../src/executors/declared.ts";
import { jobLifecycle } from "../../../src/model/lifecycles/job.ts";
import { validateManifest } from "../../../src/model/schemas/manifest.ts";
import type { Connection } from "./connection.ts";
import { NAMESPACE } from "./job-object.ts";
import type { Scene } from "./scene.ts";
import type { Extension } from "./shaky-cluster.ts";

/** A Job, Queue or Swarm object, as its cluster holds it. */
export interface Declaration {
  readonly id: string;
  readonly kind: DeclaredKind;
  readonly name: string;
  spec: object;
  generation: number;
  /** What Muster last wrote as its status. */
  standing?: DeclaredStatus;
  /** The ids of all jobs that its status has named. */
  readonly made: Set<string>;
  isGone?: boolean;
}

/** The objects that declare work and queues in one cluster. Each connection sees them through a cache that lags. */
export class DeclaredObjects implements Extension {
  readonly all: Declaration[] = [];
  #tell: ((declaration: Declaration) => void) | undefined;

  constructor(private readonly scene: Scene) {}

  get present(): Declaration[] {
    return this.all.filter(({ isGone }) => !isGone);
  }

  add(kind: DeclaredKind, name: string, spec: object): void {
    const declaration = { id: this.scene.newId("uid"), kind, name, spec, generation: 1, made: new Set<string>() };
    this.all.push(declaration);
    this.#tell?.(declaration);
  }

  edit(declaration: Declaration, changes: object): void {
    declaration.spec = { ...declaration.spec, ...changes };
    declaration.generation++;
    this.#tell?.(declaration);
  }

  delete(declaration: Declaration): void {
    declaration.isGone = true;
    this.#tell?.(declaration);
  }

  executorFor(connection: Connection): DeclaringExecutor {
    return { followDeclared: (listener) => this.#follow(connection, listener) };
  }

  #follow(connection: Connection, listener: DeclaredListener): DeclaredSource {
    const cache = new Map<string, DeclaredObject | undefined>();
    let isListed = false;
    this.#tell = (declaration) => {
      const object = connection.isOpen ? objectOf(declaration) : undefined;
      connection.deliver(() => {
        cache.set(declaration.id, object);
        listener.changed(declaration.id);
      });
    };
    for (const declaration of this.present) this.#tell(declaration);
    connection.deliver(() => {
      isListed = true;
      listener.listed();
    });
    return {
      get: (id) => cache.get(id),
      find: ({ resource, name }) =>
        [...cache.values()].find((each) => each?.resource === resource && each.name === name),
      isListed: () => isListed,
      show: (id, standing) => connection.deliver(() => this.#show(id, standing)),
    };
  }

  #show(id: string, standing: DeclaredStatus): void {
    const declaration = this.present.find((each) => each.id === id);
    if (!declaration) return;
    const { view, refusal, generation } = standing;
    const before = [declaration.made.size, hasFinished(declaration)].join();
    declaration.standing = standing;
    if (view && view.kind !== "Queue") declaration.made.add(view.metadata.id);
    if (refusal) this.scene.note("a declared object is refused");
    else if (view && generation > 1) this.scene.note("an edit of a declared object takes effect");
    if ([declaration.made.size, hasFinished(declaration)].join() !== before) this.#tell(declaration);
  }
}

/** Says whether the status of a Job object tells that its job has ended or been deleted. */
export function hasFinished({ kind, standing, generation, made }: Declaration): boolean {
  if (kind !== "Job" || standing?.generation !== generation) return false;
  if (standing.view) return jobLifecycle.isFinal(standing.view.status.state);
  // The job may have been deleted before any status named it.
  return made.size > 0 || (!standing.isUnmade && !standing.refusal);
}

function objectOf(declaration: Declaration): DeclaredObject | undefined {
  const { id, kind, name, spec, generation, made, isGone } = declaration;
  if (isGone) return undefined;
  return {
    id,
    kind,
    resource: `${kind.toLowerCase()}s.muster.dev`,
    namespace: kind === "Queue" ? undefined : NAMESPACE,
    name,
    generation,
    wasMade: made.size > 0,
    manifest: hasFinished(declaration) ? undefined : validateManifest({ kind, metadata: { name }, spec }, kind),
  };
}
