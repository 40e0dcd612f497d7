// Why a hit scored what it did. There are too many signals for a colour each, so each kind of them has one.
import { el } from "./dom.js";

const SMALLEST_SHOWN = 0.005;

export const KINDS = {
  meaning: {
    meaning: "How near its meaning is to the question's",
    document_meaning: "How near the document's meaning is to the question's",
  },
  words: {
    words: "It has the question's words",
    rare_words: "It has words of the question that few turns have",
    same_number: "It has the number that the question names",
    document_words: "The document has the question's words",
    title: "The question names this document's title",
  },
  surroundings: {
    nearby_words: "It and the turns beside it have the question's words",
    nearby_rare_words: "It and the turns beside it have the question's rare words",
    reply: "How like this question the one that it answers is",
    session_words: "Its session has the question's words",
    session_meaning: "Its session has a turn near the question in meaning",
    episode: "How well its episode matches",
    scene: "How well its scene matches",
    block: "How well its block of turns matches",
  },
  facts: {
    fact: "How well a fact made from it matches",
    aside: "How much better one of its facts matches than the whole turn",
    salience: "It states something worth remembering",
    topic: "One of its facts is on the topic asked about",
    likeliest_fact: "It is likely to state the very fact asked about",
  },
  "who and when": {
    other_speaker: "It is said by someone whom the question is not about",
    subject: "It is said by the first person that the question names",
    said_then: "It was said in the period asked about",
    said_about_then: "It was said in or near the period asked about",
    happened_then: "It tells of something that happened in the period asked about",
  },
  "kind of answer": {
    tells_when: "It tells a time, and the question asks when",
    tells_name: "It has a name, and the question asks for one",
    tells_amount: "It has an amount, and the question asks for one",
    dated: "It tells a time",
    naming: "It matches, and names someone or something",
    asking: "It asks a question, and so tells less",
  },
  threads: {
    earlier_word: "It is an earlier statement on the subject of the best facts",
    newer_word: "It may replace a fact that matches the question",
    tells_change: "It tells of a change in the subject asked about",
    overtaken: "A later statement may have replaced it",
    validity: "What holds now is moved above what is outdated or borrowed",
  },
  replies: {
    assistant: "The assistant said it, and the user's own words count for more",
    assistant_meaning: "How near this reply's meaning is to the question's",
    assistant_asked_about: "The question asks what the assistant said",
    its_prompt: "How well the turn that it replies to matches",
    its_reply: "How well the reply to it matches",
  },
  requests: {
    instruction: "It is a standing instruction that fits the request",
    instruction_meaning: "How near this instruction's meaning is to the question's",
    taste: "It states a taste that fits the request",
    bears_on: "It constrains the reply to this request",
  },
  coverage: {
    shared_word: "It shares a rare word with one of the best hits",
    best_of_session: "It is its session's best match, for a question that gathers",
    like_the_best: "How like the best hits it is",
    new_subject: "It raises a new subject",
    compared: "It is the best match of one of the things compared",
    near_repeat: "It nearly repeats better hits",
  },
  "second look": {
    reranker: "How well the cross-encoder finds that it answers",
    hop_named: "One of the best hits names this document",
    hop_naming: "It names one of the best documents",
    hop_shared_name: "It shares a name with one of the best hits",
    hop_missing_words: "It has words of the question that the best hit lacks",
    follow_up: "A second search for what was missing found it",
  },
};

const NAMES = [...Object.keys(KINDS), "other"];
const kindOf = (signal) => NAMES.find((kind) => KINDS[kind]?.[signal]) ?? "other";
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const sum = (parts) => parts.reduce((total, [, value]) => total + value, 0);
const shown = (parts) => parts.filter(([, value]) => Math.abs(value) >= SMALLEST_SHOWN);

export const gains = (parts) => sum(parts.filter(([, value]) => value > 0));

// A bar of named parts with its legend. `names` fixes each part's colour, and `whole` is the bar's full width.
export function stack(parts, whole, names, format) {
  const bar = el("span.bar");
  const legend = el("span.legend");
  for (const [name, value] of parts) {
    const tone = `tone${names.indexOf(name)}`;
    if (value > 0) bar.appendChild(el(`span.${tone}`)).style.width = `${(100 * value) / whole}%`;
    legend.append(el("span", el(`i.${tone}`), name.replaceAll("_", " "), el("b", format(value))));
  }
  return el("span.stack", bar, legend);
}

export function byKind(hit) {
  const groups = Map.groupBy(Object.entries(hit.signals ?? {}), ([signal]) => kindOf(signal));
  return shown(NAMES.map((kind) => [kind, sum(groups.get(kind) ?? [])]));
}

export function scoring(hit, widest) {
  const signals = shown(Object.entries(hit.signals ?? {})).sort(([, a], [, b]) => b - a);
  const rows = signals.map(([signal, value]) => {
    const kind = kindOf(signal);
    return el(
      "li",
      el(`i.tone${NAMES.indexOf(kind)}`),
      el("b", signed(value)),
      el("span", KINDS[kind]?.[signal], " ", el("code", signal)),
    );
  });
  const summary = el("summary", `Why it scored ${hit.score.toFixed(2)}`);
  const relevance = el("p.reason", `Its relevance, from 0 to 1, is ${hit.relevance.toFixed(2)}.`);
  return (
    rows.length > 0 && [
      stack(byKind(hit), widest, NAMES, signed),
      el("details.signals", summary, el("ul", rows), relevance),
    ]
  );
}
