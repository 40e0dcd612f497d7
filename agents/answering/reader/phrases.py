"""A phrase from several turns read together, and a list of phrases from turns read alone."""

import math
from collections.abc import Sequence

from memstream.agents.answering.evidence import DraftAnswer, SourceTurn
from memstream.agents.answering.reader import confidence, named_time, when
from memstream.agents.answering.reader.support import only_repeats, supported
from memstream.agents.answering.reader.task import REFUSAL, Task, is_of_its_people, words_of
from memstream.storage.lexical_terms import terms

# Tuned for flan-t5-base on two of LoCoMo's conversations. Each refusal is the model's chance of refusing.
_REFUSAL_LIMIT = 0.9
_REFUSAL_LIMIT_UNRELATED = 0.5  # where the answer's turn shares no word with the question
_READ_FOR_A_LIST, _MOST_ITEMS = 8, 6
_LEAST_ITEM_CHANCE = 0.2
_LEAST_LIKELIHOOD = -2.0  # any long reply is unlikely word for word, and is no worse for that


def one(task: Task) -> DraftAnswer | None:
    """Other people's turns are read too: an answer that comes from one shows that the question is wrong."""
    question = task.question
    asked, sources = _in_its_time(task)
    shown = task.fitting(sources)
    (reply,) = task.ask(asked, [task.record(shown)], 32)
    said = set(terms(reply.text)) - question.terms or set(terms(reply.text))
    cited = max(
        shown, key=lambda source: (len(said & set(terms(source.told))), is_of_its_people(question, source))
    )
    related = not question.terms.isdisjoint(words_of(cited))
    if reply.refusal > (_REFUSAL_LIMIT if related else _REFUSAL_LIMIT_UNRELATED):
        return None
    text = supported(reply.text, [cited, *shown], question.text)
    if not text or not is_of_its_people(question, cited):
        return None
    if cited.turn.kind == "turn" and terms(text) and only_repeats(text, question.text):
        return None
    likelihood = max(reply.logprob, _LEAST_LIKELIHOOD)
    signals = {"answerable": confidence.log_odds(1 - reply.refusal), "likelihood": likelihood}
    if cited.turn.kind == "turn":
        return confidence.draft(when.resolved(text, cited, question), [cited], "phrase", **signals)
    # The best document is often the first hop, which leads to the one that holds the answer.
    hops = [source for source in shown if source is cited or source is shown[0]]
    return confidence.draft(text, hops, "phrase", **signals)


def _in_its_time(task: Task) -> tuple[str, Sequence[SourceTurn]]:
    """Where turns fit the time that the question names: the question without it, and only those turns."""
    timely = [one for one in task.sources if one.turn.kind == "turn" and named_time.fit(task, one) > 0]
    if not timely:
        return task.question.text, task.sources
    return named_time.without_it(task.question.text, task.now), timely


def several(task: Task, sources: Sequence[SourceTurn]) -> DraftAnswer | None:
    """Each turn is read alone: from several, the model names only one thing."""
    sources = sources[:_READ_FOR_A_LIST]
    replies = task.ask(task.question.text, [task.record([source]) for source in sources], 24)
    texts = [supported(r.text, [s], task.question.text) or "" for r, s in zip(replies, sources, strict=True)]
    chances = [math.exp(reply.logprob) * (1 - reply.refusal) for reply in replies]
    speakers = " ".join(f"{source.turn.who} {source.lead_in.partition(':')[0]}" for source in sources)
    told, items = {*task.question.terms, *terms(speakers), *terms(REFUSAL)}, list[int]()
    for place in sorted(range(len(sources)), key=lambda place: -chances[place]):
        words = set(terms(texts[place]))
        likely = chances[place] >= _LEAST_ITEM_CHANCE if items else replies[place].refusal <= _REFUSAL_LIMIT
        if likely and not words <= told and len(items) < _MOST_ITEMS:
            items.append(place)
            told |= words
    if not items:
        return None
    items.sort(key=lambda place: sources[place].moment)
    return confidence.draft(", ".join(texts[i] for i in items), [sources[i] for i in items], "list")
