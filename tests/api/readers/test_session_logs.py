import pytest

from tests.support import exports
from tests.support.exports import TEXTS, claude_code_line, codex_item

SESSION = "2ff46cd5-0000-4000-8000-000000000001"


@pytest.mark.parametrize("make", [exports.claude_code, exports.codex])
def test_tool_results_of_a_log_are_kept_by_choice(read, make):
    found = read("a.jsonl", make(), keep_tools=True)

    assert found.said[1] == ("tides", "low tide")
    assert [turn.role for turn in found.turns] == ["user", "tool", "assistant", "user"]
    assert {turn.conversation for turn in found.turns} == {"trip"}


@pytest.mark.parametrize("make", [exports.claude_code, exports.codex])
def test_log_that_has_grown_and_moved_keeps_its_ids(read, make):
    assert read("a.jsonl", make()[:4]).ids == read("b.jsonl", make()).ids[:1]


@pytest.mark.parametrize(
    ("content", "more"),
    [
        ("Find my unicycle.", {"isSidechain": True}),
        ("Caveat: the messages below were generated.", {"isMeta": True}),
        ("This session is being continued.", {"isCompactSummary": True}),
        ("The build is done.", {"origin": {"kind": "task-notification"}}),
        ("<command-name>/clear</command-name>\n <command-args></command-args>", {}),
        ("<local-command-stdout>Model set</local-command-stdout>", {}),
        ("<bash-stdout>I live in /home</bash-stdout><bash-stderr></bash-stderr>", {}),
        ([{"type": "text", "text": "[Request interrupted by user for tool use]"}], {}),
    ],
)
def test_what_claude_code_wrote_in_the_users_name_is_left_out(read, content, more):
    found = read("a.jsonl", [claude_code_line("user", content, **more)])
    assert (found.texts, found.problems, len(found.skipped)) == ([], [], 1)


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ("<system-reminder>\nBe brief.\n</system-reminder>\nUse pnpm.", "Use pnpm."),
        ([{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, "Fix it."], "Fix it."),
        ("<command-name>/plan</command-name><command-args>a trip</command-args>", "/plan a trip"),
        ("<user-memory-input>Use pnpm.</user-memory-input>", "Use pnpm."),
        ("What is <command-name> for?", "What is <command-name> for?"),
        ("Why is <my-button>OK</my-button> red?", "Why is <my-button>OK</my-button> red?"),
    ],
)
def test_claude_code_wrappers_go_and_what_was_typed_stays(read, content, typed):
    assert read("a.jsonl", [claude_code_line("user", content)]).texts == [typed]


def test_what_was_typed_while_claude_code_worked_is_the_users(read):
    queued = {"type": "queued_command", "prompt": "Use pnpm.", "commandMode": "prompt"}
    line = {"type": "attachment", "isSidechain": False, "uuid": "a", "attachment": queued}
    assert read("a.jsonl", [line]).said == [("user", "Use pnpm.")]


def test_claude_code_project_folder_gives_only_its_sessions(read):
    read(f"project/{SESSION}.jsonl", exports.claude_code())
    read(f"project/{SESSION}/tool-results/1.txt", "low tide")
    read("project/sessions-index.json", {"entries": []})
    found = read("project")

    assert (found.texts, found.problems) == (TEXTS, [])


def test_old_codex_rollout_is_dated_by_its_first_line(read):
    log = [
        {"id": "trip", "timestamp": exports.TIMES[0], "instructions": None},
        {"record_type": "state"},
        codex_item("user", "<user_instructions>\nI sell unicycles.\n</user_instructions>"),
        *map(codex_item, exports.ROLES, TEXTS),
        {"type": "local_shell_call", "action": {"command": ["ls"]}},
    ]
    found = read("a.jsonl", log)

    assert (found.texts, found.problems) == (TEXTS, [])
    assert set(found.times) == {"2024-06-15T08:00:00+00:00"}
    assert found.ids == read("moved.jsonl", log).ids


def test_codex_editor_context_goes_and_the_request_stays(read):
    text = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nFix it.\n"
    assert read("a.jsonl", [{"type": "response_item", "payload": codex_item("user", text)}]).texts == [
        "Fix it."
    ]


def test_codex_subagents_orders_are_not_the_users_words(read):
    log = exports.codex()
    log[0]["payload"]["source"] = {"subagent": "review"}
    found = read("a.jsonl", log)

    assert (found.texts, found.problems) == ([], [])
