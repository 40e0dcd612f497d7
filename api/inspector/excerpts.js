// Shows a long text by the part that matters, with the words that were looked for marked.
import { el } from "./dom.js";

const SHOWN_CHARS = 400;
const LEAD_IN_CHARS = 80;
const WORD = /[\p{L}\p{N}]+/gu;

export const wordsOf = (text) => [...new Set(text.toLowerCase().match(WORD))];

// Where a word of the text is one of `words`, or begins with one that is not short.
function matches(text, words) {
  if (words.length === 0) return [];
  return [...text.matchAll(WORD)].flatMap(({ 0: said, index }) => {
    const lower = said.toLowerCase();
    const word = words.find((word) => lower === word || (word.length > 3 && lower.startsWith(word)));
    return word ? [{ word, start: index, end: index + said.length }] : [];
  });
}

// The match that begins the best stretch. A word counts for more the longer it is, and the rarer in this text.
function bestOf(found) {
  const occurrences = Map.groupBy(found, ({ word }) => word);
  const worth = found.map(({ start }, at) => {
    const near = new Set();
    for (let next = at; found[next]?.end <= start + SHOWN_CHARS - LEAD_IN_CHARS; next++)
      near.add(found[next].word);
    return [...near].reduce((sum, word) => sum + word.length / occurrences.get(word).length, 0);
  });
  return found[worth.indexOf(worth.reduce((a, b) => Math.max(a, b)))];
}

export const isLong = (text) => text.length > SHOWN_CHARS;

// A `quote` is marked in place of the words. `partial` says that the text is itself a part of a longer one.
// A text that `isMatch` is shown whole if it has none of the words, since nothing says where to cut it.
export function excerpt(text, { quote, words = [], partial = false, isMatch = false } = {}) {
  const at = quote ? text.indexOf(quote) : -1;
  const found = at < 0 ? matches(text, words) : [{ word: quote, start: at, end: at + quote.length }];
  const best = isLong(text) && found.length > 0 ? bestOf(found) : { start: 0, end: 0 };
  let start = Math.max(best.start - LEAD_IN_CHARS, 0);
  if (start > 0) start += text.slice(start, best.start).search(/\s/) + 1;
  const end =
    isMatch && found.length === 0
      ? text.length
      : Math.min(Math.max(start + SHOWN_CHARS, best.end), text.length);

  const parts = [(partial || start > 0) && "… "];
  for (const match of found.filter((match) => match.start >= start && match.end <= end)) {
    parts.push(text.slice(start, match.start), el("mark", text.slice(match.start, match.end)));
    start = match.end;
  }
  parts.push(text.slice(start, end), (partial || end < text.length) && " …");
  return quote && at < 0 ? [parts, "\n", el("mark", quote)] : parts;
}
