// Every node is built here. Strings become text nodes, so remembered text is never parsed as markup.

export function el(name, ...contents) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  for (const content of contents.flat(Infinity)) {
    if (content instanceof Node || typeof content === "string") node.append(content);
    else if (content && typeof content === "object") Object.assign(node, content);
  }
  return node;
}

export const $ = (id) => document.getElementById(id);
export const empty = (text) => el("p.empty", text);
export const tag = (text, tone = "plain") => el(`span.tag.${tone}`, text);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const section = (title, items) => items.length > 0 && el("section", el("h3", title), items);

// Fills a panel with what `load` gives, unless a later call has asked for something else meanwhile.
const latest = new WeakMap();
export async function fill(panel, load) {
  const token = {};
  latest.set(panel, token);
  panel.ariaBusy = "true";
  let contents;
  try {
    contents = await load();
  } catch (error) {
    contents = el("p.error", { role: "alert" }, error.message);
  }
  if (latest.get(panel) !== token) return;
  panel.replaceChildren(el("", contents));
  panel.scrollTop = 0;
  panel.ariaBusy = "false";
}

// Times are shown in the speaker's own offset, as they are stored, and not in the browser's zone.
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
export const day = (moment) => DAY.format(new Date(moment.slice(0, 10)));
export const minute = (moment) => `${day(moment)}, ${moment.slice(11, 16)}`;
export const days = ({ start, end }) => [...new Set([day(start), day(end)])].join(" – ");
