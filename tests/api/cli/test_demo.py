"""The demo, from a wheel installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
PARTS = ["agents", "api", "core", "evaluation", "monitoring", "storage", "streams"]


def test_the_wheel_holds_every_file_and_its_demo_gives_cited_answers(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for part in PARTS:
        shutil.copytree(ROOT / part, source / part, ignore=shutil.ignore_patterns("__pycache__"))
    wanted = {path.relative_to(source) for path in source.rglob("*.*")}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-compile", "--target", site]
    subprocess.run([sys.executable, "-P", "-m", "pip", "install", *options, source], check=True)

    installed = {path: site / "memstream" / str(path).removeprefix("api/") for path in wanted}
    assert [path for path, copy in installed.items() if not copy.exists()] == []
    demo = subprocess.run(
        [sys.executable, "-m", "memstream", "demo", "--json"],
        cwd=site,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert demo.returncode == 0, demo.stderr
    transcript = json.loads(demo.stdout)
    home = transcript["answers"]["Where does Ana live?"]
    assert "Porto" in home["text"]
    assert home["evidence"][0]["turn_id"] == "t7"
    assert "sesame" in transcript["answers"]["What is Ana allergic to?"]["text"]
    assert "sesame" not in json.dumps(transcript["after_erasure"])
