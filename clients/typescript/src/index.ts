// A typed client of Junior's API.

export { Junior, type WaitOptions } from "./client.js";
export { ConnectionFailed, JuniorError, MessageGone, StillWaiting } from "./errors.js";
export type * from "./models.js";
export type { Reply } from "./replies.js";
export type { Event as ServerEvent } from "./sse.js";
export type { CallOptions, ClientOptions, Upload } from "./transport.js";
