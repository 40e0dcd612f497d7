"""Installs memstream as a user does, and runs it: `make check-install`.

The test suite runs on pinned versions with every extra. It cannot see a dependency's new release, or an
import that only another extra provides. Here each install is a wheel alone in a fresh environment, outside
the checkout, with the newest versions that pyproject.toml allows. uv installs them, for its speed.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from tests.support.endpoint import Endpoint
from tests.support.kafka import KafkaBroker
from tests.support.process import Process, free_port

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]
# These would pin versions, put the checkout on the path, or change memstream's defaults.
_NOT_INHERITED = ("UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE_NEWER", "PYTHONPATH", "MEMSTREAM_")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
_COMMAND_SECONDS = 900  # enough for a first run, which downloads the packages and the models


def run(*command: str | Path, folder: Path, given: str | None = None, **variables: str) -> str:
    """Returns the command's standard output. Its standard error is shown."""
    return subprocess.check_output(
        command, cwd=folder, env=ENVIRONMENT | variables, input=given, text=True, timeout=_COMMAND_SECONDS
    )


def build_wheel(folder: Path) -> Path:
    # uv builds the wheel from a source archive, so leftovers in the checkout's build/ cannot get into it.
    run(*UV, "build", "--python", sys.executable, "--out-dir", folder, ROOT, folder=folder)
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(requirement: str, folder: Path) -> Path:
    """Returns the programs' folder of a new environment that holds only `requirement` and what it needs."""
    run(*UV, "venv", "--python", sys.executable, "venv", folder=folder)
    run(*UV, "pip", "install", "--python", "venv", requirement, folder=folder)
    return folder / "venv" / "bin"


def fetch(url: str, body: dict[str, object] | None = None) -> str:
    data = json.dumps(body).encode() if body else None
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(request, timeout=120) as response:
        return str(response.read().decode())


class Service(Process):
    """A memstream command that is ready when its /readyz says so."""

    def __init__(self, command: list[str | Path], port: int, folder: Path, settings: dict[str, str]) -> None:
        super().__init__(command, folder / "service.log", cwd=folder, env=ENVIRONMENT | settings)
        self.url = f"http://127.0.0.1:{port}"

    def ready(self) -> bool:
        try:
            return bool(fetch(f"{self.url}/readyz"))
        except OSError:
            return False


def readme_example_answers(programs: Path, folder: Path) -> None:
    example = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)[0]
    output = run(programs / "python", "-c", example, folder=folder)
    *context, answer = output.strip().splitlines()
    assert "standing] Shellfish gives" in context[0], f"the README's example printed:\n{output}"
    assert answer == "Porto", f"the README's example printed:\n{output}"


def server_stores_and_recalls(programs: Path, folder: Path) -> None:
    port = free_port()
    with Service([programs / "memstream", "serve", "--port", str(port)], port, folder, {}) as server:
        assert "<html" in fetch(server.url)
        receipt = json.loads(fetch(f"{server.url}/v1/add", {"space": "ana", "turns": ["I moved to Porto."]}))
        assert "Porto" in fetch(
            f"{server.url}/v1/recall", {"space": "ana", "question": "moved", "after": receipt}
        )
        assert server.stop() == 0, server.output()


def worker_joins_a_broker(programs: Path, folder: Path) -> None:
    port = free_port()
    command: list[str | Path] = [programs / "memstream", "worker", "all", "--metrics-port", str(port)]
    with KafkaBroker(folder / "broker") as broker:
        settings = {"MEMSTREAM_KAFKA__BOOTSTRAP_SERVERS": broker.bootstrap_servers}
        with Service(command, port, folder, settings) as worker:
            assert worker.stop() == 0, worker.output()


def snippet(heading: str) -> str:
    """The first block of code in a section of docs/integrations.md."""
    section = (ROOT / "docs" / "integrations.md").read_text().split(f"\n## {heading}\n")[1]
    return str(re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S)[0])


def second_message_recalls_the_first(heading: str, programs: Path, folder: Path) -> None:
    # A first start on a busy machine may take longer than a chat waits for memory.
    patient = snippet(heading).replace('memory, "ana")', 'memory, "ana", timeout=120)')
    with Endpoint("Noted.") as endpoint:
        model = {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "none"}
        output = run(programs / "python", "-c", patient, folder=folder, **model)
    assert output == "Noted.\nNoted.\n", f"the snippet printed:\n{output}"
    assert "sesame" in endpoint.requests[1].prompt


def openai_client_remembers(programs: Path, folder: Path) -> None:
    second_message_recalls_the_first("The OpenAI client", programs, folder)


def agent_remembers(programs: Path, folder: Path) -> None:
    second_message_recalls_the_first("The OpenAI Agents SDK", programs, folder)


def langgraph_store_searches(programs: Path, folder: Path) -> None:
    run(programs / "python", "-c", snippet("LangGraph"), folder=folder)


def hooks_keep_and_recall(programs: Path, folder: Path) -> None:
    command = snippet("Claude Code").replace("~", ".").strip() + " --timeout 120"
    hooks = json.loads(run("sh", "-c", command, folder=folder, PATH=f"{programs}:{os.defpath}"))["hooks"]

    def fire(name: str, **fields: str) -> str:
        event = json.dumps({"hook_event_name": name, **fields})
        return run("sh", "-c", hooks[name][0]["hooks"][0]["command"], folder=folder, given=event)

    assert fire("Stop", session_id="one", last_assistant_message="The tests run on port 8123.") == ""
    assert "8123" in fire("UserPromptSubmit", session_id="two", prompt="Which port do the tests run on?")


CHECKS = {
    "": [readme_example_answers, openai_client_remembers, hooks_keep_and_recall],
    "[server]": [server_stores_and_recalls],
    "[kafka]": [worker_joins_a_broker],
    "[langgraph]": [langgraph_store_searches],
    "[openai-agents]": [agent_remembers],
}


def check_install(wheel: Path, extra: str) -> None:
    started, home = time.monotonic(), Path(tempfile.mkdtemp(dir=wheel.parent))
    programs = install(f"{wheel}{extra}", home)
    for check in CHECKS[extra]:
        (folder := home / check.__name__).mkdir()
        try:
            check(programs, folder)
        except Exception:
            installed = run(sys.executable, "-m", "uv", "pip", "freeze", "-p", "venv", folder=home)
            untested = set(installed.splitlines()) - set((ROOT / "constraints.txt").read_text().split())
            heading = f"memstream{extra} failed. Not in constraints.txt:"
            print(heading, *sorted(untested), sep="\n  ", flush=True)
            raise
        print(f"memstream{extra}: {check.__name__} ({time.monotonic() - started:.0f} s)", flush=True)
        started = time.monotonic()


def main() -> None:
    """Arguments such as `[langgraph]` choose some of the installs."""
    with tempfile.TemporaryDirectory(prefix="memstream-install-") as temporary:
        wheel = build_wheel(Path(temporary))
        for extra in sys.argv[1:] or CHECKS:
            check_install(wheel, extra)


if __name__ == "__main__":
    main()
