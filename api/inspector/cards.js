// How each kind of memory looks, wherever it is listed. A click opens its detail.
import { goToList, openItem, view } from "./address.js";
import { button, count, day, days, el, minute, tag } from "./dom.js";
import { excerpt } from "./excerpts.js";

const TONES = { current: "good", superseded: "old", repeated: "plain", retracted: "bad" };

function card(kind, id, ...contents) {
  const node = button(contents, () => openItem(kind, id), `.card.${kind}`);
  node.dataset.id = id;
  node.ariaCurrent = String(view.id === id && view.open === kind);
  return node;
}

export const said = (...text) => el("span.text", { dir: "auto" }, text);
export const speakerOf = (turn) =>
  turn.kind === "document" ? turn.title || turn.turn_id : turn.speaker || turn.role;

export function byline(turn) {
  return el(
    "span.meta",
    el("bdi.who", speakerOf(turn)),
    el("span", turn.said_at ? minute(turn.said_at) : "document"),
    turn.expires_at && tag(`erased on ${day(turn.expires_at)}`, "old"),
  );
}

export function standing(fact) {
  return el(
    "span.meta",
    tag(fact.status, TONES[fact.status]),
    fact.expired && tag("expired", "old"),
    fact.may_be_replaced_by && tag("may be replaced", "old"),
    fact.pinned && tag("pinned", "accent"),
    fact.origin === "user" && tag(fact.written ? "written" : "correction", "accent"),
    fact.attribute && tag(fact.attribute),
    fact.pruned && tag("pruned"),
    el("span", fact.event_time.precision === "mention" ? `said ${day(fact.said_at)}` : days(fact.event_time)),
    fact.valid_until && el("span", `until ${day(fact.valid_until)}`),
    fact.expires_at && el("span", `expires ${day(fact.expires_at)}`),
  );
}

// In these four, `marked` holds the options of `excerpt`.
export const turnCard = (turn, marked) =>
  card("turn", turn.turn_id, byline(turn), said(excerpt(turn.text, marked)));

export function factCard(fact, marked) {
  const node = card("fact", fact.id, said(excerpt(fact.text, marked)), standing(fact));
  node.classList.add(fact.status);
  return node;
}

// An episode is opened by its first turn, because `explain` leads from a turn to its episode.
export function episodeCard({ said: when, narrative, turn_ids: ids, state, failure }, marked) {
  const about = el(
    "span.meta",
    el("span.who", minute(when.start)),
    el("span", count(ids.length, "turn")),
    state !== "committed" && tag(state, "old"),
    failure && tag(`model: ${failure}`, "bad"),
  );
  return card("episode", ids[0], about, said(excerpt(narrative || "No narrative yet.", marked)));
}

export function sceneCard({ id, summary, size, said: when, participants }, marked) {
  const about = [
    el("span.who", days(when)),
    el("span", count(size, "episode")),
    participants.map((name) => tag(name)),
  ];
  return card("scene", id, el("span.meta", about), said(excerpt(summary, marked)));
}

export const nameLink = (name, ...more) =>
  button([el("bdi", name), more], () => goToList({ tab: "names", name }), ".name");

export function nameLinks({ participants, locations, entities }) {
  const names = [...new Set([...participants, ...locations, ...entities])];
  return (
    names.length > 0 &&
    el(
      ".names",
      names.map((name) => nameLink(name)),
    )
  );
}
