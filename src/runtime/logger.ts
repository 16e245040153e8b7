type Write = (fields: object, message: string) => void;

/** The part of a structured logger that Muster uses. Never give it a job's environment. */
export interface Logger {
  readonly debug: Write;
  readonly info: Write;
  readonly warn: Write;
  readonly error: Write;
}
