// The counts in the header, and below it any work that waits or fails.
import { goToSpace, view } from "./address.js";
import { $, button, count, el } from "./dom.js";

const PARKED_NAMED = 5;
const WHOLE_TENANT = "*";
let told;

function parking([space, cause]) {
  const name =
    space === view.space
      ? "This space"
      : space === WHOLE_TENANT
        ? "The tenant's erasure"
        : button(space, () => goToSpace(space), ".link");
  return [
    name,
    ` is parked: ${cause}. That work will be tried again. Until then, recall and erasure still work.`,
  ];
}

function troubles(status) {
  const parked = Object.entries(status.parked);
  return [
    ...parked.slice(0, PARKED_NAMED).map(parking),
    parked.length > PARKED_NAMED && `${count(parked.length, "space")} are parked in all.`,
    ...Object.entries(status.outages).map(
      ([stage, cause]) => `Outage in ${stage}, which keeps trying: ${cause}`,
    ),
    ...Object.entries(status.failures).map(
      ([cause, number]) => `Awaiting a model's retry: ${count(number, "episode")} (${cause}).`,
    ),
    status.dead_letters > 0 &&
      `Refused: ${count(status.dead_letters, "record")}. “memstream dead-letters list” says why.`,
  ].filter(Boolean);
}

function waiting({ backlog_turns: backlog, pending_turns: pending, pending_episodes: episodes }) {
  return [
    backlog > 0 && `Backlog: ${count(backlog, "turn")} not yet searchable.`,
    pending > backlog && `Searchable, with facts yet to come: ${count(pending - backlog, "turn")}.`,
    episodes > 0 && `Not yet consolidated: ${count(episodes, "episode")}.`,
  ].filter(Boolean);
}

// With no status, it shows nothing.
export function showStatus(status) {
  // A screen reader would read the same lines out again.
  const telling = JSON.stringify([view.space, status]);
  if (telling === told) return;
  told = telling;
  $("counts").textContent = "";
  $("health").replaceChildren();
  if (!status) return;
  const facts = count(status.facts, "current fact");
  $("counts").textContent = [
    count(status.turns, "turn"),
    count(status.episodes, "episode"),
    facts,
    count(status.scenes, "scene"),
  ].join(" · ");
  const [bad, slow] = [troubles(status), waiting(status)];
  if (bad.length > 0)
    $("health").append(
      el(
        ".banner.bad",
        el(
          "",
          bad.map((line) => el("p", line)),
        ),
      ),
    );
  if (slow.length > 0) $("health").append(el(".banner.slow", slow.join(" ")));
}
