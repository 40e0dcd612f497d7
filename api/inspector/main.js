// Draws what the address names, and draws it again when the address or the memory changes.
import { adding } from "./adding.js";
import { cleared, go, goToSpace, LIST, OPEN_ITEM, openItem, QUESTION, view } from "./address.js";
import { currentTab, TABS } from "./browse.js";
import { inSpace, session } from "./client.js";
import { detail } from "./detail.js";
import { $, el } from "./dom.js";
import { showFilters } from "./filters.js";
import { forgetSpace } from "./forgetting.js";
import { inquiry } from "./inquiry.js";
import { cardWith, clear, fill } from "./panels.js";
import { firstSpaces, showMenu, spaceList } from "./spaces.js";
import { showStatus } from "./status.js";

const POLL_MS = 2000;
const REST_PER_WORK = 4; // a tenant of many spaces is slow to count, and is then counted less often

let place; // the key, tenant and space that are on show
let status; // the server's latest word on that place, or null until it has given one
let nextPoll;
let polls = 0;

const isEmpty = () => status.turns + status.backlog_turns === 0;
const isBrowsing = () => Boolean(view.space) && !isEmpty();

// Each panel is drawn when it is `wanted`, and again when one of its `fields` of the address changes.
const PANELS = {
  list: { wanted: isBrowsing, fields: LIST, load: (shown) => TABS[currentTab()].load(shown) },
  results: { wanted: isBrowsing, fields: QUESTION, load: inquiry },
  detail: { wanted: isBrowsing, fields: OPEN_ITEM, load: detail },
  "space-list": {
    wanted: () => !view.space,
    fields: ["search"],
    load: (shown) => spaceList(status.parked, shown),
  },
  welcome: { wanted: () => !isBrowsing(), fields: [], load: welcome },
};
const drawn = new Map();

function welcome() {
  const title = view.space ? `The space “${view.space}” is empty` : "Add to a memory";
  return [
    el("h2", title),
    el("p.reason", "A space is one person's or one agent's memory. Adding to a new name makes one."),
    adding(),
  ];
}

// `stale` names the panels to load again though the address is the same.
function draw(stale = []) {
  const browsing = Boolean(status) && isBrowsing();
  $("space").hidden = !status;
  $("start").hidden = !status || browsing;
  $("spaces").hidden = Boolean(view.space) || !status?.spaces.length;
  $("panels").hidden = $("space-actions").hidden = !browsing;
  $("side").classList.toggle("open", Boolean(view.open));
  for (const [id, { wanted, fields, load }] of Object.entries(PANELS)) {
    const asked = JSON.stringify(fields.map((field) => view[field]));
    if (!status || !wanted()) {
      drawn.delete(id);
      clear($(id));
    } else if (drawn.get(id) !== asked || stale.includes(id)) {
      fill($(id), load, { keepPlace: drawn.get(id) === asked });
      drawn.set(id, asked);
    }
  }
  for (const card of $("panels").querySelectorAll("[data-id]")) {
    card.ariaCurrent = String(card.dataset.id === view.id && card.classList.contains(view.open));
  }
}

// What must be loaded again. A question may cost a model's time, so another's write alone does not repeat it.
function stalePanels(before, changedHere) {
  const recovered = !$("problem").hidden;
  const erased = status.turns < before?.turns;
  if (!changedHere && !recovered && JSON.stringify(before) === JSON.stringify(status)) return [];
  const isTyping = view.open === "add" || $("detail").querySelector("form");
  return ["list", "space-list", !isTyping && "detail", (changedHere || recovered || erased) && "results"];
}

function complain(error) {
  const locked = error.code === "unauthorized";
  if (locked && $("key-field").hidden) {
    $("key-field").hidden = false;
    $("key").focus();
  }
  // A key names its tenant.
  if (locked) $("tenant-field").hidden = !view.tenant;
  const passing = !["unauthorized", "forbidden", "invalid_input", "limit_exceeded"].includes(error.code);
  const text = passing ? `${error.message} This page keeps trying.` : error.message;
  if ($("problem").hidden || $("problem").textContent !== text)
    Object.assign($("problem"), { hidden: false, textContent: text });
  return passing;
}

let unseenChange = false; // an action of this page's that no poll has yet drawn

async function poll() {
  clearTimeout(nextPoll);
  const [number, started] = [++polls, performance.now()];
  try {
    const latest = await inSpace("status");
    const spaces =
      JSON.stringify(latest) !== JSON.stringify(status) || unseenChange ? await firstSpaces() : null;
    if (number !== polls) return;
    const before = status;
    status = latest;
    if (spaces) showMenu(spaces);
    showStatus(status);
    draw(stalePanels(before, unseenChange));
    unseenChange = false;
    $("problem").hidden = true;
  } catch (error) {
    if (number !== polls || !complain(error)) return;
  }
  const rest = Math.min(Math.max(POLL_MS, REST_PER_WORK * (performance.now() - started)), 30 * POLL_MS);
  nextPoll = setTimeout(() => document.hidden || poll(), rest);
}

let shownQuestion;

function followAddress() {
  document.title = [view.space, view.tenant, "memstream inspector"].filter(Boolean).join(" · ");
  showFilters();
  const question = JSON.stringify([view.space, view.question, view.effort]);
  if (question !== shownQuestion) {
    $("question").value = view.question;
    $("effort").value = view.effort || "fast";
  }
  shownQuestion = question;
  const wanted = JSON.stringify([session.key, view.tenant, view.space]);
  if (wanted !== place) {
    [place, status] = [wanted, null];
    $("tenant").value = view.tenant;
    $("problem").hidden = true;
    showStatus(null);
    poll();
  }
  draw();
}

function closeItem() {
  const { id } = view;
  go(cleared(OPEN_ITEM));
  (cardWith($("list"), id) ?? cardWith($("results"), id) ?? $("add")).focus({ preventScroll: true });
}

$("access").onsubmit = (event) => {
  event.preventDefault();
  session.key = $("key").value.trim();
  place = undefined;
  // Another tenant's space of the same name is another memory, so it is not opened unasked.
  const tenant = $("tenant").value.trim();
  if (tenant === view.tenant) followAddress();
  else goToSpace("", tenant);
};
$("question-form").onsubmit = (event) => {
  event.preventDefault();
  drawn.delete("results");
  go({ question: $("question").value, mode: event.submitter.value, effort: $("effort").value });
};
$("question").oninput = () => $("question").value || go({ question: "", mode: "" });
$("add").onclick = () => openItem("add");
$("forget-space").onclick = forgetSpace;
$("close").onclick = closeItem;
$("side").onkeydown = (event) => event.key === "Escape" && !event.target.closest("form") && closeItem();

document.addEventListener("moved", followAddress);
document.addEventListener("opened", () => $("side").focus({ preventScroll: true }));
document.addEventListener("changed", () => {
  unseenChange = true;
  poll();
});
document.addEventListener("visibilitychange", () => document.hidden || poll());
followAddress();
