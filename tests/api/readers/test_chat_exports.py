import json

import pytest

from memstream.readers.sources import find_sources
from tests.support import exports
from tests.support.exports import TEXTS, zipped


def test_chatgpt_export_with_no_current_node_follows_the_newest_branch(read):
    (chat,) = exports.chatgpt()
    del chat["current_node"]
    assert read("a.json", json.dumps([chat])).texts == TEXTS


def test_chatgpt_hidden_messages_thoughts_and_citation_marks_are_left_out(read):
    (chat,) = exports.chatgpt()
    hidden = {"is_visually_hidden_from_conversation": True}
    chat["mapping"] |= {
        "h": exports.node("k2", "user", "My custom instructions", metadata=hidden),
        "t": exports.node("h", "assistant", "", content={"content_type": "thoughts"}),
        "c": exports.node("t", "assistant", "It is cold. \ue200cite\ue202turn0search1\ue201"),
    }
    assert read("a.json", json.dumps([chat | {"current_node": "c"}])).texts == [*TEXTS, "It is cold."]


def test_chatgpt_parents_that_form_a_loop_end(read):
    (chat,) = exports.chatgpt()
    chat["mapping"]["root"]["parent"] = "k2"
    assert read("a.json", json.dumps([chat])).texts == TEXTS


def test_claude_export_leaves_out_an_abandoned_reply(read):
    (chat,) = exports.claude()
    messages = chat["chat_messages"]
    for parent, message in zip([None, "k0", "k1"], messages, strict=True):
        message["parent_message_uuid"] = parent
    messages.insert(
        1, {"uuid": "x", "sender": "assistant", "text": "A unicycle!", "parent_message_uuid": "k0"}
    )
    assert read("a.json", json.dumps([chat])).texts == TEXTS


def test_broken_conversation_is_named_and_the_next_is_kept(read):
    found = read("a.json", json.dumps([{"mapping": []}, *exports.chatgpt()]))

    assert found.texts == TEXTS
    assert found.problems[0].startswith("a.json:1 (item 1): ChatGPT conversation: mapping")


@pytest.mark.parametrize(
    ("marked", "shown"),
    [
        ('See \ue200entity\ue202["city","Tromsø","Norway"]\ue201 soon.', "See Tromsø soon."),
        ("See \ue200entity\ue202Tromsø\ue201.", "See Tromsø."),
        ('Buy \ue200product_entity\ue202["turn0product1","Skua 2"]\ue201.', "Buy Skua 2."),
        ('Look. \ue200image_group\ue202{"query":["fjord"]}\ue201', "Look."),
        ("Ask \ue200url\ue202the club\ue202https://example.com\ue201.", "Ask the club."),
        ("\ue203It is cold.\ue204 \ue200cite\ue202turn0search1\ue201\ue206", "It is cold."),
        ("It is cold【3†source】 and dark【4:0†tides.pdf】. 【重要】", "It is cold and dark. 【重要】"),
    ],
)
def test_chatgpt_marks_go_and_the_words_that_they_showed_stay(read, marked, shown):
    chat = {"id": "a", "mapping": {"k": exports.node(None, "assistant", marked)}}
    assert read("a.json", [chat]).texts == [shown]


def test_chatgpt_tool_result_is_kept_by_choice(read):
    author, content = {"role": "tool", "name": "python"}, {"content_type": "execution_output", "text": "42"}
    chat = {"id": "a", "mapping": {"k": exports.node(None, "tool", "", author=author, content=content)}}

    assert read("a.json", [chat]).said == []
    assert read("a.json", keep_tools=True).said == [("python", "42")]


def test_claude_thinking_inside_the_text_goes(read):
    text = (
        'Sure.\n<antThinking>A list\nwould do.</antThinking>\n<antArtifact title="A">\nGloves\n</antArtifact>'
    )
    chat = {"uuid": "a", "chat_messages": [{"uuid": "k", "sender": "assistant", "text": text}]}
    assert read("a.json", [chat]).texts == ["Sure.\nGloves"]


MANIFEST = {
    "total_files": 4,
    "data_files": [{"category": "conversations", "export_url": "https://example.com"}],
}
PARTS = {
    "conversations-000": {"conversations.json": exports.claude()},
    "frames-000": {"artifacts/a/page.md": "# An artifact", "artifacts/a/artifact.json": {"title": "A"}},
    "light_metadata-000": {"users.json": [{"uuid": "u"}], "login_history.json": [{"ip": "127.0.0.1"}]},
    "memories-000": {"memories/u.json": {"conversations_memory": "Sells unicycles."}},
}
ZIPS = {"manifest-1a-2026-09-10.json": MANIFEST} | {
    f"{part}.zip": zipped(files) for part, files in PARTS.items()
}
UNPACKED = {f"{part}/{name}": content for part, files in PARTS.items() for name, content in files.items()}


@pytest.mark.parametrize("files", [ZIPS, UNPACKED])
def test_claude_export_in_several_parts_gives_only_its_conversations(read, files):
    for name, content in files.items():
        read(f"export/{name}", content)
    for found in (read("export"), read("all.zip", zipped(files))):
        assert (found.texts, found.problems) == (TEXTS, [])


def test_claude_parts_that_a_shell_lists_one_by_one_give_only_the_conversations(read, tmp_path):
    for name, content in ZIPS.items():
        read(name, content)
    assert [source.file_name for source in find_sources(tmp_path.iterdir())] == ["conversations.json"]


def test_claude_manifest_alone_says_what_to_download(read):
    (problem,) = read("manifest.json", MANIFEST).problems
    assert "download the conversations zips" in problem
