// The right panel: one open item, where it came from, and the ways to steer it.
import { actions } from "./actions.js";
import { adding } from "./adding.js";
import { goToList, openItem, view } from "./address.js";
import { byline, episodeCard, factCard, nameLinks, said, sceneCard, standing, turnCard } from "./cards.js";
import { inSpace, memories } from "./client.js";
import { button, count, days, el, empty, minute, section } from "./dom.js";
import { forgetConversation, forgetFact, forgetTurn } from "./forgetting.js";
import { list, only, take } from "./panels.js";
import { doubts, sayings, thread, turnsOf } from "./threads.js";

const GONE = "This is not in the space. It may have been erased, or formed again.";
const FACT_ID = /\bfact ([0-9a-f]{16,})/;

function pinning({ id, pinned }) {
  return {
    label: pinned ? "Unpin…" : "Pin…",
    verb: pinned ? "Unpin the fact" : "Pin the fact",
    warning: pinned
      ? "The fact stays, and no longer comes first in prompts."
      : "It comes first in prompts for as long as it holds, and is never pruned.",
    run: () => inSpace(pinned ? "unpin" : "pin", { fact_id: id }),
  };
}

function steering(fact) {
  const field = el("textarea", { value: fact.text, required: true, rows: 3, ariaLabel: "Corrected text" });
  return actions(
    (fact.pinned || fact.status === "current") && pinning(fact),
    fact.status === "current" && {
      label: "Correct…",
      verb: "Save",
      warning: "Your words replace this fact. It stays in the thread.",
      field,
      run: () => inSpace("correct", { fact_id: fact.id, text: field.value }),
    },
    fact.status !== "retracted" && {
      label: "Retract…",
      verb: "Retract the fact",
      warning: "Withdraws this fact. Its source turns stay, and can still be recalled.",
      danger: true,
      run: () => inSpace("retract", { fact_id: fact.id }),
    },
    fact.turn_ids.length > 0 && button("Forget…", () => forgetFact(fact)),
  );
}

// The server's reasons name facts by id. Here each becomes a link in the fact's own words.
async function why(reasons, known) {
  async function link(id) {
    const among = (facts) => facts.find((fact) => fact.id === id);
    const fact =
      among(known) ??
      (await inSpace("explain", { id }).then(
        ({ facts }) => among(facts),
        () => null,
      ));
    return fact ? button(`“${fact.text}”`, () => openItem("fact", id), ".link") : "another fact";
  }
  // Splitting leaves the ids at the odd places.
  const inWords = (reason) =>
    Promise.all(reason.split(FACT_ID).map((part, at) => (at % 2 ? link(part) : part)));
  const lines = await Promise.all(reasons.map(inWords));
  return section(
    "Why",
    lines.map((line) => el("p.reason", line)),
  );
}

function conversationActions(conversation) {
  return [
    button("Show the conversation", () => goToList({ tab: "turns", conversation })),
    button("Forget the conversation…", () => forgetConversation(conversation)),
  ];
}

async function factDetail(id) {
  const [found, history] = await Promise.all([
    inSpace("explain", { id }),
    inSpace("history", { fact_id: id }),
  ]);
  const fact = found.facts.find((one) => one.id === id);
  const same = sayings(fact, history);
  const { turns } = await inSpace("turns", { ids: turnsOf([fact, ...same]) });
  // The thread shows the edits.
  const logged = new Set(found.edits.map(({ operation, reason }) => `${operation}: ${reason}`));
  const reasons = found.reasons.filter((reason) => !logged.has(reason) && reason !== "current");
  return [
    el("h3", "Fact"),
    el("h2", said(fact.text)),
    standing(fact),
    nameLinks({ ...fact.anchors, participants: [fact.subject] }),
    steering(fact),
    doubts(fact, history),
    section(
      turns.length > 1 ? `Said in ${count(turns.length, "turn")}` : "Source turn",
      turns.map((turn) => turnCard(turn)),
    ),
    thread(fact, history),
    await why(reasons, history.facts),
  ];
}

async function turnDetail(id) {
  const found = await inSpace("explain", { id });
  const turn = found.turns.find((one) => one.turn_id === id);
  if (!turn) return empty(GONE);
  const rows = [["id", id], ["conversation", turn.conversation], ...Object.entries(turn.metadata)].map(
    ([name, value]) => [el("dt", name), el("dd", typeof value === "string" ? value : JSON.stringify(value))],
  );
  return [
    el("h3", turn.kind === "document" ? "Document" : "Turn"),
    byline(turn),
    el(".whole", said(turn.text)),
    el("dl", rows),
    actions(
      button("Forget…", () => forgetTurn(turn, found.facts)),
      ...conversationActions(turn.conversation),
    ),
    section(
      "Facts made from it",
      found.facts.map((fact) => factCard(fact)),
    ),
    section(
      "Episode",
      found.episodes.map((episode) => episodeCard(episode)),
    ),
    section(
      "Earlier text",
      found.earlier_texts.map((text) => el(".card", said(text))),
    ),
    await why(found.reasons, found.facts),
  ];
}

async function episodeDetail(turnId) {
  const {
    episodes: [episode],
    scenes,
  } = await inSpace("explain", { id: turnId });
  if (!episode) return empty(GONE);
  const { turns } = await inSpace("turns", { ids: episode.turn_ids });
  return [
    el("h3", "Episode"),
    el("h2", minute(episode.said.start)),
    said(episode.narrative || "No narrative yet."),
    nameLinks(episode.anchors),
    actions(...conversationActions(episode.conversation)),
    section(
      count(turns.length, "turn"),
      turns.map((turn) => turnCard(turn)),
    ),
    section(
      "Scene",
      scenes.map((scene) => sceneCard(scene)),
    ),
  ];
}

async function sceneDetail(id, shown) {
  const [scene] = await take(
    only(memories("scene"), (one) => one.id === id),
    1,
  );
  if (!scene) return empty(GONE);
  const episodes = only(memories("episode", { limit: 1000 }), (episode) => episode.scene_id === id);
  return [
    el("h3", "Scene"),
    el("h2", days(scene.said)),
    said(scene.summary),
    nameLinks({ participants: scene.participants, locations: [], entities: [] }),
    section(count(scene.size, "episode"), [
      await list(episodes, episodeCard, "They are being formed again.", shown),
    ]),
  ];
}

const DETAILS = new Map(
  Object.entries({ fact: factDetail, turn: turnDetail, episode: episodeDetail, scene: sceneDetail }),
);

export async function detail(shown) {
  if (view.open === "add") return [el("h2", "Add to this memory"), adding()];
  const load = DETAILS.get(view.open);
  if (!load) return empty("Pick anything in a list to see where it came from, and to correct or forget it.");
  try {
    return await load(view.id, shown);
  } catch (error) {
    if (error.code === "not_found") return empty(GONE);
    throw error;
  }
}
