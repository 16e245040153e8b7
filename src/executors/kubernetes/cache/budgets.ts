import type { DisruptionBudget, InformerOptions } from "../../../kube/index.ts";
import { meetsAll, type PodIdentity, type Requirement } from "../../../model/rules.ts";
import { toRequirements } from "../needs/selectors.ts";

interface BudgetView {
  readonly namespace: string;
  readonly name: string;
  /** The budget's selector. It is absent while the budget allows a disruption. */
  readonly protects: readonly Requirement[] | undefined;
}

/** The PodDisruptionBudgets that allow no disruption now. */
export class Budgets {
  /** The selectors of those budgets, by namespace and then by name. */
  readonly #spent = new Map<string, Map<string, readonly Requirement[]>>();

  readonly handlers: Omit<InformerOptions<DisruptionBudget, BudgetView>, "logger"> = {
    project: (budget) => {
      const { namespace = "", name } = budget.metadata;
      return { namespace, name, protects: protectedBy(budget) };
    },
    created: (view) => this.#put(view),
    updated: (view) => this.#put(view),
    deleted: (view) => this.#put({ ...view, protects: undefined }),
  };

  protect({ namespace, labels }: PodIdentity): boolean {
    for (const selector of this.#spent.get(namespace)?.values() ?? []) if (meetsAll(selector, labels)) return true;
    return false;
  }

  #put({ namespace, name, protects }: BudgetView): void {
    const spent = this.#spent.get(namespace) ?? new Map<string, readonly Requirement[]>();
    if (protects) spent.set(name, protects);
    else spent.delete(name);
    if (spent.size > 0) this.#spent.set(namespace, spent);
    else this.#spent.delete(namespace);
  }
}

/** An absent selector selects no pod, and an empty one all of the namespace. */
function protectedBy({ spec, status }: DisruptionBudget): Requirement[] | undefined {
  if (!spec?.selector || (status?.disruptionsAllowed ?? 0) > 0) return undefined;
  try {
    return toRequirements(spec.selector);
  } catch {
    // Old budgets may have selectors that no longer pass validation. To Kubernetes too, they select nothing.
    return undefined;
  }
}
