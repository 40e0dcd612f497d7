/** The methods of Python's `Memory`, over HTTP. */

import { Connection, type ConnectionOptions } from "./connection.js";
import { errorFor } from "./errors.js";
import type * as t from "./types.js";

// The names under which the server finds a message's own id, whatever their case and punctuation.
const ID_NAME = /^(id|turnid|messageid|msgid|uuid)$/;
const BYTES_AT_ONCE = 8192; // as arguments of one call

export class Memory {
  readonly #server: Connection;

  /** It connects at the first call, and holds nothing that must be closed. */
  constructor(options: ConnectionOptions | string = {}) {
    this.#server = new Connection(typeof options === "string" ? { url: options } : options);
  }

  /** Returns once the log holds the turns durably. Pass the receipt as `after` to read them. */
  add(
    space: string,
    turns: t.Message | readonly t.Message[],
    options?: t.Options<"add", "turns">,
  ): Promise<t.Receipt> {
    return this.#server.call("add", "idempotent", { space, turns: [turns].flat().map(withId) }, options);
  }

  /** Keeps a text as one fact, word for word. Returns once recall can find it. */
  addFact(space: string, text: string, options?: t.Options<"add_fact", "text">): Promise<t.FactInfo> {
    const turn_id = options?.turn_id ?? crypto.randomUUID();
    return this.#server.call("add_fact", "idempotent", { space, text, turn_id }, options);
  }

  /** Remembers a chat export, a table, a document or a zip of them. The ending of `name` tells the format. */
  async ingest(
    space: string | null,
    name: string,
    content: string | Uint8Array,
    options?: t.Options<"ingest", "name" | "content">,
  ): Promise<t.Ingested> {
    return this.#server.call("ingest", "idempotent", { space, name, content: inBase64(content) }, options);
  }

  /** Closes the space's open episodes, and waits for their facts. */
  async flush(space: string, options?: t.Options<"flush">): Promise<void> {
    await this.#server.call("flush", options?.form_again ? "once" : "idempotent", { space }, options);
  }

  /** Waits until a write is searchable, or an erasure is done. */
  wait(receipt: t.Erasure, options?: WaitOptions): Promise<t.Erasure>;
  wait(receipt: t.Receipt, options?: WaitOptions): Promise<void>;
  async wait(receipt: t.Receipt | t.Erasure, options?: WaitOptions): Promise<unknown> {
    const end = await this.#server.call("wait", "read", { receipt }, options);
    return "done" in end ? end : undefined;
  }

  /** The turns and facts that bear on a question, and a `context` that is ready for a prompt. */
  recall(
    space: string | readonly string[],
    question: string,
    options?: t.Options<"recall", "question">,
  ): Promise<t.Recollection> {
    return this.#server.call("recall", "read", { space, question }, options);
  }

  /** A short answer with its evidence, or an abstention. */
  ask(space: string, question: string, options?: t.Options<"ask", "question">): Promise<t.Answer> {
    return this.#server.call("ask", "read", { space, question }, options);
  }

  /** One exchange with the server's model, which stores and queries this memory. */
  chat(space: string, message: string, options?: t.Options<"chat", "message">): Promise<t.ChatReply> {
    return this.#server.call("chat", "once", { space, message }, options);
  }

  /** Erases turns and all that was made from them. With `everything`, a null space is the whole tenant. */
  forget(space: string | null, options: t.Options<"forget">): Promise<t.Erasure> {
    return this.#server.call("forget", options?.dry_run ? "read" : "once", { space }, options);
  }

  /** Replaces a fact with the user's own words. */
  correct(
    space: string,
    factId: string,
    text: string,
    options?: t.Options<"correct", "fact_id" | "text">,
  ): Promise<t.FactInfo> {
    return this.#server.call("correct", "once", { space, fact_id: factId, text }, options);
  }

  /** Withdraws a fact. Its turns stay. */
  retract(space: string, factId: string, options?: t.Options<"retract", "fact_id">): Promise<t.FactInfo> {
    return this.#server.call("retract", "once", { space, fact_id: factId }, options);
  }

  /** Puts a fact first in prompts for as long as it holds. */
  pin(space: string, factId: string, options?: t.Options<"pin", "fact_id">): Promise<t.FactInfo> {
    return this.#server.call("pin", "idempotent", { space, fact_id: factId }, options);
  }

  /** Takes the pin off a fact. The fact stays. */
  unpin(space: string, factId: string, options?: t.Options<"unpin", "fact_id">): Promise<t.FactInfo> {
    return this.#server.call("unpin", "idempotent", { space, fact_id: factId }, options);
  }

  /** Says that the fact in `may_be_replaced_by` does replace this one. */
  confirmReplacement(
    space: string,
    factId: string,
    options?: t.Options<"confirm_replacement", "fact_id">,
  ): Promise<t.FactInfo> {
    return this.#server.call("confirm_replacement", "once", { space, fact_id: factId }, options);
  }

  /** Says that the later fact which may replace this one, or was taken to, does not. */
  rejectReplacement(
    space: string,
    factId: string,
    options?: t.Options<"reject_replacement", "fact_id">,
  ): Promise<t.FactInfo> {
    return this.#server.call("reject_replacement", "once", { space, fact_id: factId }, options);
  }

  /** A page of the tenant's spaces, with their counts and last activity. */
  spaces(options?: t.Options<"spaces">): Promise<t.SpacePage> {
    return this.#server.call("spaces", "read", {}, options);
  }

  /** Counts for one space, or for the tenant. */
  status(space?: string, options?: t.Options<"status">): Promise<t.Status> {
    return this.#server.call("status", "read", { space }, options);
  }

  /** Those of these turns that the space holds. */
  async turns(
    space: string,
    ids: readonly string[],
    options?: t.Options<"turns", "ids">,
  ): Promise<t.TurnInfo[]> {
    return (await this.#server.call("turns", "read", { space, ids }, options)).turns;
  }

  /** Each participant's stable traits, temporary states and conflicts. */
  async profile(space: string, options?: t.Options<"profile">): Promise<t.Profile[]> {
    return (await this.#server.call("profile", "read", { space }, options)).profiles;
  }

  /** What holds now, as lines for a system prompt. */
  profileText(space: string, options?: t.Options<"profile_text">): Promise<t.ProfileText> {
    return this.#server.call("profile_text", "read", { space }, options);
  }

  /** A page of facts, or of another kind. */
  memories<Kind extends keyof t.Items = "fact">(
    space: string,
    kind?: Kind,
    options?: t.Options<"memories", "kind">,
  ): Promise<t.Page<Kind>> {
    return this.#server.call("memories", "read", { space, kind }, options) as Promise<t.Page<Kind>>;
  }

  /** Every fact about the same thing as this one, oldest first, and the edits between them. */
  history(space: string, factId: string, options?: t.Options<"history", "fact_id">): Promise<t.History> {
    return this.#server.call("history", "read", { space, fact_id: factId }, options);
  }

  /** Follows a turn to everything made from it, or a fact back to its turns. */
  explain(space: string, id: string, options?: t.Options<"explain", "id">): Promise<t.Explanation> {
    return this.#server.call("explain", "read", { space, id }, options);
  }

  /** The whole space, as JSON that `memstream ingest` reads back. */
  export(space: string, options?: t.Options<"export">): Promise<t.Export> {
    return this.#server.call("export", "read", { space }, options);
  }
}

type WaitOptions = t.Options<"wait", "receipt"> & Pick<t.Body<"wait">, "space">;

/** The server keeps a turn with an id only once, however often it is sent. */
function withId(message: t.Message): unknown {
  if (typeof message === "string") return { text: message, id: crypto.randomUUID() };
  if (typeof message !== "object" || message === null) return message; // the server names what is wrong
  const hasId = Object.entries(message).some(
    ([name, value]) => ID_NAME.test(name.toLowerCase().replace(/[\W_]/g, "")) && (value ?? "") !== "",
  );
  return hasId ? message : { ...message, id: crypto.randomUUID() };
}

function inBase64(content: string | Uint8Array): string {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  if (!(bytes instanceof Uint8Array))
    throw errorFor("invalid_input", "content: must be text or a Uint8Array");
  let binary = "";
  for (let start = 0; start < bytes.length; start += BYTES_AT_ONCE) {
    binary += String.fromCharCode(...bytes.subarray(start, start + BYTES_AT_ONCE));
  }
  return btoa(binary);
}
