"""Files sent to `/v1/ingest`."""

import base64
import io
import zipfile

import pytest

CHAT = b"speaker,text\nOla,I live in Bergen.\nOla,\nOla,I keep bees.\n"


def file(name, content):
    return {"name": name, "content": base64.b64encode(content).decode()}


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_file_is_remembered_once_with_its_facts_and_only_for_the_keys_tenant(acme, rival):
    first = acme("ingest", space="upload", **file("chat.csv", CHAT))
    again = acme("ingest", space="upload", **file("chat.csv", CHAT + b"Ola,I play the oboe.\n"))

    assert first["summary"]["spaces"] == {"upload": 2}
    assert (again["summary"]["added"], again["summary"]["unchanged"]) == (1, 2)
    assert "Bergen" in str(acme("memories", space="upload", kind="fact"))
    assert rival("status", space="upload")["turns"] == 0
    assert rival.refusal("ingest", tenant="acme", **file("chat.csv", CHAT)) == (403, "forbidden")


def test_problems_are_named_by_file_and_line_and_a_long_list_is_cut(acme):
    lines = b'{"text": "I keep bees."}\n' + b'{"text": "Hello.", "said_at": "never"}\n' * 150
    reply = acme("ingest", space="problems", **file("chat.jsonl", lines))

    assert (reply["summary"]["added"], reply["summary"]["problems"]) == (1, 150)
    assert len(reply["problems"]) == 100
    assert reply["problems"][0].startswith("chat.jsonl:2: ")


def test_zip_is_unpacked_and_records_go_to_the_spaces_that_they_name(acme):
    members = {f"{name}.jsonl": f'{{"space": "zip-{name}", "text": "I keep bees."}}' for name in "ab"}

    assert acme("ingest", **file("all.zip", zipped(members)))["summary"]["spaces"] == {"zip-a": 1, "zip-b": 1}


def test_options_are_those_of_the_command(acme):
    table = file("tickets.csv", b"Gripe,Floor\nThe lift is broken.,4\n")
    acme("ingest", space="column", columns={"text": "Gripe"}, **table)
    acme("ingest", space="records", records=True, **table)
    acme("ingest", space="document", format="text", **table)
    column, record, document = (
        acme("memories", space=space, kind="turn")["items"][0] for space in ("column", "records", "document")
    )

    assert column["text"] == "The lift is broken."
    assert "Floor" in record["text"]
    assert document["kind"] == "document"
    assert acme.refusal("ingest", columns={"colour": "Gripe"}, **table) == (400, "invalid_input")


def test_name_is_never_a_path(acme, tmp_path):
    there = tmp_path / "notes.txt"
    there.write_text("What is on the disk.")
    acme("ingest", space="named", **file(str(there), b"What was sent."))

    assert [turn["text"] for turn in acme("memories", space="named", kind="turn")["items"]] == [
        "What was sent."
    ]
    assert there.read_text() == "What is on the disk."


@pytest.mark.parametrize("content", ["not base64!", "é", "QQ"])
def test_content_that_is_not_base64_is_refused(acme, content):
    assert acme.refusal("ingest", name="a.txt", content=content) == (400, "invalid_input")


def test_file_of_the_stated_size_fits_and_a_larger_body_or_zip_is_refused(acme):
    limit = acme("upload_options")["max_file_bytes"]
    packed = zipped({"a.txt": "I keep bees.", "b.txt": " " * 11_000_000})

    assert acme("ingest", space="large", **file("é" * 250 + ".txt", b" " * limit))["summary"]["turns"] == 0
    assert acme.refusal("ingest", **file("a.txt", b" " * (limit + 5000))) == (413, "body_too_large")
    assert acme.refusal("ingest", space="large", **file("a.zip", packed)) == (400, "limit_exceeded")
    assert acme("status", space="large")["turns"] == 0
