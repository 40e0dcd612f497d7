// The page of one person, place or thing, and the names to choose from.
import { goToList, view } from "./address.js";
import { factCard, nameLink, turnCard } from "./cards.js";
import { memories } from "./client.js";
import { button, day, el, empty, section } from "./dom.js";
import { wordsOf } from "./excerpts.js";
import { list, only, take } from "./panels.js";

const FACTS_READ = 1000;
const NAMES_OFFERED = 40;
const FACTS_IN_BRIEF = 5;

function commonest(names) {
  const groups = [...Map.groupBy(names, (name) => name)].sort(([, a], [, b]) => b.length - a.length);
  const links = groups
    .slice(0, NAMES_OFFERED)
    .map(([name, all]) => nameLink(name, el("small", String(all.length))));
  return links.length > 0 ? [el(".names", links)] : [];
}

async function index() {
  const facts = await take(memories("fact"), FACTS_READ);
  const others = ({ entities, locations }) => entities.filter((name) => !locations.includes(name));
  const sections = [
    section("Speakers", commonest(facts.map(({ subject }) => subject))),
    section("Places", commonest(facts.flatMap(({ anchors }) => anchors.locations))),
    section("People and things", commonest(facts.flatMap(({ anchors }) => others(anchors)))),
  ];
  return [sections, empty("Choose or type a name, to see everything said about it.")];
}

// Both are newest first. At one moment a turn goes before its facts, and a document, with no date, before all.
async function* merged(turns, facts) {
  const time = ({ value }) => (value.said_at ? Date.parse(value.said_at) : Infinity);
  let [turn, fact] = await Promise.all([turns.next(), facts.next()]);
  while (!turn.done || !fact.done) {
    if (fact.done || (!turn.done && time(turn) >= time(fact))) {
      yield turn.value;
      turn = await turns.next();
    } else {
      yield fact.value;
      fact = await facts.next();
    }
  }
}

async function page(name, shown) {
  const about = (kind) => memories(kind, { containing: name });
  const marked = { words: wordsOf(name) };
  let lastDay;
  function step(item) {
    const itsDay = item.said_at ? day(item.said_at) : "Documents";
    const opensDay = itsDay !== lastDay;
    lastDay = itsDay;
    const card = "turn_id" in item ? turnCard(item, marked) : factCard(item, marked);
    return el(opensDay ? ".step" : ".step.same-day", opensDay && el("h4", itsDay), card);
  }
  const [current, overTime] = await Promise.all([
    take(
      only(about("fact"), (fact) => fact.status === "current" && !fact.expired),
      FACTS_IN_BRIEF + 1,
    ),
    list(merged(about("turn"), about("fact")), step, `Nothing was said about “${name}”.`, shown),
  ]);
  const brief = current.slice(0, FACTS_IN_BRIEF).map((fact) => factCard(fact, marked));
  if (current.length > FACTS_IN_BRIEF) {
    brief.push(
      button("All current facts", () => goToList({ tab: "facts", search: name, show: "current" }), ".more"),
    );
  }
  return [el("h2", el("bdi", name)), section("Holds now", brief), section("Over time", [overTime])];
}

export const names = (shown) => (view.name.trim() ? page(view.name.trim(), shown) : index());
