import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from memstream import Settings
from memstream.cli.main import COMMANDS
from tests.promises import surface

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
SNIPPETS = {
    name: re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S) for name, page in PAGES.items()
}


@pytest.mark.parametrize("name", [name for name, snippets in SNIPPETS.items() if snippets])
def test_a_pages_python_runs_from_top_to_bottom(name, tmp_path):
    script = "\n".join(SNIPPETS[name])
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target in re.findall(r"\]\(([^):]+)\)", PAGES[name].read_text()):
        path, _, anchor = target.partition("#")
        file = PAGES[name].parent / (path or name)
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], target


@pytest.fixture(scope="module")
def promises():
    return surface.current()


@pytest.mark.parametrize("name", PAGES)
def test_commands_flags_and_variables_are_real(name, promises):
    text = PAGES[name].read_text().replace("\\\n", " ")
    shell = "\n".join(
        re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S) + re.findall(r"`(memstream .*?)`", text)
    )
    for command, rest in re.findall(r"(?<![\w/.-])memstream ([a-z-]{3,})\b([^\n#|&;]*)", shell):
        assert command in COMMANDS or command in ("--help", "--version")
        for flag in set(re.findall(r" (--[a-z0-9-]+)", rest)) - {"--help"}:
            assert any(p.startswith(f"command {command} ") and p.endswith(f" {flag}") for p in promises), rest
    for variable in re.findall(r"MEMSTREAM_(?!TEST)([A-Z_]+[A-Z])\b", text):
        setting = f"setting {variable.lower().replace('__', '.')}"
        assert any(p == setting or p.startswith(f"{setting}.") for p in promises), variable


def test_every_setting_is_in_the_reference():
    def names(model, prefix=""):
        for name, field in model.model_fields.items():
            if prefix or not isinstance(field.default, BaseModel):
                yield prefix + name
            else:
                yield from names(type(field.default), f"{name}.")

    listed = re.findall(r"^\| `([\w.]+)` \|", PAGES["configuration.md"].read_text(), re.M)
    assert sorted(listed) == sorted(names(Settings))
