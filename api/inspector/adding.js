// The form that puts something into a memory: a file, a typed turn or fact, or the demo.
import { openItem, reveal, view } from "./address.js";
import { caller } from "./client.js";
import { el, errorLine, notify } from "./dom.js";
import { demoChoice, fileChoice } from "./uploads.js";

const DEFAULT_SPACE = "default";

async function remember({ elements: fields }) {
  const from = { ...view };
  const space = fields.space.value.trim() || DEFAULT_SPACE;
  const call = caller(space);
  const said = { text: fields.text.value, speaker: fields.speaker.value.trim() || undefined };
  if (fields.asFact.checked) {
    const fact = await call("add_fact", { ...said, pin: fields.pin.checked });
    reveal(space, from);
    if (view.space === space) openItem("fact", fact.id);
    return;
  }
  await call("add", { turns: [{ ...said, conversation: "inspector" }] });
  // The turn is safe from here on, so a failure must not invite sending it again.
  fields.text.value = "";
  try {
    await call("flush");
    notify("good", `Remembered in “${space}”.`);
  } catch (error) {
    notify("bad", `The turn is kept in “${space}”, but its facts are yet to come. ${error.message}`);
  }
  reveal(space, from);
}

export function adding() {
  const problem = el("");
  const save = el("button.primary", "Remember");
  const pin = el("label", { hidden: true }, el("input", { type: "checkbox", name: "pin" }), " Pin it");
  const asFact = el("input", {
    type: "checkbox",
    name: "asFact",
    onchange: () => (pin.hidden = !asFact.checked),
  });
  async function onsubmit(event) {
    event.preventDefault();
    save.disabled = true;
    problem.replaceChildren();
    await remember(event.target).catch((error) => problem.append(errorLine(error)));
    save.disabled = false;
  }
  return el(
    "form.adding",
    { onsubmit },
    el(
      "label.wide",
      "Into the space",
      el("input", { name: "space", value: view.space, placeholder: "default, or those that a file names" }),
    ),
    fileChoice(),
    el(
      "label.wide",
      "Or type a turn",
      el("textarea", { name: "text", required: true, rows: 2, placeholder: "I moved to Porto last week." }),
    ),
    el("label.wide", "Said by", el("input", { name: "speaker", placeholder: "user" })),
    el(".actions", save, el("label", asFact, " Keep it as one fact, word for word"), pin),
    problem,
    demoChoice(),
  );
}
