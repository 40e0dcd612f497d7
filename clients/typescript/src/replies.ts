/** Reads a response as a result or an error, and tells a memstream server from anything else. */

import { errorFor, type MemstreamError } from "./errors.js";
import type { components } from "./generated.js";

const REVISION = 2;
const FROM_A_PROXY: Record<number, MemstreamError["code"]> = {
  413: "body_too_large",
  429: "overloaded",
  502: "unavailable",
  503: "unavailable",
  504: "unavailable",
};

/** `text` is the response's body, and `url` is the server's address, for messages. */
export function resultOf(response: Response, text: string, url: string): object {
  const { status } = response;
  const body = parsed(text);
  const refusal = (body as Partial<components["schemas"]["Failure"]> | undefined)?.error;
  if (!response.ok && typeof refusal?.code === "string" && isOurs(response)) {
    if (refusal.message.startsWith("there is no such route")) {
      throw errorFor("configuration", `${url} has no such route: check the address's path`, { status });
    }
    const wrongKey = `${url} did not accept the API key: pass a key of that server as apiKey`;
    const message = refusal.code === "unauthorized" ? wrongKey : refusal.message;
    throw errorFor(refusal.code, message, { status, refused: refusal.refused });
  }
  if (response.ok && body && isOurs(response)) return body;

  const code = FROM_A_PROXY[status];
  if (code) throw errorFor(code, `${url} answered ${status}, with no reply from memstream`, { status });
  const target = response.headers.get("location");
  const cause = target
    ? `redirects to ${target}: give the server's own address`
    : `is not a memstream server, or is older than this client (it answered ${status}): check the address`;
  throw errorFor("configuration", `${url} ${cause}`, { status });
}

function isOurs(response: Response): boolean {
  return Number(response.headers.get("memstream-revision")) >= REVISION;
}

function parsed(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return value && typeof value === "object" ? value : undefined;
  } catch {
    return undefined;
  }
}
