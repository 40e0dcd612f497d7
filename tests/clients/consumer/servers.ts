// The real server that pytest started, and a proxy in front of it that injects faults.

import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { Memory } from "memstream";

export const memory = new Memory(); // from MEMSTREAM_URL and MEMSTREAM_API_KEY

/** Returns true if it dealt with the request. `forward` sends the request to the real server. */
type Fault = (route: string, response: ServerResponse, forward: () => Promise<Response>) => unknown;

export async function proxy(test: TestContext, fault: Fault) {
  const routes: string[] = [];
  const server = createServer(async (request, response) => {
    const route = request.url!.replace("/v1/", "");
    const headers = { "content-type": "application/json", authorization: request.headers.authorization! };
    const body = await text(request);
    const forward = () => fetch(process.env.MEMSTREAM_URL + request.url!, { method: "POST", headers, body });
    routes.push(route);
    if (await fault(route, response, forward)) return;
    const reply = await forward();
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  test.after(close);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, close, sent: (route: string) => routes.filter((one) => one === route).length };
}

/** The server carries out the first request to `route`, and its reply is lost. */
export function loseFirstReply(route: string): Fault {
  let lost = false;
  return async (called, response, forward) => {
    if (called !== route || lost) return false;
    lost = true;
    await forward();
    return response.destroy();
  };
}

export async function stored(space: string): Promise<string[]> {
  await memory.flush(space);
  return (await memory.memories(space, "turn")).items.map((turn) => `${turn.role}: ${turn.text}`);
}
