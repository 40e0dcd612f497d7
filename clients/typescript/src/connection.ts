/** Sends one call to the server, within its time, and again where that is safe. */

import { errorFor, MemstreamError } from "./errors.js";
import { TIMED_ROUTES } from "./generated.js";
import { resultOf } from "./replies.js";
import type { CallOptions, Reply, Route } from "./types.js";

export interface ConnectionOptions {
  /** Unset, MEMSTREAM_URL, or else http://127.0.0.1:8420. */
  url?: string | undefined;
  /** Unset, MEMSTREAM_API_KEY. */
  apiKey?: string | undefined;
  /** For a server without keys. A key names its own tenant. */
  tenant?: string | undefined;
  /** Seconds for a call that gives no `timeout` of its own. Unset, 150. */
  timeout?: number | undefined;
  /** How many more times a call may be sent. Unset, 3. */
  retries?: number | undefined;
  fetch?: typeof fetch | undefined;
}

/** What a second copy of a request would do: nothing but read, write nothing new, or write again. */
export type Effect = "read" | "idempotent" | "once";

const DEFAULT_SECONDS = 150; // longer than the server gives an `ask`
const MAX_SECONDS = 86_400;
const SERVERS_SHARE = 0.9; // of the time that is left, so that a partial result can still get back
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 5000;
const NEVER_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

export class Connection {
  readonly #url: string;
  readonly #headers: Record<string, string> = { "Content-Type": "application/json" };
  readonly #tenant: string | undefined;
  readonly #seconds: number;
  readonly #retries: number;
  readonly #fetch: typeof fetch;
  #hasAnswered = false;

  constructor(options: ConnectionOptions) {
    const environment = globalThis.process?.env ?? {};
    this.#url = checkedUrl(options.url ?? (environment.MEMSTREAM_URL || "http://127.0.0.1:8420"));
    const key = (options.apiKey ?? environment.MEMSTREAM_API_KEY)?.trim();
    if (key && !/^[!-~]+$/.test(key))
      throw errorFor("configuration", "apiKey: must be ASCII, with no spaces");
    if (key) this.#headers.Authorization = `Bearer ${key}`;
    this.#tenant = options.tenant;
    this.#seconds = checkedSeconds(options.timeout ?? DEFAULT_SECONDS);
    this.#retries = options.retries ?? 3;
    if (!Number.isInteger(this.#retries) || this.#retries < 0) {
      throw errorFor("invalid_input", "retries: must be a whole number, 0 or more");
    }
    this.#fetch = options.fetch ?? ((...request) => fetch(...request));
  }

  /** The method's own `fields` win over `options`, so options that a user sent cannot name another space. */
  async call<R extends Route>(
    route: R,
    effect: Effect,
    fields: object,
    options: CallOptions & { tenant?: string | null | undefined } = {},
  ): Promise<Reply<R>> {
    const { signal, timeout, ...rest } = options;
    const seconds = checkedSeconds(timeout ?? this.#seconds);
    const deadline = performance.now() + 1000 * seconds;
    const tenant = options.tenant ?? this.#tenant;
    const body = () => {
      const left = Math.max((SERVERS_SHARE * (deadline - performance.now())) / 1000, 0.001);
      return {
        ...rest,
        ...fields,
        tenant,
        timeout: timeout && TIMED_ROUTES.includes(route) ? left : undefined,
      };
    };

    signal?.throwIfAborted();
    const stop = new AbortController();
    const passOn = () => stop.abort(signal?.reason);
    signal?.addEventListener("abort", passOn);
    const timer = setTimeout(() => {
      const outcome = effect === "read" ? "" : ": the write may still take effect";
      stop.abort(errorFor("deadline_exceeded", `${this.#url} gave no answer in ${seconds} s${outcome}`));
    }, 1000 * seconds);
    try {
      // An older server would carry out a write, and its reply would then be refused. So a read goes first.
      if (effect !== "read" && !this.#hasAnswered) {
        await this.#send(
          "turns",
          "read",
          () => ({ space: "default", ids: [], tenant }),
          stop.signal,
          deadline,
        );
      }
      return (await this.#send(route, effect, body, stop.signal, deadline)) as Reply<R>;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", passOn);
    }
  }

  async #send(route: Route, effect: Effect, body: () => object, signal: AbortSignal, deadline: number) {
    for (let attempt = 0; ; attempt++) {
      let response: Response | undefined;
      const request = { method: "POST", headers: this.#headers, body: asJson(body()), signal };
      try {
        const send = this.#fetch; // a runtime's own fetch refuses to be called as a method
        response = await send(`${this.#url}/v1/${route}`, { ...request, redirect: "manual" });
        const result = resultOf(response, await response.text(), this.#url);
        this.#hasAnswered = true;
        return result;
      } catch (thrown) {
        signal.throwIfAborted();
        const error = thrown instanceof MemstreamError ? thrown : this.#unreachable(thrown, effect);
        const mayPass = error.code === "unavailable" || error.code === "overloaded";
        const isSafe = effect !== "once" || NEVER_SENT.includes(reasonOf(thrown));
        const pause = pauseAfter(attempt, response);
        if (!mayPass || !isSafe || attempt >= this.#retries || performance.now() + pause >= deadline)
          throw error;
        await sleep(pause, signal);
      }
    }
  }

  #unreachable(cause: unknown, effect: Effect): MemstreamError {
    const reason = reasonOf(cause);
    const next =
      effect === "read" || NEVER_SENT.includes(reason)
        ? "check the address, and that `memstream serve` runs there"
        : "the write may have taken effect";
    return errorFor("unavailable", `no answer from ${this.#url} (${reason}): ${next}`, { cause });
  }
}

function checkedUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password || url.search) {
    // The text is not quoted, because it may hold a password.
    throw errorFor(
      "configuration",
      "url: must be an address like http://127.0.0.1:8420, with no password or query",
    );
  }
  return url.origin + url.pathname.replace(/(\/v1)?\/*$/, "");
}

export function checkedSeconds(seconds: number): number {
  if (typeof seconds === "number" && seconds > 0 && seconds <= MAX_SECONDS) return seconds;
  throw errorFor("invalid_input", `timeout: must be seconds, above 0 and at most ${MAX_SECONDS}`);
}

/** JSON would write a bad Date or NaN as null, which the server reads as a field that was left out. */
function asJson(body: object): string {
  try {
    return JSON.stringify(body, function (this: Record<string, unknown>, name, value: unknown) {
      if (value === null && this[name] instanceof Date) throw new Error(`${name} is an invalid Date`);
      if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${name} is ${value}`);
      return value;
    });
  } catch (cause) {
    throw errorFor("invalid_input", `the arguments cannot be sent as JSON: ${reasonOf(cause)}`, { cause });
  }
}

/** fetch says only "fetch failed", and keeps the system's reason in its `cause`. */
function reasonOf(thrown: unknown): string {
  const { cause, message } = Object(thrown) as {
    cause?: { code?: string; message?: string };
    message?: string;
  };
  return String(cause?.code ?? cause?.message ?? message ?? thrown).replace(/\n.*/s, "");
}

/** With jitter, so that clients that failed together do not come back together. */
function pauseAfter(attempt: number, response: Response | undefined): number {
  const asked = 1000 * Number(response?.headers.get("retry-after")) || 0;
  return asked + Math.min(FIRST_PAUSE_MS * 2 ** attempt, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2);
}

function sleep(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal.addEventListener("abort", wake);
  });
}
