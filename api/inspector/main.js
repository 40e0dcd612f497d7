import { VIEWS } from "./browse.js";
import { inSpace, post, session } from "./client.js";
import { detail } from "./detail.js";
import { $, count, el, empty, fill } from "./dom.js";
import { inquire } from "./inquiry.js";

let view = "Timeline";

function show(name) {
  view = name;
  for (const tab of $("tabs").children) tab.ariaCurrent = String(tab.textContent === name);
  if (session.space) fill($("list"), VIEWS[name]);
}

function inspect(id) {
  const hint = "Pick a fact or a turn to see where it came from, and to correct or forget it.";
  fill($("detail"), () => (id ? detail(id) : empty(hint)));
}

// Old results go too: they may hold text that has just been erased, or belong to another space.
async function refresh(id) {
  fill($("results"), () => empty("Recall shows each hit's signals. Ask adds an answer and the assistants' quotes."));
  inspect(id);
  $("counts").textContent = "";
  if (!session.space) return fill($("list"), () => empty("No space is open. Fill one with `memstream ingest FILE`."));
  show(view);
  const status = await inSpace("status");
  const counts = ["turn", "episode", "fact", "scene"].map((noun) => count(status[`${noun}s`], noun));
  const failed = Object.values(status.failures).reduce((sum, number) => sum + number, 0);
  if (failed) counts.push(`${count(failed, "episode")} awaiting a model`);
  $("counts").textContent = counts.join(" · ");
}

function complain(error) {
  const locked = error.code === "unauthorized";
  if (locked) {
    $("key-field").hidden = false;
    $("tenant-field").hidden = true;
    $("key").focus();
  }
  const ask = session.key ? "The server does not know that API key." : "This server needs an API key.";
  Object.assign($("problem"), { hidden: false, textContent: locked ? ask : error.message });
}

async function open() {
  Object.assign(session, { key: $("key").value.trim(), tenant: $("tenant").value, space: "" });
  $("problem").hidden = true;
  $("spaces").replaceChildren();
  try {
    const { spaces } = await post("status", {});
    $("spaces").replaceChildren(...spaces.map((value) => el("option", { value })));
    session.space = $("space").value || $("space").placeholder || spaces[0] || "";
    // A list under a filled field offers only what matches it, so the open space is shown as a placeholder.
    Object.assign($("space"), { value: "", placeholder: session.space });
    history.replaceState(null, "", `#${new URLSearchParams({ space: session.space })}`);
  } catch (error) {
    complain(error);
  }
  await refresh().catch(complain);
}

$("tabs").append(...Object.keys(VIEWS).map((name) => el("button", name, { onclick: () => show(name) })));
$("pick").onsubmit = (event) => {
  event.preventDefault();
  open();
};
$("space").oninput = (event) => {
  const picked = !event.inputType || event.inputType === "insertReplacementText";
  if (picked) open();
};
$("key").oninput = $("tenant").oninput = () => ($("space").placeholder = "");
$("question-form").onsubmit = (event) => {
  event.preventDefault();
  fill($("results"), () => inquire(event.submitter.value, $("question").value, $("effort").value));
};
document.addEventListener("inspect", (event) => {
  inspect(event.detail);
  $("detail").scrollIntoView({ block: "nearest" });
});
document.addEventListener("changed", (event) => refresh(event.detail).catch(complain));

$("space").value = new URLSearchParams(location.hash.slice(1)).get("space") ?? "";
show(view);
open();
