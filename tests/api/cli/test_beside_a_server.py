import json
import os
import subprocess
import sys

from tests.support.http import serving


def run(*arguments, cwd, **variables):
    command = [sys.executable, "-P", "-m", "memstream", *map(str, arguments)]
    return subprocess.check_output(command, text=True, cwd=cwd, env=os.environ | variables)


def test_commands_work_beside_a_server_on_its_folder_and_through_its_address(tmp_path):
    folder, file = tmp_path / "data", tmp_path / "chat.jsonl"
    turns = [{"id": f"m{n}", "text": f"I keep {n} hives.", "metadata": {"rank": n}} for n in (1, 5)]
    file.write_text("\n".join(map(json.dumps, turns)))
    with serving(folder, share=True) as url:
        run("ingest", file, "--space", "ana", "--data", folder, cwd=tmp_path)
        where = ("--space", "ana", "--where", '{"rank": {"gte": 3}}')
        preview = run("forget", *where, "--dry-run", cwd=tmp_path, MEMSTREAM_URL=url)
        listed = run(
            "memories", "--kind", "turn", "--newest-first", "--space", "ana", "--data", folder, cwd=tmp_path
        )
        hits = run("recall", "hives", "--space", "bo", *where, cwd=tmp_path, MEMSTREAM_URL=url)
    assert preview.startswith("This would erase 1 turn") and preview.endswith("  m5\n")
    assert [line[:4] for line in listed.splitlines()] == ["[m5]", "[m1]"]
    assert "(ana) [m5]" in hits and "[m1]" not in hits
    assert not (tmp_path / "memstream-data").exists()
