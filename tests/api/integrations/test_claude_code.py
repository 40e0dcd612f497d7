import io
import json
import os
import socket
import subprocess
import sys
import threading
import time
import uuid

import pytest

from memstream import Memory
from memstream.core.time import utc_now
from memstream.integrations import claude_code
from memstream.integrations.bridge import Bridge
from memstream.integrations.exchange import Options
from memstream.readers.files import FileReader
from memstream.readers.loading import Loader
from memstream.readers.sources import SourceFile

ALLERGY, QUESTION = "I am allergic to sesame.", "Am I allergic to anything?"


class Session:
    """Writes a log, and makes events, in the shapes that Claude Code does."""

    def __init__(self, folder):
        self.id = str(uuid.uuid4())
        self.log = folder / f"{self.id}.jsonl"

    def line(self, kind, **fields):
        line = {"type": kind, "uuid": str(uuid.uuid4()), "sessionId": self.id, "isSidechain": False}
        with self.log.open("a") as log:
            print(json.dumps(line | {"timestamp": utc_now().isoformat()} | fields), file=log)

    def user(self, content, **fields):
        self.line("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block):
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        self.line("assistant", message={"role": "assistant", "content": [block]})

    def event(self, name, **fields):
        common = {"session_id": self.id, "transcript_path": str(self.log), "cwd": str(self.log.parent)}
        return json.dumps(common | {"hook_event_name": name} | fields)

    def prompt(self, text):
        return self.event("UserPromptSubmit", prompt=text)

    def stop(self, reply):
        return self.event("Stop", stop_hook_active=False, last_assistant_message=reply)


@pytest.fixture
def session(tmp_path):
    return Session(tmp_path)


@pytest.fixture
def fire(memory, space):
    """Answers an event in this process, and gives the context that it adds."""
    bridge = Bridge(memory)

    def answer(event):
        event, deadline = claude_code.Event.read(event), time.monotonic() + 120
        work = lambda: claude_code.answer(event, bridge.memory, Options(space=space), deadline)  # noqa: E731
        output = bridge.start(work, caller_blocks=True).result()
        return output.get("hookSpecificOutput", {}).get("additionalContext", "")

    return answer


def test_an_exchange_is_kept_without_tools_or_context_and_ingest_adds_nothing(
    session, fire, memory, space, tell, stored
):
    tell(ALLERGY)
    context = fire(session.prompt(QUESTION))
    assert ALLERGY in context
    session.user(QUESTION)
    session.line("attachment", attachment={"type": "hook_additional_context", "content": [context]})
    session.user(f"<system-reminder>{context}</system-reminder>", isMeta=True)
    session.assistant({"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}})
    session.user([{"type": "tool_result", "tool_use_id": "t1", "content": "notes.txt"}])
    session.assistant("Yes, to seeds.")
    for _ in range(2):
        assert fire(session.stop("Yes, to seeds.")) == ""
    expected = [("user", ALLERGY), ("user", QUESTION), ("assistant", "Yes, to seeds.")]
    assert stored() == expected

    data = session.log.read_bytes()
    loader = Loader(memory, space, None, on_problem=pytest.fail, on_batch=lambda: None)
    loader.load(FileReader(SourceFile(session.log.name, "log", len(data), lambda: io.BytesIO(data))))
    loader.send()
    assert (loader.summary.unchanged, stored()) == (2, expected)


def test_the_sessions_own_turns_are_recalled_only_after_a_compaction(session, fire):
    session.user(ALLERGY)
    session.assistant("Noted.")
    fire(session.stop("Noted."))
    assert "sesame" not in fire(session.prompt(QUESTION))
    session.line("system", subtype="compact_boundary")
    assert ALLERGY in fire(session.prompt(QUESTION))


def test_an_interrupted_prompt_is_kept_with_the_next_and_a_forgotten_one_is_not(
    session, fire, memory, space, stored
):
    session.user(ALLERGY)
    session.assistant("Noted.")
    fire(session.stop("Noted."))
    memory.forget(space, everything=True)
    session.user("Use tabs.")
    session.assistant("Changing the files.")
    session.user([{"type": "text", "text": "[Request interrupted by user]"}])
    session.user("No, use spaces.")
    session.assistant("Done.")
    fire(session.stop("Done."))
    assert [text for _, text in stored()] == ["Use tabs.", "Changing the files.", "No, use spaces.", "Done."]

    memory.forget(space, everything=True)
    session.line("system", subtype="stop_hook_summary")
    session.user("<task-notification>The build ended.</task-notification>")
    session.assistant("The build passed.")
    fire(session.stop("The build passed."))
    assert stored() == [("assistant", "The build passed.")]


def test_a_reply_that_is_late_in_the_log_is_waited_for(session, fire, memory, space, stored, monkeypatch):
    monkeypatch.setattr(claude_code, "_LOG_LAG_SECONDS", 60)
    session.user(ALLERGY)
    session.assistant("Let me see.")
    threading.Timer(0.2, session.assistant, ["Noted."]).start()
    fire(session.stop("Noted."))
    assert [text for _, text in stored()] == [ALLERGY, "Let me see.", "Noted."]
    logged = [json.loads(line)["uuid"] for line in session.log.read_text().splitlines()]
    assert len(memory.turns(space, logged)) == 3


def test_a_reply_that_never_reaches_the_log_is_taken_from_the_event(session, fire, stored, monkeypatch):
    monkeypatch.setattr(claude_code, "_LOG_LAG_SECONDS", 0)
    session.user(ALLERGY)
    with session.log.open("a") as log:
        log.write('{"type": "assistant", "mess')
    for _ in range(2):
        fire(session.stop("Noted."))
    assert stored() == [("user", ALLERGY), ("assistant", "Noted.")]


def printed_command(folder, *flags, **variables):
    command = [sys.executable, "-m", "memstream", "hooks", *flags]
    hooks = json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | variables))["hooks"]
    assert list(hooks) == ["UserPromptSubmit", "Stop"] and hooks["Stop"] == hooks["UserPromptSubmit"]
    return hooks["Stop"][0]["hooks"][0]["command"]


def run_hook(command, event, folder, **variables):
    options = {"cwd": folder, "env": os.environ | variables, "capture_output": True, "text": True}
    done = subprocess.run(command, shell=True, input=event, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_the_printed_settings_work_from_any_project_and_a_client_loads_no_model(tmp_path, session):
    data, space, project = "Ana's $HOME data", '-a "b"; c', tmp_path / "project"
    project.mkdir()
    (project / "memstream.py").write_text("raise SystemExit(2)")
    command = printed_command(tmp_path, "--data", data, f"--space={space}", "--timeout", "120")
    session.user(ALLERGY)
    session.assistant("Noted.")
    assert run_hook(command, session.stop("Noted."), project).stdout == ""  # it opens the folder itself

    with Memory.open(tmp_path / data, share=True) as memory:
        assert memory.status(space).turns == 2
        done = run_hook(command, Session(tmp_path).prompt(QUESTION), project, PYTHONPROFILEIMPORTTIME="1")
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == "UserPromptSubmit" and ALLERGY in output["additionalContext"]
    assert "memstream.integrations" in done.stderr and "onnxruntime" not in done.stderr


def test_a_hook_that_fails_says_why_and_lets_the_prompt_through(tmp_path, session):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        command = printed_command(
            tmp_path, "--timeout", "1", MEMSTREAM_URL=address, MEMSTREAM_API_KEY="secret"
        )
        assert address in command and "secret" not in command
        for event, cause in [(session.prompt(QUESTION), "memstream was skipped"), ("{", "the hook's input")]:
            ((field, message),) = json.loads(run_hook(command, event, tmp_path).stdout).items()
            assert field == "systemMessage" and cause in message
