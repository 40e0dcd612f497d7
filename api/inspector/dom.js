// Every node is built here. Strings become text nodes, so remembered text is never parsed as markup.

// `name` is a tag and classes, as in "p.note". An object among the contents sets properties.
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
export const announce = (name) => document.dispatchEvent(new Event(name));
export const button = (label, onclick, style = "") =>
  el(`button${style}`, { type: "button", onclick }, label);
export const empty = (text) => el("p.empty", text);
export const errorLine = (error) => el("p.error", { role: "alert" }, error.message);
export const tag = (text, tone = "plain") => el(`span.tag.${tone}`, text);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const section = (title, items) => items.length > 0 && el("section", el("h3", title), items);

// Says, across the top of the page, how an upload or an erasure is going. `tone` is busy, good or bad.
export function notify(tone, ...contents) {
  const dismiss = tone !== "busy" && button("Dismiss", () => $("notice").replaceChildren());
  $("notice").replaceChildren(el(`.banner.${tone}`, el("", contents), dismiss));
  $("notice").scrollIntoView({ block: "nearest" });
}

// Times are shown in the speaker's own offset, as they are stored, and not in the browser's zone.
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
export const day = (moment) => DAY.format(new Date(moment.slice(0, 10)));
export const minute = (moment) => `${day(moment)}, ${moment.slice(11, 16)}`;
export const days = ({ start, end }) => [...new Set([day(start), day(end)])].join(" – ");

// The server's own events, such as a space's last activity, have no speaker.
const LOCAL = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const localTime = (moment) => LOCAL.format(new Date(moment));
