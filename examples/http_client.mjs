// Remembers, recalls and forgets through the HTTP API alone. Needs Node 18 and `memstream serve`.
//
//     node examples/http_client.mjs

const url = process.env.MEMORY_URL ?? "http://127.0.0.1:8420";
const key = process.env.MEMORY_KEY;

async function call(method, fields) {
  const response = await fetch(`${url}/v1/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: JSON.stringify({ space: "node-example", ...fields }),
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(`${reply.error.code}: ${reply.error.message}`);
  return reply;
}

// With ids of your own, a retry adds nothing.
const receipt = await call("add", {
  turns: [
    { id: "m1", speaker: "Ana", text: "I moved to Porto last week.", said_at: "2025-03-12T09:30:00Z" },
    { id: "m2", speaker: "Ana", text: "My neighbour Odo keeps bees.", said_at: "2025-03-12T09:31:00Z" },
  ],
});

// `after` makes the recall wait for that write.
const found = await call("recall", { question: "Where does Ana live?", k: 1, after: receipt });
console.log(found.context);

const erasure = await call("forget", { turn_ids: ["m1", "m2"] });
console.log(`erased ${erasure.turns} turns`);
