from datetime import UTC, datetime

import pytest

from memstream import InvalidInput
from memstream.agents.recall import filters
from memstream.agents.recall.cache.turn_table import TurnTable
from memstream.core.fields import refusing
from memstream.core.inputs import Inquiry
from memstream.core.records import Turn

METADATA = {
    "a": {"rank": 1, "tags": ["x", "y"], "due": "2025-03-01", "app": {"v": 2}},
    "b": {"rank": 3.0, "tags": ["y"], "due": "2025-03-01T23:30:00-05:00", "OR": "WA"},
    "c": {"rank": "7", "flag": True, "due": "2025-03-01T12:00:00Z", "name": "mole"},
    "d": {"rank": None, "flag": 1, "name": "aardvark"},
}
TABLE = TurnTable(0)
TABLE.put(
    [
        Turn(id=name, text="Hi.", said_at=datetime(2025, 1, day, tzinfo=UTC), metadata=metadata)
        for day, (name, metadata) in enumerate(METADATA.items(), 1)
    ]
)


def kept(where):
    with refusing():
        inquiry = Inquiry(question="q", where=where)
    return "".join(
        name for name, allowed in zip(METADATA, filters.allowed(inquiry, TABLE, UTC), strict=True) if allowed
    )


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"rank": {"gte": 3}}, "b"),
        ({"rank": {"$gte": 1, "$lt": 3}}, "a"),
        ({"rank": {"ne": 3}}, "acd"),
        ({"rank": {"in": [1, "7"]}}, "ac"),
        ({"rank": {"not": {"gt": 1}}}, "acd"),
        ({"rank": {"exists": False}}, "d"),
        ({"flag": {"gte": 1}}, "d"),
        ({"tags": {"nin": ["x"]}}, "bcd"),
        ({"tags": ["x", "z"]}, "a"),
        ({"due": {"lte": "2025-03-01"}}, "ac"),
        ({"due": {"gt": "2025-03-01"}}, "b"),
        ({"due": {"gte": "2025-03-01T13:00:00+01:00"}}, "bc"),
        ({"name": {"lt": "b"}}, "d"),
        ({"app": {"v": 2}}, "a"),
        ({"app": {"eq": {"v": 3}}}, ""),
        ({"absent": {"v": 2}}, ""),
        ({"$or": [{"rank": 1}, {"since": "2025-01-04"}]}, "ad"),
        ({"$not": {"tags": "y"}, "role": {"ne": "assistant"}}, "cd"),
        ({"AND": [{"tags": "y"}, {"NOT": [{"rank": 1}]}]}, "b"),
        ({"OR": "WA"}, "b"),
    ],
)
def test_where_keeps_the_turns_that_meet_it(where, expected):
    assert kept(where) == expected


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"absent": {"$regex": "a"}}, "is not an operator: use eq, ne"),
        ({"rank": {"gte": 1, "below": 3}}, "'below' is not an operator"),
        ({"rank": {"between": [1, 3]}}, "'between' is not an operator"),
        ({"speaker": {"like": "A"}}, "'like' is not an operator"),
        ({"rank": {"in": 3}}, "rank.in: needs a list"),
        ({"rank": {"gt": None}}, "rank.gt: needs a number"),
        ({"$nor": [{"rank": 1}]}, "does not combine conditions"),
        ({"$or": []}, "needs a list of conditions"),
    ],
)
def test_a_where_that_cannot_mean_what_it_says_is_refused(where, cause):
    with pytest.raises(InvalidInput, match=cause):
        kept(where)


def test_a_key_that_no_turn_has_is_named():
    assert filters.unheard_keys({"rank": 9, "$or": [{"said_at": {"gt": "2025"}}]}, TABLE) == ["said_at"]
