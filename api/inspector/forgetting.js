// Erasure: a dry run shows what will go, and a notice says what went.
import { cleared, go, goToSpace, OPEN_ITEM, view } from "./address.js";
import { byline, said, speakerOf } from "./cards.js";
import { caller } from "./client.js";
import { $, announce, button, count, days, el, errorLine, localTime, notify, section } from "./dom.js";
import { excerpt } from "./excerpts.js";
import { clear, fill } from "./panels.js";
import { sayings, turnsOf } from "./threads.js";

const SHOWN = 5;
const dialog = $("forgetting");
let sending = false;

dialog.oncancel = (event) => sending && event.preventDefault();
dialog.onclose = () => dialog.open || clear(dialog);
document.addEventListener("moved", () => dialog.close());

const amounts = ({ turns, facts }) => `${count(turns, "turn")} and ${count(facts, "fact")}`;
const andMore = (total, shown) =>
  total > shown.length && el("p.reason", `And ${(total - shown.length).toLocaleString("en")} more.`);

// Who said the turns and when. What they said is not repeated once it is erased.
function source(turns) {
  const times = turns.flatMap((turn) => turn.said_at ?? []).sort();
  const speakers = [...new Set(turns.filter((turn) => turn.said_at).map(speakerOf))].join(", ");
  return times.length > 0 ? `, said by ${speakers} (${days({ start: times[0], end: times.at(-1) })})` : "";
}

// The server has accepted the erasure, so there is nothing left to cancel.
async function follow(call, receipt, { what, afterwards }) {
  notify("busy", "Erasing. It cannot be stopped, and goes on if you close this page.");
  try {
    const erasure = await call("wait", { receipt });
    const log =
      erasure.log_expires_at && ` Kafka's last copy expires on ${localTime(erasure.log_expires_at)}.`;
    notify("good", `Erased ${amounts(erasure)}${what}.`, log);
    afterwards(erasure);
  } catch (error) {
    const again = button("Check again", () => follow(call, receipt, { what, afterwards }));
    notify(
      "bad",
      el("p", `The erasure was accepted, but this page could not see it end. ${error.message}`),
      again,
    );
  }
  announce("changed");
}

function choice(call, selector, dryRun, report) {
  const problem = el("");
  const cancel = button("Cancel", () => dialog.close());
  const erase = button(`Erase ${count(dryRun.turns, "turn")}`, send, ".danger");
  async function send() {
    sending = erase.disabled = cancel.disabled = true;
    try {
      follow(call, await call("forget", { ...selector, wait: false }), report);
      dialog.close();
    } catch (error) {
      problem.replaceChildren(
        errorLine(error),
        el("p", "If the request reached the server, the erasure goes on."),
      );
      cancel.textContent = "Close";
    }
    sending = erase.disabled = cancel.disabled = false;
  }
  // An empty space may still be listed, and forgetting it removes its name.
  return el(".choice", problem, el(".actions", cancel, (dryRun.turns > 0 || selector.everything) && erase));
}

async function preview(call, { selector, warnings, what }) {
  const { tenant, space } = view;
  const dryRun = await call("forget", { ...selector, dry_run: true });
  const [{ turns }, ...explained] = await Promise.all([
    call("turns", { ids: dryRun.turn_ids.slice(0, SHOWN) }),
    ...dryRun.fact_ids.slice(0, SHOWN).map((id) => call("explain", { id })),
  ]);
  const facts = explained.map((found) => found.facts.find(({ id }) => id === found.id));
  turns.sort((a, b) => Date.parse(a.said_at) - Date.parse(b.said_at) || 0);
  const openWhenAsked = view.id;
  function afterwards() {
    if (view.tenant !== tenant || view.space !== space) return;
    if (selector.everything) goToSpace("");
    else if (view.id === openWhenAsked) go(cleared(OPEN_ITEM), { replace: true });
  }
  what ??= turns.length === dryRun.turns ? source(turns) : "";
  return [
    warnings?.map((warning) => el("p.note", warning)),
    el("p", `This erases ${amounts(dryRun)}, with all that was made from them. It cannot be undone.`),
    section(
      "Turns",
      turns.map((turn) => el(".card", byline(turn), said(excerpt(turn.text)))),
    ),
    andMore(dryRun.turns, turns),
    section(
      "Facts",
      facts.map((fact) => el(".card", said(excerpt(fact.text)))),
    ),
    andMore(dryRun.facts, facts),
    choice(call, selector, dryRun, { what, afterwards }),
  ];
}

// `plan` gives the arguments of `forget`, any warnings, and the words for what went.
async function ask(title, plan) {
  const call = caller();
  const frame = (...contents) => [el("h2", title), contents];
  const withClose = (line) =>
    frame(
      line,
      el(
        ".actions",
        button("Cancel", () => dialog.close()),
      ),
    );
  dialog.replaceChildren(el("", withClose(el("p", "Working out what would go…"))));
  dialog.showModal();
  await fill(dialog, async () => {
    try {
      return frame(await preview(call, await plan(call)));
    } catch (error) {
      return withClose(errorLine(error));
    }
  });
  dialog.querySelector("button")?.focus({ preventScroll: true });
}

export function forgetFact(fact) {
  ask("Forget this fact?", async (call) => {
    const history = await call("history", { fact_id: fact.id });
    const same = sayings(fact, history);
    const ids = turnsOf(same);
    const stays = (other) => !other.turn_ids.some((id) => ids.includes(id));
    const replaced = history.facts.filter(
      (other) =>
        other.status === "superseded" && stays(other) && same.some(({ id }) => id === other.superseded_by),
    );
    const warnings = replaced.map(({ text }) => `The fact that it replaced may hold again: “${text}”`);
    if (ids.length > 1)
      warnings.unshift(
        `This was said in ${count(ids.length, "turn")}. All of them go, so that the fact does not remain.`,
      );
    return { selector: { turn_ids: ids }, warnings };
  });
}

export function forgetTurn(turn, facts) {
  ask("Forget this turn?", async (call) => {
    const warnings = [];
    for (const fact of facts) {
      const same = sayings(fact, await call("history", { fact_id: fact.id }));
      const others = turnsOf(same.filter((other) => !other.turn_ids.includes(turn.turn_id))).length;
      if (others)
        warnings.push(
          `“${fact.text}” is also said in ${count(others, "other turn")}, and will remain. To erase it, forget the fact.`,
        );
    }
    return { selector: { turn_ids: [turn.turn_id] }, warnings };
  });
}

export function forgetConversation(conversation) {
  const name = `the conversation “${conversation}”`;
  ask(`Forget ${name}?`, () => ({ selector: { conversation }, what: `: ${name}` }));
}

export function forgetSpace() {
  const name = `the whole space “${view.space}”`;
  ask(`Forget ${name}?`, () => ({ selector: { everything: true }, what: `: ${name}` }));
}
