export type { ConnectionOptions } from "./connection.js";
export {
  ConfigurationError,
  DeadlineExceeded,
  type ErrorCode,
  Forbidden,
  InvalidInput,
  LimitExceeded,
  MemstreamError,
  ModelError,
  NotFound,
  Overloaded,
  TurnRefused,
  Unauthorized,
  Unavailable,
} from "./errors.js";
export { Memory } from "./memory.js";
export type * from "./types.js";
