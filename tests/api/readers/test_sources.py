from memstream.core import limits
from tests.support.exports import FILES, TEXTS, zipped


def test_only_the_conversations_of_a_zipped_export_are_read(read):
    export = {
        "conversations.json": FILES["chatgpt.json"],
        "user.json": '{"email": "ivo@example.com"}',
        "file-1/attachment.txt": "An attachment",
        "__MACOSX/._conversations.json": b"\x00\x05\xff",
    }
    found = read("export.zip", zipped(export))

    assert (found.texts, found.problems) == (TEXTS, [])


def test_zip_that_is_cut_short_is_reported(read):
    (problem,) = read("a.zip", zipped({"a.csv": FILES["table.csv"]})[:-30]).problems
    assert problem.startswith("a.zip: is not a whole zip file")


def test_folder_gives_its_known_files_and_no_hidden_ones(read):
    for name in ["notes/b/two.md", "notes/a.txt", "notes/.git/x.txt", "notes/photo.png"]:
        read(name, name)
    assert read("notes").texts == ["notes/a.txt", "notes/b/two.md"]


def test_folder_with_no_known_file_is_reported(read):
    read("notes/photo.png", "x")
    assert "holds no file that ends in" in read("notes").problems[0]


def test_document_is_named_by_its_file_and_titled_by_its_heading(read):
    (turn,) = read("trip.md", "---\ndraft: true\n---\n# Tromsø\n\nBring gloves.\n").turns
    assert (turn.kind, turn.id, turn.title, turn.said_at) == ("document", "trip.md", "Tromsø", None)


def test_document_over_the_limit_comes_in_parts_with_no_word_lost(read):
    words = [f"слово{number}" for number in range(limits.MAX_TEXT_BYTES // 12)]
    found = read("long.txt", " ".join(words))

    assert found.ids[:2] == ["long.txt", "long.txt#2"]
    assert " ".join(found.texts).split() == words
