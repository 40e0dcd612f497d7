"""The TypeScript client as users get it: packed, installed elsewhere, compiled, and run on a real server."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memstream import AsyncMemory
from memstream.http.app import create_app
from memstream.http.errors import STATUSES
from tests.support.http import serving
from tests.support.services import program

ROOT = Path(__file__).parents[2]
CLIENT = ROOT / "clients" / "typescript"
KEY = "acme-key-0123456789"
INSTALL = ["install", "--prefer-offline", "--no-audit", "--no-fund"]


def run(folder, *command, **variables):
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    """A project that has installed the tarball, and compiled with `--strict`, the manual's snippets too."""
    npm = program("npm", "install Node.js 20 or later")
    source, project = (tmp_path_factory.mktemp(name) / name for name in ("client", "consumer"))
    shutil.copytree(
        CLIENT, source, ignore=shutil.ignore_patterns("node_modules", "dist", "generated.ts", "*.tgz")
    )
    run(source, npm, *INSTALL)
    run(source, npm, "pack", PYTHON=sys.executable)
    (tarball,) = source.glob("*.tgz")
    shutil.copytree(Path(__file__).with_name("consumer"), project)
    run(project, npm, *INSTALL, tarball)
    shutil.rmtree(source)
    snippets = re.findall(r"^```ts\n(.*?)^```", (ROOT / "docs/typescript.md").read_text(), re.M | re.S)
    (project / "manual.ts").write_text("\n".join(snippets))
    run(project, "node_modules/.bin/tsc")
    return project


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), {"keys": {"acme": KEY}}) as url:
        yield {"MEMSTREAM_URL": url, "MEMSTREAM_API_KEY": KEY}


@pytest.mark.parametrize("part", ["client", "middleware"])
def test_installed_package_passes_its_tests(consumer, server, part):
    report = run(consumer, "node", "--test-reporter=tap", f"built/{part}.test.js", **server)
    assert re.search(r"^# pass [1-9]", report, re.M)


def test_manuals_snippets_run(consumer, server):
    assert "Porto" in run(consumer, "node", "built/manual.js", **server)


def test_client_has_every_route_and_every_error_code():
    paths = create_app(AsyncMemory.open("never-opened")).openapi()["paths"]
    called = re.findall(r'\.call\(\s*"(\w+)"', (CLIENT / "src/memory.ts").read_text())
    # Only the inspector's page has a use for the options of its upload.
    assert {f"/v1/{route}" for route in called} == paths.keys() - {"/v1/upload_options"}
    assert (
        set(re.findall(r"^  (\w+): [A-Z]\w+,$", (CLIENT / "src/errors.ts").read_text(), re.M))
        == STATUSES.keys()
    )
