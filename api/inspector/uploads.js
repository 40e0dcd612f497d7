// Sends files and the demo to the server, and says what became of each.
import { reveal, view } from "./address.js";
import { caller } from "./client.js";
import { $, button, count, el, notify } from "./dom.js";

const DEMO_SPACE = "demo";
const SPACES_NAMED = 5;
const waiting = []; // uploads go one at a time, and the first of these is under way

const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumSignificantDigits: 3 })} MB`;
const visibleForm = () =>
  [...document.querySelectorAll("form.adding")].find((form) => form.checkVisibility());

function inBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () =>
      reject(new Error("it cannot be read. If it is a folder, drop its files, or a zip of it."));
    reader.readAsDataURL(file);
  });
}

async function encoded(file, limit) {
  if (file.size > limit) {
    throw new Error(
      `at ${megabytes(file.size)} it is over this server's limit of ${megabytes(limit)} for an upload, so it was not sent. ` +
        "Run “memstream ingest FILE” with the server's --data folder or settings: it reads any size while the server runs.",
    );
  }
  return { name: file.name, content: await inBase64(file) };
}

function report(name, { summary, problems, notes }) {
  const spaces = Object.keys(summary.spaces);
  const place =
    spaces.length > SPACES_NAMED
      ? count(spaces.length, "space")
      : spaces.map((space) => `“${space}”`).join(", ");
  const outcomes = { added: summary.added, edited: summary.edited, "already there": summary.unchanged };
  const parts = Object.entries(outcomes).flatMap(([outcome, number]) =>
    number ? `${number.toLocaleString("en")} ${outcome}` : [],
  );
  const leftOut = Object.entries(summary.left_out).map(
    ([reason, number]) => `Left out: ${number.toLocaleString("en")} × ${reason}`,
  );
  const unnamed = summary.problems - problems.length;
  return [
    el(
      "p",
      `${name}: `,
      summary.turns
        ? `${count(summary.turns, "turn")} in ${place}: ${parts.join(", ")}.`
        : "nothing was added.",
      summary.problems > 0 &&
        ` ${count(summary.problems, "problem")}. Mend the file, or set “File options”, and add it again: nothing doubles.`,
    ),
    el(
      "ul",
      [...problems, ...notes, ...leftOut].map((line) => el("li", line)),
      unnamed > 0 && el("li", `And ${count(unnamed, "more problem")}.`),
    ),
  ];
}

async function readWaiting() {
  const from = { ...view };
  const [lines, filled] = [[], new Set()];
  let tone = "good";
  while (waiting.length > 0) {
    const { name, send } = waiting[0];
    notify("busy", lines, el("p", `Reading ${name}…`));
    try {
      const ingested = await send();
      lines.push(report(name, ingested));
      for (const space of Object.keys(ingested.summary.spaces)) filled.add(space);
      if (ingested.summary.problems) tone = "bad";
    } catch (error) {
      lines.push(el("p", `${name}: ${error.message}`));
      tone = "bad";
    }
    waiting.shift();
  }
  // Several spaces are shown by the list of them.
  if (filled.size > 0) reveal(filled.size === 1 ? [...filled][0] : "", from);
  notify(tone, lines);
}

// `encode` is given the server's upload options, and returns the file's name and content.
function ingest(name, encode, options) {
  const call = caller("");
  const send = async () => call("ingest", { ...(await encode(await call("upload_options"))), ...options });
  if (waiting.push({ name, send }) === 1) readWaiting();
}

function upload(files) {
  const form = visibleForm();
  const options = form ? chosenOptions(form.elements) : { space: view.space || undefined };
  for (const file of files) ingest(file.name, ({ max_file_bytes: limit }) => encoded(file, limit), options);
}

// The demo has a space of its own, so that its made-up life never mixes with a real one.
const loadDemo = () => ingest("demo.jsonl", ({ demo }) => demo, { space: DEMO_SPACE });

// The server's advice names the flags of `memstream ingest`, so each option shows its flag.
function optionFields() {
  const orders = { "": "as the file shows", dmy: "day first", mdy: "month first" };
  const dateOrder = el(
    "select",
    { name: "dateOrder" },
    Object.entries(orders).map(([value, text]) => el("option", { value }, text)),
  );
  const tick = (name) => el("input", { type: "checkbox", name });
  const option = (flag, ...contents) => el("label", contents, " ", el("code", flag));
  return el(
    "details",
    el("summary", "File options"),
    option("--date-order", "Dates are ", dateOrder),
    option("--column text=", "The text is in the column ", el("input", { name: "textColumn", size: 10 })),
    option("--keep-tools", tick("keepTools"), " Keep tools' results"),
    option("--records", tick("records"), " Keep each row whole"),
    option("--format text", tick("asDocument"), " Keep the file as a document"),
  );
}

function chosenOptions({ space, dateOrder, textColumn, keepTools, records, asDocument }) {
  return {
    space: space.value.trim() || undefined,
    date_order: dateOrder.value || undefined,
    columns: { text: textColumn.value.trim() || undefined },
    keep_tools: keepTools.checked,
    records: records.checked,
    format: asDocument.checked ? "text" : undefined,
  };
}

export function fileChoice() {
  const picker = el("input", { type: "file", multiple: true, hidden: true });
  picker.onchange = () => {
    upload(picker.files);
    picker.value = "";
  };
  return el(
    ".drop",
    el(
      "p",
      el("b", "Drop a file anywhere on this page"),
      ": a chat export, JSON, CSV, text, or a zip of them.",
    ),
    button("Choose files…", () => picker.click()),
    picker,
    optionFields(),
  );
}

export const demoChoice = () =>
  el(
    ".demo",
    button("Load the demo", loadDemo),
    el("span", `Three short chats, in the space “${DEMO_SPACE}”.`),
  );

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    // Left to itself, the browser would open the file in place of this page.
    event.preventDefault();
    const welcome = !$("forgetting").open;
    event.dataTransfer.dropEffect = welcome ? "copy" : "none";
    document.body.classList.toggle("dropping", welcome && name === "dragover");
    if (welcome && name === "drop") upload(event.dataTransfer.files);
  });
}
