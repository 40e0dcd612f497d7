"""Values too long to hold whole. The limit is lowered, so that small files take the same path."""

import json
import tracemalloc

import pytest

from memstream.readers import json_values
from memstream.readers.entries import Entry
from memstream.readers.files import FileReader
from memstream.readers.sources import find_sources
from tests.support import exports

FILES = (
    exports.FILES
    | exports.MORE_FILES
    | {f"{name}.json": json.dumps(one) for name, one in exports.LISTINGS.items()}
)


@pytest.fixture
def lower_limit(monkeypatch):
    def lower(characters):
        monkeypatch.setattr(json_values, "WHOLE_CHARS", characters)
        monkeypatch.setattr(json_values, "_CHUNK_CHARS", characters // 4)

    return lower


@pytest.mark.parametrize("name", [name for name in FILES if ".json" in name])
def test_file_read_piece_by_piece_gives_the_same_turns(read, lower_limit, name):
    whole = read(name, FILES[name], keep_tools=True)
    for characters in (8, 50, 300):
        lower_limit(characters)
        found = read(name, keep_tools=True)
        assert (found.said, found.times, found.spaces) == (whole.said, whole.times, whole.spaces)
        assert found.problems == []


def test_key_after_a_long_list_still_reaches_its_messages(read, lower_limit):
    lower_limit(40)
    messages = [{"text": "one"}] * 9 + [{"text": "two", "role": "cook"}]
    found = read("a.json", {"messages": messages, "conversation": "c", "space": "ivo"})

    assert set(found.spaces) == {"ivo"} and found.turns[0].conversation == "c"
    assert found.problems[0].startswith("a.json:30: role: 'cook'")


def test_syntax_error_in_a_long_line_costs_only_that_line(read, lower_limit):
    lower_limit(40)
    broken = '{"messages": [' + '{"text": "a"}, ' * 9 + "oops" + ', {"text": "a"}' * 9 + "]}"
    found = read("a.jsonl", f'{{"text": "one"}}\n{broken}\n{{"text": "two"}}\n')

    (problem,) = found.problems
    assert found.texts == ["one", "two"]
    assert problem.startswith("a.jsonl:2: is not valid JSON: Expecting value at 'oops")


TEXT = "word " * 800
ROWS = range(1_000)
LARGE = {
    "telegram": lambda: {
        "chats": {
            "list": [exports.telegram() | {"messages": [exports.telegram_message(n, TEXT) for n in ROWS]}]
        }
    },
    "mem0": lambda: {"results": [exports.mem0_memory(id=str(n), memory=TEXT) for n in ROWS]},
    "memstream": lambda: {
        "memstream_export": 1,
        "tenant": "default",
        "space": "ivo",
        "turns": [{"turn_id": str(n), "text": TEXT, "speaker": None, "said_at": None} for n in ROWS],
        **{name: [] for name in ("facts", "episodes", "scenes")},
    },
}


@pytest.mark.parametrize("name", LARGE)
def test_memory_does_not_grow_with_one_large_object_in_a_zip(tmp_path, lower_limit, name):
    lower_limit(1 << 16)
    (tmp_path / "a.zip").write_bytes(exports.zipped({"a.json": LARGE[name]()}))
    for source in find_sources([tmp_path / "a.zip"]):
        tracemalloc.start()
        count = sum(isinstance(found, Entry) for found in FileReader(source))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()

    assert count == len(ROWS)
    assert peak < source.size / 4
