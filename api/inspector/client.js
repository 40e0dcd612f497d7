// Calls the server, and puts each way that a call can fail into words.
import { view } from "./address.js";

const PAGE = 200;

// The key stays in this page's memory: it is never stored, and never put in an address.
export const session = { key: "" };

const failure = (code, message) => Object.assign(new Error(message), { code });

function refusal({ code, message }, key, tenant) {
  if (code === "unauthorized") {
    return failure(code, key ? "The server does not know that API key." : "This server needs an API key.");
  }
  if (code === "forbidden" && key) {
    return failure(
      code,
      `That API key is not for the tenant “${tenant}”. Use that tenant's key, or clear the Tenant field.`,
    );
  }
  return failure(code, message);
}

function foreignReply({ status }) {
  const advice =
    status === 413
      ? "It refuses a request of this size: raise its limit, or use “memstream ingest”."
      : status >= 500
        ? "Check that it can reach the server."
        : "If it asks you to sign in, reload this page. Otherwise check that it forwards /v1.";
  return failure(
    "proxy",
    `Something in front of memstream, such as a proxy, answered with HTTP ${status}. ${advice}`,
  );
}

async function send(route, body, key) {
  // A header cannot carry such a key, and the browser would report that as a network failure.
  if (/[^!-~]/.test(key)) throw refusal({ code: "unauthorized" }, key);
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  let response;
  try {
    response = await fetch(`v1/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
  } catch {
    throw failure(
      "unreachable",
      "The server does not answer. Check that it is running, and that you can reach it.",
    );
  }
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  throw typeof reply?.error?.code === "string"
    ? refusal(reply.error, key, body.tenant)
    : foreignReply(response);
}

// Work of several calls takes one of these first, so that it ends where it began if the user moves on.
export function caller(space = view.space) {
  const place = { tenant: view.tenant || undefined, space: space || undefined };
  const { key } = session;
  return (route, body) => send(route, { ...place, ...body }, key);
}

export const inSpace = (route, body) => caller()(route, body);
export const inTenant = (route, body) => caller("")(route, body);

// Every item of a paged route. A page is fetched only when its first item is wanted.
export async function* everyItem(call, route, body) {
  let cursor;
  do {
    const page = await call(route, { limit: PAGE, ...body, cursor });
    yield* page.items;
    cursor = page.next_cursor;
  } while (cursor);
}

export const memories = (kind, query) =>
  everyItem(caller(), "memories", { kind, newest_first: true, ...query });
