import json

from tests.support import exports
from tests.support.exports import TEXTS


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
