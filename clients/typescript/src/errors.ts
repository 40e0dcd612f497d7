/** Every failure of a call, each with the stable code that the HTTP API gives it. */

export type ErrorCode = keyof typeof KINDS;

export class MemstreamError extends Error {
  /** A later server may add codes. */
  readonly code: ErrorCode | (string & {});
  /** The HTTP status, if a reply came. */
  readonly status: number | undefined;

  constructor(code: MemstreamError["code"], message: string, details: Details = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.name = new.target.name;
    this.code = code;
    this.status = details.status;
  }
}

export class InvalidInput extends MemstreamError {}
export class LimitExceeded extends InvalidInput {}
export class Unauthorized extends MemstreamError {}
export class Forbidden extends MemstreamError {}
export class NotFound extends MemstreamError {}
export class Overloaded extends MemstreamError {}
export class ModelError extends MemstreamError {}
/** The server, or a store behind it, cannot be reached. The same call may succeed later. */
export class Unavailable extends MemstreamError {}
/** The time ran out. A write may still take effect. */
export class DeadlineExceeded extends MemstreamError {}
/** The client or the server is not set up for this. Trying again will not help. */
export class ConfigurationError extends MemstreamError {}

/** The log took a turn, and the first stage then refused it. */
export class TurnRefused extends InvalidInput {
  /** Causes, by turn id. */
  readonly refused: Record<string, string>;

  constructor(code: MemstreamError["code"], message: string, details: Details = {}) {
    super(code, message, details);
    this.refused = details.refused ?? {};
  }
}

interface Details {
  status?: number | undefined;
  refused?: Record<string, string> | null | undefined;
  cause?: unknown;
}

const KINDS = {
  invalid_input: InvalidInput,
  limit_exceeded: LimitExceeded,
  unauthorized: Unauthorized,
  forbidden: Forbidden,
  not_found: NotFound,
  method_not_allowed: ConfigurationError,
  turn_refused: TurnRefused,
  body_too_large: LimitExceeded,
  unsupported_media_type: ConfigurationError,
  overloaded: Overloaded,
  internal: MemstreamError,
  configuration: ConfigurationError,
  missing_extra: ConfigurationError,
  model_failed: ModelError,
  unavailable: Unavailable,
  embedder_mismatch: ConfigurationError,
  deadline_exceeded: DeadlineExceeded,
};

export function errorFor(code: MemstreamError["code"], message: string, details?: Details): MemstreamError {
  const Kind = Object.hasOwn(KINDS, code) ? KINDS[code as ErrorCode] : MemstreamError;
  return new Kind(code, message, details);
}
