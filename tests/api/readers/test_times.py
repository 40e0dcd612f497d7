from datetime import datetime

import pytest

from memstream.core.errors import InvalidInput
from memstream.readers.times import Clock


@pytest.mark.parametrize(
    ("spelling", "meant"),
    [
        ("2024-06-05T08:30:00+05:30", "2024-06-05T08:30:00+05:30"),
        ("2024-06-05 08:30:00 UTC", "2024-06-05T08:30:00+00:00"),
        ("2024/6/5 8:30", "2024-06-05T08:30:00"),
        (1717576200, "2024-06-05T08:30:00+00:00"),
        ("1717576200000", "2024-06-05T08:30:00+00:00"),
        ("1717576200,5", "2024-06-05T08:30:00.500000+00:00"),
        ("45448.354166667", "2024-06-05T08:30:00"),
        ("20240605T083000Z", "2024-06-05T08:30:00+00:00"),
        ("05-Jun-24", "2024-06-05T00:00:00"),
        ("20240605", "2024-06-05T00:00:00"),
        ("05.06.2024 08:30", "2024-06-05T08:30:00"),
        ("25/06/24, 8:30\u202fpm", "2024-06-25T20:30:00"),
        ("05.06.2024 08.30", "2024-06-05T08:30:00"),
        ("5.6.2024 klo 8.30.15", "2024-06-05T08:30:15"),
        ("05.06.2024, 08:30 Uhr", "2024-06-05T08:30:00"),
        ("25/06/2024 à 08h30", "2024-06-25T08:30:00"),
        ("25/06/2024, 12:30 a. m.", "2024-06-25T00:30:00"),
        ("2024. 6. 5. 오후 8:30:00", "2024-06-05T20:30:00"),
        ("2024/6/5 上午8:30", "2024-06-05T08:30:00"),
        ("2024-06-05 08:30:00 PDT", "2024-06-05T08:30:00-07:00"),
        ("2024-06-05 08:30:00 GMT", "2024-06-05T08:30:00+00:00"),
        ("6/25/2024 8:30 AM", "2024-06-25T08:30:00"),
        ("June 5, 2024 at 8:30 PM", "2024-06-05T20:30:00"),
        ("5 juin 2024 08:30", "2024-06-05T08:30:00"),
        ("2024年6月5日 08:30", "2024-06-05T08:30:00"),
        ("Wed Jan 01 10:00:00 +0000 2025", "2025-01-01T10:00:00+00:00"),
        ("Wed Jun 05 08:30:00 -0700 2024", "2024-06-05T08:30:00-07:00"),
        ("Wed Jun  5 08:30:00 2024", "2024-06-05T08:30:00"),
        ("25/06/2024, 8:30 in the evening", "2024-06-25T20:30:00"),
        ("25/06/2024, 12:30 at night", "2024-06-25T00:30:00"),
        ("25.06.24, 8:30 nachm.", "2024-06-25T20:30:00"),
        ("2024/6/5 中午12:30", "2024-06-05T12:30:00"),
        ("2024/6/5 晚上8:30", "2024-06-05T20:30:00"),
        ("Wed, 05 Jun 2024 08:30:00 -0400", "2024-06-05T08:30:00-04:00"),
        ("Wed Jun 05 2024 08:30:00 GMT+0200 (Central European Summer Time)", "2024-06-05T08:30:00+02:00"),
    ],
)
def test_time_is_read_as_it_was_meant(spelling, meant):
    assert Clock(None, list).read(spelling).isoformat() == meant


@pytest.mark.parametrize(
    "spelling",
    ["yesterday", "08:30", "June 2024", "2024-02-30", "12", True, "1.72E+12", "2024-06-05 08:30 IST"],
)
def test_what_is_not_a_whole_date_is_refused(spelling):
    with pytest.raises(InvalidInput, match="said_at"):
        Clock(None, list).read(spelling)


def dates(found):
    return [datetime.strftime(turn.said_at, "%b %d") for turn in found.turns]


@pytest.mark.parametrize("time", ["20:30", "20.30", "8:30 PM"])
def test_date_and_time_columns_are_joined(read, time):
    (turn,) = read("a.csv", f"date;time;text\n25.06.2024;{time};one\n").turns
    assert turn.said_at.isoformat() == "2024-06-25T20:30:00"


def test_ambiguous_date_names_the_option_once(read):
    found = read("a.csv", "text,date\none,03/04/2024\ntwo,05/04/2024\n")

    (problem,) = found.problems
    assert found.turns == []
    assert problem.startswith("a.csv:2: said_at: '03/04/2024'") and "--date-order dmy" in problem


@pytest.mark.parametrize(("later", "meant"), [("25/04/2024", "Apr 03"), ("04/25/2024", "Mar 04")])
def test_later_date_in_the_file_settles_the_order(read, later, meant):
    assert dates(read("a.csv", f"text,date\none,03/04/2024\ntwo,{later}\n")) == [meant, "Apr 25"]


def test_dates_that_disagree_settle_nothing(read):
    found = read("a.csv", "text,date\none,03/04/2024\ntwo,25/04/2024\nthree,04/25/2024\n")
    assert "--date-order" in found.problems[0]


@pytest.mark.parametrize(("order", "meant"), [("dmy", "Apr 03"), ("mdy", "Mar 04")])
def test_option_settles_the_order(read, order, meant):
    assert dates(read("a.csv", "text,date\none,03/04/2024\n", date_order=order)) == [meant]
