// The key stays in this page's memory: it is never stored, and never put in an address.
export const session = { key: "", tenant: "", space: "" };

export async function post(route, body) {
  const headers = { "Content-Type": "application/json" };
  if (session.key) headers.Authorization = `Bearer ${session.key}`;
  let response;
  try {
    body = JSON.stringify({ tenant: session.tenant || undefined, ...body });
    response = await fetch(`v1/${route}`, { method: "POST", headers, body });
  } catch {
    throw new Error("The server does not answer. Is `memstream serve` still running?");
  }
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error.message), { code: reply.error.code });
  return reply;
}

export const inSpace = (route, body) => post(route, { space: session.space, ...body });
