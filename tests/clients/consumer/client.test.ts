import assert from "node:assert/strict";
import { test } from "node:test";
import {
  ConfigurationError,
  DeadlineExceeded,
  Forbidden,
  InvalidInput,
  LimitExceeded,
  Memory,
  MemstreamError,
  NotFound,
  TurnRefused,
  Unauthorized,
  Unavailable,
} from "memstream";
import { loseFirstReply, memory, proxy, stored } from "./servers.js";

// As other SDKs declare their messages. An interface has no index signature.
interface Said {
  role: "user";
  content: string;
}

/** An error of that class, whose message is one line that matches. */
function refusal(Kind: typeof MemstreamError, words: RegExp) {
  return (error: unknown) => {
    assert.ok(error instanceof Kind, String(error));
    assert.match(error.message, words);
    assert.doesNotMatch(error.message, /\n/);
    return true;
  };
}

test("each method works with its defaults left out", async () => {
  const receipt = await memory.add("ana", [
    { id: "m1", text: "I moved to Porto last week.", said_at: new Date("2025-03-12T09:30:00Z") },
    { role: "system", content: "Be brief." },
    { role: "assistant", content: [{ type: "text", text: "Enjoy the river." }] },
    "My neighbour Odo keeps bees.",
  ]);
  const found = await memory.recall("ana", "Where do I live?", { after: receipt, k: 1, timeout: 60 });
  assert.equal(found.evidence[0].said_at, "2025-03-12T09:30:00Z");
  assert.equal(await memory.wait(receipt), undefined);
  await memory.flush("ana");
  assert.equal((await memory.status("ana", { timeout: 60 })).turns, 3);
  assert.match((await memory.ask("ana", "Who keeps bees?", { effort: "fast" })).text, /Odo/);
  assert.match((await memory.profileText("ana")).text, /Porto/);
  assert.equal((await memory.profile("ana"))[0].participant, "user");
  assert.equal((await memory.turns("ana", ["m1"]))[0].turn_id, "m1");
  assert.equal((await memory.explain("ana", "m1")).kind, "turn");
  assert.equal((await memory.export("ana")).turns.length, 3);
  const history: Said[] = [{ role: "user", content: "Hello." }];
  assert.equal((await memory.chat("ana", "I have a cat.", { history })).saved.length, 1);

  const fact = await memory.addFact("ana", "I cannot eat walnuts.");
  assert.ok((await memory.memories("ana")).items.some((one) => one.id === fact.id));
  assert.equal((await memory.pin("ana", fact.id)).pinned, true);
  assert.equal((await memory.unpin("ana", fact.id)).pinned, false);
  const correction = await memory.correct("ana", fact.id, "I cannot eat hazelnuts.");
  assert.equal((await memory.history("ana", fact.id)).facts.at(-1)?.id, correction.id);
  assert.equal((await memory.retract("ana", correction.id)).status, "retracted");

  const erasure = await memory.forget("ana", { turn_ids: ["m1"], wait: false });
  assert.equal((await memory.wait(erasure, { space: "ana" })).turns, 1);
});

test("files, filters and several spaces", async () => {
  const notes = `${"The boathouse is in Tromsø. ".repeat(400)}The gate's code word is 船.`;
  const { summary, problems } = await memory.ingest("team", "notes.md", notes);
  assert.deepEqual([summary.spaces, problems], [{ team: 1 }, []]);
  assert.match((await stored("team")).join(), /Tromsø.*船/s);

  const turns = [1, 3].map((priority) => ({
    id: `p${priority}`,
    text: `Boathouse ${priority}.`,
    metadata: { priority },
  }));
  const after = await memory.add("customer", turns);
  const found = await memory.recall(["team", "customer"], "boathouse", { after });
  assert.deepEqual(new Set(found.evidence.map((hit) => hit.space)), new Set(["team", "customer"]));
  const preview = await memory.forget("customer", { where: { priority: { gte: 3 } }, dry_run: true });
  assert.deepEqual(preview.turn_ids, ["p3"]);
  assert.equal((await memory.spaces()).items.find((space) => space.name === "customer")?.turns, 2);
});

test("a replacement is rejected or confirmed", async () => {
  const old = await memory.addFact("moves", "I live in Bergen.", { said_at: "2024-01-01" });
  await memory.addFact("moves", "I moved to Oslo.", { said_at: "2025-01-01" });
  assert.equal((await memory.confirmReplacement("moves", old.id)).status, "superseded");
  assert.equal((await memory.rejectReplacement("moves", old.id)).status, "current");
});

test("the compiler and the server refuse the same mistakes", async () => {
  // @ts-expect-error
  await assert.rejects(memory.recall("s", "boat", { effort: "slow" }), refusal(InvalidInput, /effort/));
  // @ts-expect-error
  await assert.rejects(memory.recall("s", "boat", { maxTokens: 5 }), refusal(InvalidInput, /maxTokens/));
  // @ts-expect-error
  await assert.rejects(memory.add("s", [7]), refusal(InvalidInput, /item 1/));
});

test("a refusal has the class of its code", async () => {
  await assert.rejects(memory.pin("s", "nope"), { name: "NotFound", code: "not_found", status: 404 });
  await assert.rejects(memory.history("s", "nope"), NotFound);
  await assert.rejects(memory.recall("s", "boat", { k: 5000 }), refusal(LimitExceeded, /^k: /));
  await assert.rejects(memory.status("s", { tenant: "rival" }), Forbidden);
  await assert.rejects(
    memory.add("s", { text: "Hi.", said_at: new Date("soon") }),
    refusal(InvalidInput, /said_at/),
  );

  await memory.add("s", { id: "t", text: "One.", conversation: "a" });
  const receipt = await memory.add("s", { id: "t", text: "Two.", conversation: "b" });
  await assert.rejects(memory.wait(receipt), (error) => error instanceof TurnRefused && "t" in error.refused);
});

test("a wrong key or address gets one line, which shows no secret", async (t) => {
  const wrongKey = new Memory({ apiKey: "wrong-key-0123456789" });
  await assert.rejects(
    wrongKey.status(),
    refusal(Unauthorized, /^(?!.*wrong-key).*did not accept the API key/),
  );
  for (const url of ["localhost:8420", "", "ftp://127.0.0.1", "http://ana:secret@127.0.0.1"]) {
    assert.throws(() => new Memory(url), refusal(ConfigurationError, /^(?!.*secret)url: /));
  }
  assert.throws(() => new Memory({ apiKey: "two\nlines" }), refusal(ConfigurationError, /^apiKey: /));

  const gone = await proxy(t, () => false);
  gone.close();
  await assert.rejects(
    new Memory({ url: gone.url, retries: 0 }).status(),
    refusal(Unavailable, /ECONNREFUSED/),
  );
  await assert.rejects(
    new Memory(`${process.env.MEMSTREAM_URL}/api`).status(),
    refusal(ConfigurationError, /path/),
  );
  assert.equal((await new Memory(`${process.env.MEMSTREAM_URL}/v1/`).status("nobody")).turns, 0);
});

test("a server that is not memstream, or is too old, is sent no write", async (t) => {
  for (const [status, body] of [
    [200, "<html>\n</html>"],
    [404, "Not Found"],
    [200, '{"turns": []}'],
  ] as const) {
    const other = await proxy(t, (_, response) => response.writeHead(status).end(body));
    await assert.rejects(
      new Memory(other.url).add("s", "Hi."),
      refusal(ConfigurationError, /not a memstream server/),
    );
    assert.equal(other.sent("add"), 0);
  }
});

test("a write whose reply is lost is sent again, and stored once", async (t) => {
  const [adding, stating] = [
    await proxy(t, loseFirstReply("add")),
    await proxy(t, loseFirstReply("add_fact")),
  ];
  const turns = ["One.", { role: "user", content: "Two." }, { messageId: "own", text: "Three." }];
  const receipt = await new Memory(adding.url).add("retried", turns);
  await new Memory(stating.url).addFact("retried", "I live in Bergen.");

  assert.deepEqual([adding.sent("add"), stating.sent("add_fact")], [2, 2]);
  assert.equal(receipt.turn_ids[2], "own");
  assert.deepEqual(await stored("retried"), [
    "user: One.",
    "user: Two.",
    "user: Three.",
    "user: I live in Bergen.",
  ]);
});

test("a call that must not happen twice is not sent again", async (t) => {
  const { id } = await memory.addFact("once", "I live in Bergen.");
  const calls = {
    correct: (client: Memory) => client.correct("once", id, "I live in Oslo."),
    chat: (client: Memory) => client.chat("once", "I have a cat."),
    forget: (client: Memory) => client.forget("once", { everything: true }),
  };
  for (const [route, call] of Object.entries(calls)) {
    const lossy = await proxy(t, loseFirstReply(route));
    await assert.rejects(call(new Memory(lossy.url)), refusal(Unavailable, /may have taken effect/));
    assert.equal(lossy.sent(route), 1);
  }
});

test("a read outlasts a proxy's failure, up to the number of retries", async (t) => {
  let failures = 3;
  const flaky = await proxy(t, (_, response) => failures-- > 0 && response.writeHead(502).end("<html>"));
  const client = new Memory({ url: flaky.url, retries: 1 });
  await assert.rejects(client.status("nobody"), refusal(Unavailable, /502/));
  assert.equal((await client.status("nobody")).turns, 0);
  assert.equal(flaky.sent("status"), 4);
});

test("a call ends at its timeout or its signal, even in the middle of a reply", async (t) => {
  const stalled = await proxy(t, (_, response) => response.writeHead(200).write("{") || true);
  const client = new Memory(stalled.url);
  await assert.rejects(client.recall("s", "boat", { timeout: 0.1 }), refusal(DeadlineExceeded, /in 0.1 s/));
  const stop = new AbortController();
  const call = client.recall("s", "boat", { signal: stop.signal });
  stop.abort();
  await assert.rejects(call, { name: "AbortError" });
});
