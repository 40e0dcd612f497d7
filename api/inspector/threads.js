// A fact's thread, as `history` gives it: its steps, its repeats, and the replacements that are in doubt.
import { actions } from "./actions.js";
import { factCard } from "./cards.js";
import { inSpace } from "./client.js";
import { el, section } from "./dom.js";

// The facts of the thread that say what this one says, with itself.
export function sayings(fact, { facts, edits }) {
  // A repeat is logged as no change, caused by an earlier fact. Its last such entry names the one it repeats now.
  const place = (id) => facts.findIndex((other) => other.id === id);
  const isRepeat = (edit) =>
    edit.operation === "NONE" && edit.cause_id && place(edit.cause_id) < place(edit.fact_id);
  const repeated = new Map(edits.filter(isRepeat).map((edit) => [edit.fact_id, edit.cause_id]));
  const original = ({ id, status }) => (["repeated", "retracted"].includes(status) && repeated.get(id)) || id;
  // A correction cites the turns of the fact that it corrects, so the two stand or go together.
  const isCorrection = fact.origin === "user" && !fact.written;
  const corrected = (other) => isCorrection && other.superseded_by === fact.id;
  const originals = new Set(
    facts.filter((other) => other.text === fact.text || corrected(other)).map(original),
  );
  return facts.filter((other) => originals.has(original(other)));
}

export const turnsOf = (facts) => [...new Set(facts.flatMap((fact) => fact.turn_ids))];

function doubt(earlier, later, open) {
  const settling = (route) => () => inSpace(route, { fact_id: earlier.id }).then(() => open);
  return el(
    ".doubt",
    factCard(earlier),
    el("p.reason", "may have been replaced by this. Both stand until you decide."),
    factCard(later),
    actions(
      {
        label: "Confirm…",
        verb: "Confirm the replacement",
        warning: "The earlier fact is superseded. It stays in the thread.",
        run: settling("confirm_replacement"),
      },
      {
        label: "Reject…",
        verb: "Keep both facts",
        warning: "Both facts stay current, and the earlier one is no longer marked.",
        run: settling("reject_replacement"),
      },
    ),
  );
}

export function doubts(fact, { facts }) {
  const pairs = facts.map((earlier) => [earlier, facts.find(({ id }) => id === earlier.may_be_replaced_by)]);
  const own = pairs.filter((pair) => pair[1] && pair.some(({ id }) => id === fact.id));
  return section(
    "Possible replacement",
    own.map(([earlier, later]) => doubt(earlier, later, fact)),
  );
}

export function thread(fact, { facts, edits }) {
  const steps = facts.map((step) =>
    el(
      step.id === fact.id ? ".step.here" : ".step",
      factCard(step),
      edits.filter((edit) => edit.fact_id === step.id).map((edit) => el("p.reason", edit.reason)),
    ),
  );
  return section("Thread", steps);
}
