/** Names for the generated types. Fields are spelled as in the HTTP API. */

import type { components, operations } from "./generated.js";

type Schemas = components["schemas"];

export type Route = keyof operations;
export type Body<R extends Route> = operations[R]["requestBody"]["content"]["application/json"];
export type Reply<R extends Route> = operations[R]["responses"][200]["content"]["application/json"];

export interface CallOptions {
  /** Seconds for the whole call, with its retries. */
  timeout?: number | null | undefined;
  signal?: AbortSignal | undefined;
}

/** A method's last argument: its route's fields, without the space and those that are `Given` before it. */
export type Options<R extends Route, Given extends keyof Body<R> = never> = CallOptions &
  Omit<Body<R>, Given | "space" | "timeout">;

export type Answer = Schemas["Answer"];
export type ChatReply = Schemas["ChatReply"];
export type EpisodeInfo = Schemas["EpisodeInfo"];
export type Erasure = Schemas["Erasure"];
export type Evidence = Schemas["Evidence"];
export type Explanation = Schemas["Explanation"];
export type Export = Reply<"export">;
export type FactInfo = Schemas["FactInfo"];
export type History = Reply<"history">;
export type Ingested = Reply<"ingest">;
export type NewTurn = Schemas["NewTurn"];
export type Profile = Reply<"profile">["profiles"][number];
export type ProfileText = Schemas["ProfileText"];
export type Receipt = Schemas["Receipt"];
export type Recollection = Schemas["Recollection"];
export type SceneInfo = Schemas["SceneInfo"];
export type SpacePage = Reply<"spaces">;
export type Status = Reply<"status">;
export type TurnInfo = Schemas["TurnInfo"];

/** Text, a turn, a document, or a message in OpenAI's or Anthropic's shape. */
export type Message = string | NewTurn | Record<string, unknown> | { role: string; content?: unknown };

/** What a page of each kind holds. */
export interface Items {
  fact: FactInfo;
  episode: EpisodeInfo;
  scene: SceneInfo;
  turn: TurnInfo;
}

export type Page<Kind extends keyof Items> = Omit<Schemas["Page"], "items"> & { items: Items[Kind][] };
