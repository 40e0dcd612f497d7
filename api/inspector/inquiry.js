// The middle panel: a question's answer and hits, what scored them, and where the time went.
import { view } from "./address.js";
import { factCard, said, turnCard } from "./cards.js";
import { caller } from "./client.js";
import { count, el, empty, section, tag } from "./dom.js";
import { excerpt, isLong, wordsOf } from "./excerpts.js";
import { byKind, gains, scoring, stack } from "./signals.js";

const PASSAGE_TOKENS = 400; // room for one passage and its label
const MARKS = { superseded: "no longer current", doubted: "may be replaced" };

const duration = (seconds) => (seconds < 1 ? `${(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(2)} s`);

// A long hit may match by meaning alone. Asked for it with little room, recall gives the passage that matched.
async function passage(call, question, hit, evidence) {
  const exclude = evidence.filter((other) => other !== hit).map((other) => other.turn_id);
  const alone = {
    k: 1,
    exclude,
    where: { conversation: hit.conversation },
    max_tokens: PASSAGE_TOKENS,
    standing: false,
  };
  const found = await call("recall", { question, ...alone });
  return found.evidence.find((other) => other.turn_id === hit.turn_id) ?? hit;
}

async function hitCard(call, question, hit, evidence) {
  if (hit.quote || !isLong(hit.text)) return turnCard(hit, { quote: hit.quote, partial: hit.excerpt });
  const part = await passage(call, question, hit, evidence);
  const words = wordsOf(question).filter((word) => word.length > 3);
  return turnCard(part, { words, partial: part.excerpt, isMatch: part !== hit });
}

async function hits(call, question, evidence) {
  // All bars share one scale.
  const widest = Math.max(...evidence.map((hit) => gains(byKind(hit))));
  const cards = await Promise.all(evidence.map((hit) => hitCard(call, question, hit, evidence)));
  return evidence.map((hit, at) => {
    const marks = hit.marks.map(({ kind, text }) =>
      el("p.reason", tag(MARKS[kind] ?? kind, "old"), " ", excerpt(text)),
    );
    return el(".hit", cards[at], marks, scoring(hit, widest));
  });
}

function timing({ total, ...phases }) {
  const parts = Object.entries(phases);
  const bar = stack(parts, gains(parts), Object.keys(phases), duration);
  return section(`Time: ${duration(total ?? gains(parts))}`, [el(".timing", bar)]);
}

function answer({ text, abstained, confidence, blocks_read: read, missing_blocks: missing }) {
  const blocks = `Assistants read ${count(read.length, "block")}${missing.length ? `; ${missing.length} came too late` : ""}.`;
  return el(
    abstained ? ".answer.abstained" : ".answer",
    said(text || "The evidence supports no answer."),
    !abstained && confidence != null && el("span.meta", `Confidence: ${Math.round(100 * confidence)}%. `),
    read.length + missing.length > 0 && el("span.meta", blocks),
  );
}

export async function inquiry() {
  const { question, effort } = view;
  if (!question) return empty("Recall shows what a question brings to mind, and why. Ask adds an answer.");
  const call = caller();
  const asking = view.mode === "ask";
  const body = { question, effort: effort || "fast", signals: true };
  const found = await call(asking ? "ask" : "recall", body);
  // An abstention cites nothing, though turns may have been recalled for it.
  const uncited = asking && found.evidence.length === 0;
  const { evidence } = uncited ? await call("recall", body) : found;
  const title = uncited
    ? `${count(evidence.length, "turn")} recalled, but no answer drawn from them`
    : "Evidence";
  return [
    asking && answer(found),
    found.partial && el("p.note", "This result is partial."),
    found.notes.map((note) => el("p.note", note)),
    section(title, await hits(call, question, evidence)) || empty("No turn was recalled."),
    section(
      "Facts",
      (found.facts ?? []).map((fact) => factCard(fact)),
    ),
    timing(found.timings),
    found.context &&
      el(
        "details.context",
        el("summary", `Context for a prompt: ${count(found.context_tokens, "token")}`),
        el("pre", found.context),
      ),
  ];
}
