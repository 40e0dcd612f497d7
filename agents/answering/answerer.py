"""The master's own work: choose the blocks to wake, then merge what was found into a cited answer."""

import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from memstream.agents.answering import model_check, small_reader
from memstream.agents.answering.assistants import router
from memstream.agents.answering.assistants.base import Reading
from memstream.agents.answering.evidence import (
    DraftAnswer,
    SourceTurn,
    best_first,
    best_sentence,
    recalled,
    with_lead_ins,
    with_quotes,
)
from memstream.agents.answering.model_writer import ModelWriter
from memstream.agents.answering.reader.confidence import least_confidence
from memstream.agents.answering.reader.task import Task
from memstream.agents.answering.small_reader import SmallReader
from memstream.agents.answering.standing import as_they_stand
from memstream.agents.models.language import Models
from memstream.agents.recall.question import Question, SpaceSummary, parse, shortened
from memstream.agents.recall.recaller import Recaller
from memstream.core.errors import ConfigurationError, ModelError, Unavailable, has_extra
from memstream.core.inputs import Inquiry
from memstream.core.results import Answer, Evidence, Recollection
from memstream.core.settings import Settings
from memstream.core.time import in_zone, utc_now
from memstream.monitoring import metrics
from memstream.monitoring.trace import Trace
from memstream.storage.lexical_terms import terms
from memstream.storage.space import Space

UNKNOWN = "I don't know."

_READING_SHARE = 0.6  # of the time that is left after recall. The rest is for writing the answer.
_CHECK_SHARE = 0.4  # of the time for writing, which the small reader may take before a model writes
_NO_LOCAL = "no assistant reread the blocks: they need the 'local' extra (pip install '.[local]' in a clone)"
_UNSUPPORTED = "nothing that is remembered answers the question"
_UNSURE = "the likeliest answer is too unsure to give: see answering.min_confidence"
_ERASED = "the evidence changed while the answer was being written: ask again"

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Plan:
    inquiry: Inquiry
    question: Question
    found: Recollection
    block_ids: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class Answerer:
    def __init__(self, settings: Settings, models: Models, recaller: Recaller) -> None:
        self._settings = settings
        self._recaller = recaller
        chosen = settings.answering
        general = models.get("answerer") if chosen.answerer == "model" else None
        self._writer = ModelWriter(general, models.get("aggregator")) if general else None
        reads = chosen.answerer == "model" and (settings.checks_model or not general)
        self._reader = SmallReader(chosen.reader, settings.threads) if reads else None

    def plan(self, space: Space, inquiry: Inquiry, trace: Trace, wake: bool) -> Plan:
        """`wake` says whether there are assistants to wake."""
        found = self._recaller.recall(space, inquiry, trace)
        question = _question(inquiry, found.evidence)
        if inquiry.effort == "fast" or not found.evidence or not self._settings.wakes_assistants:
            return Plan(inquiry, question, found)
        if not wake:
            return Plan(inquiry, question, found, notes=() if has_extra("local") else (_NO_LOCAL,))
        with trace.phase("route"), space.read() as session:
            block_ids = router.route(session, question, found.evidence, router.max_blocks(self._settings))
        return Plan(inquiry, question, found, block_ids)

    def reading_time(self, trace: Trace) -> float:
        return trace.remaining * _READING_SHARE

    def answer(self, space: Space, plan: Plan, readings: Sequence[Reading], trace: Trace) -> Answer:
        """With no time left it runs no model, and gives the best evidence."""
        read = {reading.block_id for reading in readings}
        missing = [block_id for block_id in plan.block_ids if block_id not in read]
        notes, partial = [*plan.found.notes, *plan.notes], plan.found.partial or bool(missing)
        if missing:
            notes.append(f"no assistant read {len(missing)} of {len(plan.block_ids)} blocks in time")
        with trace.phase("merge"):
            sources, invented, expired = self.merge(space, plan, readings)
        notes += expired
        if invented:
            metrics.REJECTED_QUOTES.inc(invented)
            notes.append(f"{invented} of the assistants' quotes were dropped, as their turns do not say that")
        draft, failure = None, None
        if sources:
            with trace.phase("answer"):
                draft, failure = self._draft(
                    space, plan, sources, _hints(plan.inquiry, readings, sources), trace
                )
        if failure:
            notes.append(failure)
        confidence = draft.confidence if draft else None
        if draft and not _still_said(space, draft):
            draft, confidence, partial = None, None, True
            notes.append(_ERASED)
        elif draft and self._is_too_unsure(draft):
            draft = None
            notes.append(_UNSURE)
        elif draft and draft.note:
            notes.append(draft.note)
        elif not draft and plan.found.evidence:
            notes.append(_UNSUPPORTED)
        return Answer(
            text=draft.text if draft else UNKNOWN,
            evidence=_citations(draft, plan.question) if draft else [],
            abstained=not draft or draft.undecided,
            confidence=confidence and round(confidence, 3),
            partial=partial or bool(failure),
            blocks_read=[block_id for block_id in plan.block_ids if block_id in read],
            missing_blocks=missing,
            notes=notes,
        )

    def _is_too_unsure(self, draft: DraftAnswer) -> bool:
        least = self._settings.answering.min_confidence
        if draft.confidence is None or draft.undecided:
            return False
        return draft.confidence < (least_confidence(draft) if least is None else least)

    def merge(
        self, space: Space, plan: Plan, readings: Sequence[Reading]
    ) -> tuple[list[SourceTurn], int, list[str]]:
        """The sources, how many quotes were invented, and a note for each match that has expired."""
        inquiry, zone = plan.inquiry, self._settings.timezone
        quotes = [quote for reading in readings for quote in reading.quotes]
        as_of, now = self._times(inquiry)
        with space.read() as session:
            sources = recalled(session, plan.found.evidence)
            sources, invented = with_quotes(session, sources, quotes, inquiry, zone)
            standing = as_they_stand(session, sources, plan.question, as_of, now)
            sources = with_lead_ins(session, standing.sources, inquiry, zone)
        expired = [
            f"this expired on {fact.expires_at:%Y-%m-%d}, and was not used: {fact.text}"
            for fact in standing.expired
            if not plan.question.terms.isdisjoint(terms(fact.text))
        ]
        # Where the small reader takes several turns at once, a new order only unsettles it.
        in_recalls_order = self._reader and plan.question.kind != "list"
        return sources if in_recalls_order else best_first(sources), invented, expired

    def task(self, space: Space, plan: Plan, sources: Sequence[SourceTurn], trace: Trace) -> Task:
        """What the small reader works on."""
        assert self._reader
        search, (_, now) = functools.partial(self._search, space, plan, trace), self._times(plan.inquiry)
        return self._reader.task(plan.question, sources, now, search, trace)

    def _times(self, inquiry: Inquiry) -> tuple[datetime | None, datetime]:
        """Up to when turns count, and when the question is asked."""
        zone = self._settings.timezone
        as_of = inquiry.as_of and in_zone(inquiry.as_of, zone)
        return as_of, in_zone(inquiry.now or as_of or utc_now().astimezone(zone), zone)

    def _search(
        self, space: Space, plan: Plan, trace: Trace, words: str, count: int, since: datetime | None
    ) -> list[SourceTurn]:
        """A further, fast search of what users said. What has since changed stays in: it did happen."""
        changes = {"question": words, "k": count, "effort": "fast", "conditions": "rules", "max_tokens": None}
        where = {"role": "user", **(plan.inquiry.where or {})} | (
            {"since": since.isoformat()} if since else {}
        )
        inquiry = plan.inquiry.model_copy(update=changes | {"where": where})
        found = self._recaller.recall(space, inquiry, Trace(trace.remaining))
        of_the_past = replace(plan.question, of_the_present=False)
        with space.read() as session:
            sources = recalled(session, found.evidence)
            return as_they_stand(session, sources, of_the_past, *self._times(inquiry)).sources

    def _draft(
        self, space: Space, plan: Plan, sources: Sequence[SourceTurn], hints: Sequence[str], trace: Trace
    ) -> tuple[DraftAnswer | None, str | None]:
        """The answer, or None to abstain. Also a note, if a model that should have written it did not."""
        best, read = DraftAnswer(sources[0].told, sources[:1]), None
        try:
            if (self._reader or self._writer) and not trace.remaining:
                raise TimeoutError
            if not self._writer:
                return small_reader.read(
                    self.task(space, plan, sources, trace)
                ) if self._reader else best, None
            read = self._read_for_a_check(space, plan, sources, trace)
            now = plan.inquiry.now or utc_now().astimezone(self._settings.timezone)
            written = self._writer.write(plan.question.text, sources, hints, now, trace)
            return model_check.checked(plan.question, written, read) if self._reader else written, None
        except TimeoutError:
            failure = "the deadline came before the answer was written"
        except (ModelError, Unavailable) as error:
            failure = f"the model gave no answer ({error})"
        if read:
            return read, f"{failure}, so this is the small reader's"
        return best, f"{failure}, so this is the best evidence itself"

    def _read_for_a_check(
        self, space: Space, plan: Plan, sources: Sequence[SourceTurn], trace: Trace
    ) -> DraftAnswer | None:
        """What the small reader would answer alone. The model still answers if the reader cannot be had."""
        if not self._reader:
            return None
        try:
            read = small_reader.read(self.task(space, plan, sources, Trace(trace.remaining * _CHECK_SHARE)))
        except (TimeoutError, Unavailable, ConfigurationError) as error:
            _log.warning("the small reader did not check an answer: %s", str(error) or "it ran out of time")
            return None
        return None if read and self._is_too_unsure(read) else read


def _question(inquiry: Inquiry, evidence: Sequence[Evidence]) -> Question:
    """The question's people are looked for among those who speak in the evidence."""
    speakers = list(dict.fromkeys((item.speaker, item.role) for item in evidence if item.kind == "turn"))
    summary = SpaceSummary(speakers=speakers, span=None, now=inquiry.now or utc_now())
    return parse(shortened(inquiry.question).strip(), summary)


def _hints(inquiry: Inquiry, readings: Sequence[Reading], sources: Sequence[SourceTurn]) -> list[str]:
    """A note draws on its whole block, so it is used only if nothing there is hidden or taken back."""
    if inquiry.as_of or inquiry.where or inquiry.exclude:
        return []
    whole = {
        source.turn.id for source in sources if source.quoted and source.told == source.evidence.text.strip()
    }
    noted = (reading for reading in readings if reading.note and reading.quotes)
    return [reading.note for reading in noted if all(quote.turn_id in whole for quote in reading.quotes)]


def _still_said(space: Space, draft: DraftAnswer) -> bool:
    """A turn may have been erased or edited while the model wrote."""
    with space.read() as session:
        turns = session.turns.get(source.turn.id for source in draft.cited)
    return all(
        source.turn.id in turns and source.evidence.text in turns[source.turn.id].text
        for source in draft.cited
    )


def _citations(draft: DraftAnswer, question: Question) -> list[Evidence]:
    cited = []
    for source in sorted(
        {one.turn.id: one for one in draft.cited}.values(), key=lambda source: source.moment
    ):
        quote = best_sentence(source.told, question.terms, draft.text)
        if fixed := next(
            (fact for fact in source.corrections if quote in fact.text or fact.text in quote), None
        ):
            update = {"text": fixed.text, "quote": fixed.text, "said_at": fixed.said_at, "excerpt": False}
            cited.append(source.evidence.model_copy(update=update | {"correction_id": fixed.id, "marks": []}))
        else:
            quote = best_sentence(source.evidence.text, question.terms, draft.text)
            cited.append(source.evidence.model_copy(update={"quote": quote}))
    return cited
