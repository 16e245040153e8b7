import type { KyselyPlugin } from "kysely";

/** Records what a database gives to those who read it through `withPlugin`. */
export class Traffic implements KyselyPlugin {
  rows: object[] = [];
  statements = 0;
  onStatement = () => {};

  get bytes() {
    return JSON.stringify(this.rows).length;
  }

  reset() {
    [this.rows, this.statements] = [[], 0];
  }

  transformQuery({ node }) {
    return node;
  }

  async transformResult({ result }) {
    this.statements++;
    this.rows.push(...result.rows);
    this.onStatement();
    return result;
  }
}
