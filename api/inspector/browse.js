// The left panel: what a space holds, newest first.
import { view } from "./address.js";
import { episodeCard, factCard, sceneCard, turnCard } from "./cards.js";
import { inSpace, memories } from "./client.js";
import { button, count, el, empty, section } from "./dom.js";
import { wordsOf } from "./excerpts.js";
import { forgetConversation } from "./forgetting.js";
import { names } from "./names.js";
import { fill, list, only } from "./panels.js";

export const FACT_FILTERS = {
  "": { label: "All facts", keeps: () => true },
  current: { label: "Current", keeps: (fact) => fact.status === "current" && !fact.expired },
  pinned: { label: "Pinned", keeps: (fact) => fact.pinned },
  doubted: { label: "May be replaced", keeps: (fact) => fact.may_be_replaced_by },
  superseded: { label: "Superseded", keeps: (fact) => fact.status === "superseded" },
  expired: { label: "Expired", keeps: (fact) => fact.expired },
  retracted: { label: "Retracted", keeps: (fact) => fact.status === "retracted" },
};

// A value that the address makes up is taken as the first choice.
const chosen = (choices, name) => (Object.hasOwn(choices, name) ? name : Object.keys(choices)[0]);
export const currentTab = () => chosen(TABS, view.tab);

function listed(items, card, nothing, shown) {
  const words = wordsOf(view.search);
  const filtered = TABS[currentTab()].filters.some((field) => view[field]);
  return list(
    items,
    (item) => card(item, { words }),
    filtered ? "Nothing matches the search and filters." : nothing,
    shown,
  );
}

// The server filters turns and facts.
function query() {
  const given = ["since", "until", "speaker", "conversation"].filter((field) => view[field]);
  const where = given.length > 0 ? Object.fromEntries(given.map((field) => [field, view[field]])) : undefined;
  return { where, containing: view.search.trim() || undefined };
}

// Episodes and scenes are filtered here.
function matching(kind, textOf) {
  const { search, since, until } = view;
  const words = wordsOf(search);
  return only(memories(kind), (item) => {
    const text = textOf(item).toLowerCase();
    const inPeriod = item.said.end.slice(0, 10) >= since && (!until || item.said.start.slice(0, 10) <= until);
    return inPeriod && words.every((word) => text.includes(word));
  });
}

function timeline(shown) {
  const episodes = matching("episode", ({ narrative }) => narrative);
  const step = (episode, marked) => el(".step", episodeCard(episode, marked));
  return listed(episodes, step, "No episodes yet. Documents and written facts form none: see Turns.", shown);
}

function scenes(shown) {
  const found = matching("scene", ({ summary }) => summary);
  return listed(found, sceneCard, "No scenes yet. They gather episodes on one subject.", shown);
}

function facts(shown) {
  const found = only(memories("fact", query()), FACT_FILTERS[chosen(FACT_FILTERS, view.show)].keeps);
  return listed(found, factCard, "No facts yet. They are formed when an episode closes.", shown);
}

async function turns(shown) {
  const { conversation } = view;
  return [
    conversation &&
      el(
        ".actions.lead",
        button("Forget this conversation…", () => forgetConversation(conversation)),
      ),
    await listed(memories("turn", query()), turnCard, "Nothing is remembered in this space.", shown),
  ];
}

function profile({ participant, traits, states, conflicts }) {
  const cards = (facts) => facts.map((fact) => factCard(fact));
  return el(
    "article.profile",
    el("h2", el("bdi", participant)),
    section("Stable traits", cards(traits)),
    section("Temporary states", cards(states)),
    conflicts.map(({ attribute, facts, resolved }) =>
      section(`${resolved ? "Changed" : "In conflict"}: ${attribute}`, cards(facts)),
    ),
  );
}

function promptText() {
  const place = el("");
  async function load() {
    const { text, left_out: leftOut } = await inSpace("profile_text");
    return [el("pre", text), leftOut > 0 && el("p.note", `${count(leftOut, "fact")} did not fit.`)];
  }
  const ontoggle = (event) => event.target.open && fill(place, load);
  const open = Boolean(document.querySelector(".prompt[open]"));
  return el("details.prompt", { ontoggle, open }, el("summary", "As text for a system prompt"), place);
}

async function profiles() {
  const found = (await inSpace("profile")).profiles;
  return found.length
    ? [promptText(), found.map(profile)]
    : empty("No profiles yet. They are built from facts.");
}

const ANY_LIST = ["search", "since", "until"];
export const TABS = {
  timeline: { label: "Timeline", load: timeline, filters: ANY_LIST },
  scenes: { label: "Scenes", load: scenes, filters: ANY_LIST },
  profiles: { label: "Profiles", load: profiles, filters: [] },
  facts: { label: "Facts", load: facts, filters: [...ANY_LIST, "speaker", "conversation", "show"] },
  turns: { label: "Turns", load: turns, filters: [...ANY_LIST, "speaker", "conversation"] },
  names: { label: "Names", load: names, filters: ["name"] },
};
