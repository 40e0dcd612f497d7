// Fills the page's panels, and lists in them that grow on request and keep their place.
import { button, el, empty, errorLine } from "./dom.js";

const STEP = 100;
const latest = new WeakMap();

const cardsOf = (panel) => [...panel.querySelectorAll("[data-id]")];
export const cardWith = (panel, id) => cardsOf(panel).find((card) => card.dataset.id === id);

// Returns a function that scrolls new contents to where the old ones were, and gives the focus back.
function placeIn(panel) {
  const scroller = panel.scrollHeight > panel.clientHeight ? panel : document.scrollingElement;
  const topOf = (node) => node.getBoundingClientRect().top;
  const edge = Math.max(topOf(panel), 0);
  const inSight = scroller.scrollTop > 0 ? cardsOf(panel).filter((card) => topOf(card) >= edge) : [];
  const marks = inSight.slice(0, STEP).map((card) => [card.dataset.id, topOf(card)]);
  const focused = panel.contains(document.activeElement) && document.activeElement.dataset.id;
  return () => {
    // The first of those cards may be the one that was erased.
    const [id, top] = marks.find(([id]) => cardWith(panel, id)) ?? [];
    if (id && top < innerHeight) scroller.scrollTop += topOf(cardWith(panel, id)) - top;
    if (focused) cardWith(panel, focused)?.focus({ preventScroll: true });
  };
}

// Shows what `load` gives, unless a later call has asked for something else meanwhile.
// With `keepPlace`, `load` is told how many items the panel's list had grown to.
export async function fill(panel, load, { keepPlace = false } = {}) {
  const token = {};
  latest.set(panel, token);
  panel.ariaBusy = "true";
  let contents;
  try {
    contents = await load(keepPlace ? (panel.querySelector(".items")?.childElementCount ?? 0) : 0);
  } catch (error) {
    contents = errorLine(error);
  }
  if (latest.get(panel) !== token) return;
  const restore = keepPlace ? placeIn(panel) : () => (panel.scrollTop = 0);
  panel.replaceChildren(el("", contents));
  restore();
  panel.ariaBusy = "false";
}

export function clear(panel) {
  latest.delete(panel);
  panel.replaceChildren();
}

// `items` is an async iterator. It is left open, so that a later call goes on from here.
export async function take(items, most) {
  const taken = [];
  while (taken.length < most) {
    const { value, done } = await items.next();
    if (done) break;
    taken.push(value);
  }
  return taken;
}

export async function* only(items, wanted) {
  for await (const item of items) if (wanted(item)) yield item;
}

export async function list(items, draw, nothing, shown = 0) {
  const cards = el(".items");
  const more = button("Show more", showMore, ".more");
  let waiting = [];

  async function grow(by) {
    // One item is read ahead, to know whether there are more.
    waiting.push(...(await take(items, by + 1 - waiting.length)));
    const drawn = waiting.slice(0, by).map((item) => draw(item));
    waiting = waiting.slice(by);
    cards.append(...drawn);
    more.hidden = waiting.length === 0;
    return drawn;
  }

  async function showMore() {
    more.disabled = true;
    try {
      const [first] = await grow(STEP);
      (first.querySelector("button") ?? first).focus({ preventScroll: true });
      more.disabled = false;
    } catch (error) {
      more.replaceWith(errorLine(error));
    }
  }

  await grow(Math.max(shown, STEP));
  return cards.childElementCount ? [cards, more] : empty(nothing);
}
