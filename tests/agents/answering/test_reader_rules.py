"""The small reader's rules that need no model."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from memstream.agents.answering.evidence import SourceTurn
from memstream.agents.answering.reader import named_time, values
from memstream.agents.answering.reader.candidates import Candidate
from memstream.agents.answering.reader.events import dates_in, day_of
from memstream.agents.answering.reader.quantities import quantities_in, written
from memstream.agents.answering.reader.support import supported
from memstream.agents.recall.question import parse
from memstream.core.records import Turn
from memstream.core.results import Evidence


def source(text, month=6):
    turn = Turn(id=f"t{month}", text=text, said_at=datetime(2025, month, 3, tzinfo=UTC))
    return SourceTurn(turn=turn, evidence=Evidence.of(turn), told=text)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("$1,250.50 and 30 euros", [(1250.5, "$"), (30, "€")]),
        ("twenty-five books, 2 dozen eggs, 12k steps", [(25, "book"), (24, "egg"), (12000, "step")]),
        ("a week and a half, then half an hour", [(1.5, "week"), (0.5, "hour")]),
        ("at 6:30 or 7pm on the 3rd, or 4/12", []),
        ("9" * 400, []),
    ],
)
def test_quantities_are_read_with_their_units(text, found):
    assert [(one.value, one.unit) for one in quantities_in(text)] == found


def test_a_result_is_written_as_people_write_it():
    results = [(1300, "$"), (4.5, "£"), (1, "week"), (100, "day"), (12.5, "km"), (40, "%"), (0, "")]
    assert [written(*one) for one in results] == [
        "$1,300",
        "£4.50",
        "1 week",
        "100 days",
        "12.5 km",
        "40%",
        "0",
    ]


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("pixel 8", "Pixel 8"),
        ("user: Pixel 8", "Pixel 8"),
        ("3", "3"),
        ("buy a Pixel", "buy a Pixel"),
        ("Pixel 9", None),
        ("an iPhone", None),
        ("a tablet", None),
        ("user: unanswerable", None),
        ("the user", None),
        ("...", None),
    ],
)
def test_a_reply_counts_only_if_a_turn_holds_it(reply, kept):
    assert supported(reply, [source("I bought a Pixel 8 and three cases.")], "Is it a tablet?") == kept


@pytest.mark.parametrize(
    ("text", "day"),
    [("It came on 5/20.", "05-20"), ("It came on 20/5.", "05-20"), ("I went two months ago.", "04-03")],
)
def test_a_vague_or_bare_date_gets_its_likeliest_day(text, day):
    (mention,) = dates_in(turn := source(text))
    assert f"{day_of(mention, turn)[0]:%m-%d}" == day


WHERE = parse("Where do I live?", None)


def value(text, month, chance, superseded=0.0):
    signals = {"superseded": superseded, "left_behind": 0.0}
    return values.Value((Candidate(text=text, source=source(text, month), signals=signals),), chance)


def test_two_values_that_both_stand_are_both_told_with_their_dates():
    close = values.told([value("Turku", 1, 0.45), value("Porto", 6, 0.4)], WHERE)
    assert (close.text, close.undecided) == ("Either Porto (3 June 2025) or Turku (3 January 2025).", True)
    assert [one.turn.id for one in close.cited] == ["t6", "t1"]
    clear = values.told([value("Porto", 6, 0.65), value("Turku", 1, 0.3)], WHERE)
    assert (clear.text, clear.undecided) == ("Porto", False) and "Turku (3 January 2025)" in clear.note
    closed = values.told([value("Porto", 6, 0.45), value("Turku", 1, 0.4, superseded=1.0)], WHERE)
    assert (closed.text, closed.note) == ("Porto", "")


def test_two_readings_of_one_turn_are_not_told_as_a_disagreement():
    best = value("Porto", 6, 0.45)
    other = values.Value((replace(best.candidates[0], text="the coast"),), 0.4)
    draft = values.told([best, other], WHERE)
    assert (draft.text, draft.undecided, draft.note) == ("Porto", False, "")


@pytest.mark.parametrize(
    ("question", "plain"),
    [
        ("What did Ana cook on 3 May, 2025?", "What did Ana cook?"),
        ("In July 2024, where did I go?", "where did I go?"),
        ("Who did I meet last Saturday at the pool?", "Who did I meet at the pool?"),
        ("Who is my vet?", "Who is my vet?"),
    ],
)
def test_the_model_is_asked_without_the_time_that_a_question_names(question, plain):
    assert named_time.without_it(question, datetime(2025, 9, 15, tzinfo=UTC)) == plain


@pytest.mark.parametrize(
    ("question", "kind"),
    [("What kinds of tea do I drink?", "list"), ("What kind of tea do I drink?", "open")],
)
def test_several_kinds_of_one_thing_are_a_list(question, kind):
    assert parse(question, None).kind == kind
