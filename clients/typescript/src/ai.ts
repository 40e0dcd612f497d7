/** Middleware for the Vercel AI SDK: recalls before each call of a model, and keeps the exchange after it. */

import type { LanguageModelMiddleware } from "ai";
import { checkedSeconds } from "./connection.js";
import { errorFor } from "./errors.js";
import type { Memory } from "./memory.js";
import { type Prompt, read, type Said, saidAfter, textOf, withMemory } from "./prompts.js";
import type { Options } from "./types.js";

export interface MiddlewareOptions {
  /** Whose memory. */
  space: string;
  conversation?: string | undefined;
  /** The user's name. */
  speaker?: string | undefined;
  /** Seconds that a call waits for its recall, and again for its write. Unset, 3. */
  timeout?: number | undefined;
  /** Passed to `recall`. Unset, `max_tokens` is 800 and `min_relevance` 0.2. */
  recall?: Omit<Options<"recall", "question">, "exclude" | "tenant" | "timeout" | "signal"> | undefined;
  /** Told of each failure of memory, which never fails the call. Unset, `console.warn`. */
  onError?: ((error: unknown) => void) | undefined;
  /** Given each write, for a serverless host that must be kept alive until it ends. */
  waitUntil?: ((write: Promise<unknown>) => void) | undefined;
}

const QUESTION_CHARS = 50_000;
const MOST_EXCLUDED = 1000;
const WRITE_SECONDS = 60; // how long a write goes on once its chat has stopped waiting

export function memoryMiddleware(memory: Memory, options: MiddlewareOptions): LanguageModelMiddleware {
  if (typeof options?.space !== "string" || !options.space.trim()) {
    throw errorFor("invalid_input", "space: must name whose memory this is");
  }
  const seconds = checkedSeconds(options.timeout ?? 3);
  return {
    specificationVersion: "v3",

    async wrapGenerate({ model, params }) {
      const exchange = new Exchange(memory, options, seconds);
      const result = await model.doGenerate({ ...params, prompt: await exchange.open(params) });
      exchange.keepMessage();
      await exchange.keepReply(textOf(result.content));
      return result;
    },

    async wrapStream({ model, params }) {
      const exchange = new Exchange(memory, options, seconds);
      const result = await model.doStream({ ...params, prompt: await exchange.open(params) });
      exchange.keepMessage(); // now, because the reader may leave before the end
      const parts = new Map<string, string>();
      let failed = false;
      const stream = result.stream.pipeThrough(
        new TransformStream({
          transform(part, controller) {
            if (part.type === "text-delta") parts.set(part.id, (parts.get(part.id) ?? "") + part.delta);
            failed ||= part.type === "error";
            controller.enqueue(part);
          },
          flush: () => exchange.keepReply(failed ? "" : [...parts.values()].join("\n")),
        }),
      );
      return { ...result, stream };
    },
  };
}

/** One call of a model. Only its new messages are kept, so a history that is sent again adds nothing. */
class Exchange {
  #fresh: Said[] = [];
  #lastId = "";
  #added: Promise<unknown> = Promise.resolve();
  #written = Promise.resolve();
  #recallFailed = false;

  constructor(
    private readonly memory: Memory,
    private readonly options: MiddlewareOptions,
    private readonly seconds: number,
  ) {}

  /** The prompt with what memory holds on the user's last message, and unchanged if memory fails. */
  async open({ prompt, abortSignal }: { prompt: Prompt; abortSignal?: AbortSignal }): Promise<Prompt> {
    const { space, conversation, speaker } = this.options;
    const today = new Date().toISOString().slice(0, 10);
    // The same words on another day are said anew, even after the same messages.
    const scope = JSON.stringify([conversation, speaker, today]);
    const { all, fresh } = await read(prompt, scope);
    this.#fresh = fresh;
    this.#lastId = all.at(-1)?.id ?? scope;
    const question = all.findLast((said) => said.role === "user")?.text;
    if (!question) return prompt;
    try {
      const found = await this.memory.recall(space, [...question].slice(-QUESTION_CHARS).join(""), {
        max_tokens: 800,
        min_relevance: 0.2,
        ...this.options.recall,
        exclude: all.slice(-MOST_EXCLUDED).map((said) => said.id),
        timeout: this.seconds,
        signal: abortSignal,
      });
      return withMemory(prompt, found.context, today);
    } catch (error) {
      abortSignal?.throwIfAborted();
      this.#recallFailed = true;
      this.#report(error);
      return prompt;
    }
  }

  keepMessage(): void {
    for (const said of this.#fresh) this.#write(said);
  }

  /** Waits until the exchange is searchable, so that the next call finds it, unless memory is slow. */
  async keepReply(text: string): Promise<void> {
    const reply = await saidAfter(this.#lastId, "assistant", text);
    if (reply) this.#write(reply);
    if (this.#recallFailed) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    await Promise.race([
      this.#written,
      new Promise((resolve) => (timer = setTimeout(resolve, 1000 * this.seconds))),
    ]);
    clearTimeout(timer);
  }

  /** In order, and each by itself, so that a message that is refused does not take the others with it. */
  #write(said: Said): void {
    const { space, conversation, speaker, waitUntil } = this.options;
    const turn = { ...said, conversation, speaker: said.role === "user" ? speaker : undefined };
    const added = this.#added.then(() => this.memory.add(space, turn, { timeout: WRITE_SECONDS }));
    this.#added = added.catch(() => undefined);
    const searchable = added
      .then((receipt) => this.memory.wait(receipt, { space, timeout: WRITE_SECONDS }))
      .catch((error) => this.#report(error));
    this.#written = this.#written.then(() => searchable);
    waitUntil?.(this.#written);
  }

  #report(error: unknown): void {
    try {
      if (this.options.onError) return this.options.onError(error);
    } catch {
      // A handler that throws must not stop the chat either.
    }
    console.warn(`memstream: the chat goes on without memory: ${error}`);
  }
}
