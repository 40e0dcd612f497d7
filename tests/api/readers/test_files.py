import json
import tracemalloc
import unicodedata
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memstream.readers.entries import Entry
from memstream.readers.files import FileReader
from memstream.readers.sources import find_sources
from tests.support import exports
from tests.support.exports import TEXTS, lines

FILES = exports.FILES | exports.MORE_FILES
SAVED = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last newline": str.rstrip,
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_what_was_said_in_order_however_it_was_saved(read, name, saved):
    found = read(name, SAVED[saved](FILES[name]))

    assert (found.texts, found.problems) == (TEXTS, [])
    assert [turn.role or "user" for turn in found.turns] == exports.ROLES
    assert len({turn.conversation for turn in found.turns}) == 1
    if name not in exports.UNTIMED:
        assert [turn.said_at for turn in found.turns] == list(map(datetime.fromisoformat, exports.TIMES))


@pytest.mark.parametrize("name", FILES)
def test_content_tells_the_format_where_the_name_does_not(read, name):
    assert read("download", FILES[name]).texts == TEXTS


@pytest.mark.parametrize(("name", "content"), [("a.json", "native.jsonl"), ("a.jsonl", "native.json")])
def test_json_and_json_lines_are_read_under_each_others_name(read, name, content):
    assert read(name, FILES[content]).texts == TEXTS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["native.json", "native.jsonl", "table.csv"])
def test_file_that_is_not_utf8_is_refused_with_the_cure(read, name, encoding):
    found = read(name, FILES[name].encode(encoding))

    assert found.texts == []
    assert found.problems[0].startswith(f"{name}: is not UTF-8 text: save it as UTF-8")


def test_bytes_that_are_not_utf8_far_into_a_file_are_not_taken_for_bad_json(read):
    content = json.dumps([{"text": "x" * 1000}] * 200 + [{"text": "Zoë"}], ensure_ascii=False)
    assert "is not UTF-8" in read("a.json", content.encode("cp1252")).problems[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": ', "is not valid JSON"),
        ('{"text": " "}', "text: is empty"),
        ('{"speaker": "Ivo"}', "text: is missing"),
        ('{"text": "a", "said_at": "soon"}', "said_at: 'soon'"),
        ('{"text": "a", "role": "Ivo"}', "role: 'Ivo'"),
        ('{"text": "a\\u0000"}', "NUL"),
        ('{"text": "a", "expires_at": "never"}', "expires_at: 'never'"),
        ('{"text": "a", "space": []}', "space:"),
        ("7", "expected an object"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_record_is_named_by_its_line_and_the_rest_is_kept(read, line, cause):
    found = read("a.jsonl", f'{{"text": "one"}}\n\n{line}\n{{"text": "two"}}\n')

    (problem,) = found.problems
    assert found.texts == ["one", "two"]
    assert problem.startswith("a.jsonl:3: ") and cause in problem


@pytest.mark.parametrize("wrap", [lambda said: {"messages": said}, lambda said: [{"id": 1, "turns": said}]])
def test_bad_message_inside_a_conversation_is_named_by_its_own_line(read, wrap):
    said = [{"text": 'a {brace" \\', "metadata": {"a": {}}}, {"role": "cook", "text": "b"}, {"text": "}"}]
    content = json.dumps(wrap(said), indent=1)
    line = content[: content.index('"role"')].count("\n")

    (problem,) = read("a.json", content).problems
    assert problem.startswith(f"a.json:{line}: role: 'cook'")


def test_syntax_error_shows_what_stands_there(read):
    assert "Expecting value at '```json'" in read("a.json", "```json\n[]\n```").problems[0]


@pytest.mark.parametrize("respelled", ["IVO", "Ivo.", "Ｉｖｏ"])
def test_speaker_spelled_in_two_ways_is_pointed_out_once(read, respelled):
    found = read("a.csv", f"speaker,text\nIvo,a\nZoë,b\n{respelled},c\n{respelled},d\n")

    (notice,) = found.notices
    assert notice.startswith(f"a.csv:4: note: {respelled!r} and 'Ivo' are kept as two speakers")
    assert (len(found.turns), found.problems) == (4, [])


def test_json_array_that_is_cut_short_keeps_its_whole_items(read):
    found = read("a.json", '[\n{"text": "one"},\n{"text": "two"},\n{"text": "thr')

    assert found.texts == ["one", "two"]
    assert found.problems[0].startswith("a.json:4: is not valid JSON")


@pytest.mark.parametrize(("name", "content"), [("a.json", "[]"), ("a.md", "\n"), ("a.csv", "text,mood\n")])
def test_file_with_nothing_in_it_is_reported(read, name, content):
    assert read(name, content).problems == [f"{name}: holds no turns"]


def test_equal_turns_get_ids_of_their_own_that_survive_mending_and_appending(read):
    before = read("a.jsonl", '{"text": "yes"}\nbroken\n{"text": "yes"}\n').ids
    after = read("a.jsonl", lines({"text": text} for text in ["yes", "mended", "no", "yes", "yes"])).ids

    assert len(set(after)) == 5
    assert before == [after[0], after[3]]


def test_untimed_turns_of_two_files_never_share_an_id(read):
    assert read("a.jsonl", '{"text": "yes"}').ids != read("b.jsonl", '{"text": "yes"}').ids


def test_id_that_two_speakers_share_is_not_taken_for_an_edit(read):
    found = read("a.csv", "id,speaker,text\n7,Ivo,one\n7,Zoë,two\n7,Ivo,three\n")

    assert found.texts == ["one", "three"]
    assert found.problems[0].startswith("a.csv:3: id: '7' is also the id of another speaker's turn")


def test_turn_with_no_time_stays_beside_its_neighbour(read):
    first, second = read("a.csv", "text,time\none,2020-05-01 10:00\ntwo,\n").turns
    assert second.said_at == first.said_at


def test_each_line_of_message_lists_is_a_conversation_of_its_own(read):
    chats = [{"messages": [{"role": "user", "content": text} for text in ("hi", word)]} for word in "ab"]
    found = read("a.jsonl", lines(chats))

    assert len(set(found.ids)) == 4
    assert len({turn.conversation for turn in found.turns}) == 2


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("a.jsonl", "", '{{"text": "{} {}"}}\n'),
        ("a.csv", "speaker,text\n", "Ivo,{} {}\n"),
        ("a.json", "[\n", '{{"text": "{} {}"}},\n'),
    ],
)
def test_memory_does_not_grow_with_the_file(tmp_path, name, head, row):
    path = tmp_path / name
    path.write_text(head + "".join(row.format(number, "word " * 800) for number in range(1_500)))
    (source,) = find_sources([path])
    tracemalloc.start()
    count = sum(isinstance(found, Entry) for found in FileReader(source))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert count == 1_500
    assert peak < source.size / 4


NAMES = (
    "text content role id speaker said_at messages conversation space metadata kind revision type from value "
    "mapping chat_messages memstream_export haystack_sessions qa context _id question parts date time "
    "tags expires_at data kwargs tool_calls output isSidechain message payload attachment ts from_id "
    "chats list memory user_id fact uuid role_type fact_type namespace key results"
)
KEYS = st.sampled_from(NAMES.split())
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "user", "text", "a", "\ud83d", "tool", "message", "world", "response_item"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)


BASES = [
    {},
    {"text": "a"},
    {"memory": "a"},
    {"fact": "a", "uuid": "a"},
    {"text": "a", "fact_type": "world"},
    {"namespace": ["a"], "key": "a", "value": {"text": "a"}},
    exports.telegram(),
    exports.telegram_message(1, "a"),
    exports.slack()[0],
    exports.claude_code()[2],
    exports.codex()[3],
]


@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    record=st.dictionaries(KEYS, VALUES, max_size=4), base=st.sampled_from(BASES), keep_tools=st.booleans()
)
def test_any_json_is_read_or_reported_and_never_stops_the_file(read, record, base, keep_tools):
    content = json.dumps(base | record) + '\n{"text": "last"}\n'
    assert read("a.jsonl", content, keep_tools=keep_tools).texts[-1] == "last"


def test_half_an_emoji_is_kept_as_the_replacement_character(read):
    (turn,) = read("a.jsonl", r'{"text": "\ud83d\ude00 cut \ud83d", "metadata": {"a": ["\ude00"]}}').turns
    assert (turn.text, turn.metadata) == ("😀 cut \ufffd", {"a": ["\ufffd"]})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "a.jsonl",
            [{"lat": 1, "lon": 2}] * 2000,
            "is not in a known format: its first record has the fields 'lat'",
        ),
        ("a.json", {"data": [{"lat": 1}] * 9}, "is not in a known format"),
        ("a.json", [1, 2, 3, 4, 5], "is not in a known format"),
        ("a.html", "<html>\n<p>One, two</p>\n</html>\n", "is not in a known format"),
        ("a.pdf", b"%PDF-1.7\n\xe2\xe3\xcf\xd3", "is not in a known format"),
        ("a.jsonl", "one\ntwo\nthree\nfour\n", "none of its 4 records could be read"),
        ("a.jsonl", [{"message": {"code": 1}}] * 9, "none of its 9 records could be read"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unknown_format_is_named_in_one_line(read, name, content, cause):
    (problem,) = read(name, content).problems
    assert problem.startswith(f"{name}: {cause}")


def test_bad_records_before_the_first_good_one_are_each_named(read):
    found = read("a.jsonl", [{"lat": 1}] * 5 + [{"text": "one"}])
    assert (len(found.problems), found.texts) == (5, ["one"])
