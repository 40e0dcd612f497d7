import json
import subprocess
import sys
import zipfile
from contextlib import nullcontext
from datetime import date
from operator import attrgetter

import pytest
from typer.testing import CliRunner

from memstream import Memory
from memstream.cli import ingest as command
from memstream.cli.options import as_app
from memstream.core.errors import InvalidInput
from tests.support import exports
from tests.support.exports import FILES, LISTINGS, TEXTS, UNTIMED, lines, mem0_memory, zep_edge


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    with Memory.open(tmp_path_factory.mktemp("data")) as memory:
        yield memory


@pytest.fixture
def ingest(memory, monkeypatch, tmp_path):
    """Runs the command in an empty folder with these files, on a memory that stays open between runs."""
    monkeypatch.setattr(command, "open_memory", lambda *_: nullcontext(memory))
    monkeypatch.chdir(tmp_path)

    def run(files, *options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(content)
        return CliRunner().invoke(as_app(command.ingest), [*files, *options], catch_exceptions=False)

    return run


def texts(memory, space):
    return [turn.text for turn in memory.memories(space, "turn").items]


@pytest.mark.parametrize("name", FILES)
def test_file_is_consolidated_on_return_and_a_second_run_adds_nothing(ingest, memory, name):
    first, second = (ingest({name: FILES[name]}, "--space", name, "--json") for _ in range(2))

    assert (first.exit_code, second.exit_code) == (0, 0)
    assert (json.loads(first.stdout)["added"], json.loads(second.stdout)["unchanged"]) == (3, 3)
    assert texts(memory, name) == TEXTS
    (bought,) = (fact for fact in memory.memories(name).items if "kayak" in fact.text)
    assert name in UNTIMED or bought.event_time.start.date() == date(2024, 6, 14)


def test_bad_record_fails_the_run_and_mending_it_adds_only_that_record(ingest, memory):
    broken = ingest({"a.jsonl": '{"text": "yes"}\n{"text": \n{"text": "yes"}\n'}, "--space", "mend")
    assert broken.exit_code == 1
    assert broken.stderr.startswith("a.jsonl:2: is not valid JSON")

    mended = ingest({"a.jsonl": lines({"text": text} for text in ["yes", "no", "yes"])}, "--space", "mend")
    assert (mended.exit_code, mended.stdout) == (0, "3 turns in the space mend: 1 added, 2 already there.\n")
    assert sorted(texts(memory, "mend")) == ["no", "yes", "yes"]


def test_ambiguous_date_stores_nothing_until_the_option_is_passed(ingest, memory):
    files = {"a.csv": "date;text\n03/04/2024;Hello.\n"}
    assert "--date-order" in ingest(files, "--space", "dates").stderr
    assert texts(memory, "dates") == []
    assert ingest(files, "--space", "dates", "--date-order", "mdy").exit_code == 0
    assert memory.memories("dates", "turn").items[0].said_at.date() == date(2024, 3, 4)


def test_records_go_to_the_spaces_they_name_and_are_never_mixed(ingest, memory):
    files = {"a.csv": "space,text\nleft,one\nright,two\n"}
    assert "would mix" in ingest(files, "--space", "both").stderr
    assert ingest(files).exit_code == 0
    assert [texts(memory, space) for space in ("left", "right", "both")] == [["one"], ["two"], ["one"]]


def test_document_saved_again_is_an_edit_and_its_namesake_is_not(ingest, memory):
    for files in ({"a/notes.md": "First draft."}, {"a/notes.md": "Second draft.", "b/notes.md": "Other."}):
        assert ingest(files, "--space", "notes").exit_code == 0
    assert texts(memory, "notes") == ["Second draft.", "Other."]


def test_id_that_another_conversation_holds_is_refused_and_overwrites_nothing(ingest, memory):
    result = ingest({"a.csv": "id,text\n1,one\n", "b.csv": "id,text\n1,two\n2,three\n"}, "--space", "ids")

    assert result.exit_code == 1 and result.stderr.startswith("b.csv:2: id: '1' is taken")
    assert texts(memory, "ids") == ["one", "three"]


def test_export_is_read_back_with_its_corrections_retractions_pins_and_written_facts(ingest, memory):
    said = ["I live in Bergen.", "I work at Hive.", "I keep bees."]
    memory.add("before", [{"speaker": "Ivo", "text": text, "said_at": "2024-01-01"} for text in said])
    memory.flush("before")
    facts = memory.memories("before").items
    home, job, bees = (next(f for f in facts if word in f.text) for word in ("Bergen", "Hive", "bees"))
    for fact in (home, bees):
        memory.pin("before", fact.id)
    memory.add_fact("before", "Answer briefly.", pin=True)
    memory.correct("before", memory.add_fact("before", "I like tea.").id, "I like green tea.")
    memory.correct("before", home.id, "Ivo lives in Ghent.")
    memory.retract("before", job.id)
    export = memory.export("before")

    for _ in range(2):
        assert ingest({"a.json": export.model_dump_json()}, "--space", "after").exit_code == 0
    copy = memory.export("after")
    assert copy.turns == export.turns
    standing = attrgetter("text", "status", "pinned", "written")
    assert sorted(map(standing, copy.facts)) == sorted(map(standing, export.facts))


def test_new_metadata_or_expiry_under_the_same_id_and_text_is_an_edit(ingest, memory):
    first = {"id": "1", "text": "Hello.", "metadata": {"rank": 1}}
    versions = [
        first,
        first | {"metadata": {"rank": 2}},
        *[{"id": "1", "text": "Hello.", "expires_at": "1 May 2140"}] * 2,
    ]
    runs = [
        json.loads(ingest({"a.jsonl": lines([one])}, "--space", "labels", "--json").stdout)
        for one in versions
    ]

    assert [(run["added"], run["edited"], run["unchanged"]) for run in runs] == [
        (1, 0, 0),
        (0, 1, 0),
        (0, 1, 0),
        (0, 0, 1),
    ]
    (turn,) = memory.turns("labels", ["1"])
    assert (turn.metadata, turn.expires_at.date()) == ({"rank": 2}, date(2140, 5, 1))


def facts(memory, space):
    return [(fact.text, fact.status) for fact in memory.memories(space).items]


@pytest.mark.parametrize("product", LISTINGS)
def test_memories_of_another_product_become_each_users_facts_once(ingest, memory, product):
    files = {"a.json": json.dumps(LISTINGS[product])}
    first, second = (json.loads(ingest(files, "--tenant", product, "--json").stdout) for _ in range(2))

    assert (first["added"], second["unchanged"], second["spaces"]) == (2, 2, {"ivo": 1, "zoe": 1})
    (fact,) = memory.memories("zoe", tenant=product).items
    assert (fact.text, fact.said_at.date(), fact.written) == ("Restores clocks.", date(2024, 6, 15), True)


def test_memory_that_its_source_gave_up_stays_out_or_is_retracted(ingest, memory):
    ended = {"invalid_at": "2024-07-01T00:00:00Z"}
    others = [
        zep_edge(uuid="2", fact="Lives in Graz.", **ended),
        mem0_memory(id="3", expiration_date="2020-01-01"),
    ]
    result = ingest({"a.json": json.dumps([zep_edge(), *others])}, "--space", "ended")
    assert facts(memory, "ended") == [("Keeps bees.", "current")]
    assert "1 × a memory that its source no longer holds true" in result.stdout
    assert "1 × a turn that has expired" in result.stdout

    for _ in range(2):
        assert ingest({"a.json": json.dumps([zep_edge(**ended)])}, "--space", "ended").exit_code == 0
    assert facts(memory, "ended") == [("Keeps bees.", "retracted")]


def test_two_listings_that_name_no_user_are_not_mixed(ingest, memory):
    files = {
        "ivo.json": json.dumps([zep_edge()]),
        "zoe.json": json.dumps([zep_edge(uuid="2", fact="Sings.")]),
    }

    assert "names no user" in ingest(files, "--tenant", "nameless").stderr
    assert [turn.text for turn in memory.memories("default", "turn", tenant="nameless").items] == [
        "Keeps bees."
    ]


def test_records_and_tool_results_are_recalled_and_give_no_facts(ingest, memory):
    table = "id,note,total\n7,I live in Graz and my paddle broke.,40\n8,I am allergic to nuts.,5\n"
    result = lines([{"role": "tool", "name": "mail", "content": "I work at Quillfern."}])
    ingest({"tickets.csv": table}, "--space", "shop", "--records")
    ingest({"a.jsonl": result}, "--space", "shop", "--keep-tools")

    assert memory.recall("shop", "Whose paddle broke?").evidence[0].turn_id == "tickets:7"
    assert memory.recall("shop", "Quillfern").evidence[0].role == "tool"
    assert [hit.turn_id for hit in memory.recall("shop", "note", where={"total": 5}).evidence] == [
        "tickets:8"
    ]
    assert facts(memory, "shop") == []


def test_column_option_names_the_text_and_a_bad_one_is_refused(ingest, memory):
    files = {"a.csv": "Description\nHello.\n"}
    assert ingest(files, "--space", "column", "--column", "text=Description").exit_code == 0
    assert texts(memory, "column") == ["Hello."]
    with pytest.raises(InvalidInput, match="is not FIELD=NAME"):
        ingest(files, "--column", "Description")


def test_resumed_session_that_repeats_an_earlier_one_adds_only_its_own_turns(ingest, memory):
    resumed = [line | {"sessionId": "again"} for line in exports.claude_code()]
    files = {"a.jsonl": lines(exports.claude_code()[:3]), "b.jsonl": lines(resumed)}

    assert ingest(files, "--space", "resumed").exit_code == 0
    assert texts(memory, "resumed") == TEXTS


def test_missing_file_is_refused_before_any_other_is_read(ingest, memory):
    with pytest.raises(InvalidInput, match=r"b\.md: there is no such file"):
        ingest({"a.md": "Text."}, "b.md", "--space", "missing")
    assert texts(memory, "missing") == []


def test_installed_command_reads_a_zip_and_standard_input(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("conversations.json", FILES["chatgpt.json"])
        archive.writestr("user.json", '{"email": "ivo@example.com"}')
    arguments = ["ingest", tmp_path / "export.zip", "-", "--data", tmp_path / "data"]
    done = subprocess.run(
        [sys.executable, "-P", "-m", "memstream", *arguments],
        input="speaker;text\r\nZoë;Hej!\r\n".encode("utf-8-sig"),
        capture_output=True,
    )

    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.startswith(b"4 turns in the space default: 4 added.")
