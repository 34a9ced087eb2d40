/** The same in every language. More may come. */
export type ErrorCode =
  | "invalid_input"
  | "not_found"
  | "conflict"
  | "busy"
  | "corrupt"
  | "newer_schema"
  | "model"
  | "io"
  | "internal"
  | (string & {});

/** Any failure of memcore. An aborted call rejects with its signal's reason instead. */
export class MemcoreError extends Error {
  override readonly name = "MemcoreError";

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}
