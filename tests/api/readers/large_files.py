"""Writes a 200 MB export in each large format, and prints the peak memory of a process that reads it.

python -m tests.api.readers.large_files [--ingest] [NAME...]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from tests.support import exports

SIZE = 200_000_000
MARK = "ITEMS"
READ = """
import pathlib, sys
from memstream.readers.entries import Entry, Problem
from memstream.readers.files import FileReader
from memstream.readers.sources import find_sources
turns = 0
for source in find_sources([pathlib.Path(sys.argv[1])]):
    for found in FileReader(source):
        assert not isinstance(found, Problem), found
        turns += isinstance(found, Entry)
print(f"{turns:,} turns")
"""


def text(number, sentences):
    """The emoji makes Python hold four bytes for each character."""
    return f"🛶 Note {number}. " + f"{exports.TEXTS[number % 3]} " * sentences


def chatgpt(number):
    mapping = {
        f"{number}-{n}": exports.node(
            f"{number}-{n - 1}", exports.ROLES[n % 2], text(n, 30), 1718438400.0 + n
        )
        for n in range(20)
    }
    return {"id": str(number), "mapping": mapping}


def chatgpt_with_tools(number):
    """Most of its bytes are tools' results, so that the whole file can be embedded in minutes."""
    chat = chatgpt(number)
    for place, node in enumerate(chat["mapping"].values()):
        role, sentences = (exports.ROLES[place], 1) if place < 2 else ("tool", 600)
        node["message"] = exports.node(None, role, text(number, sentences))["message"]
    return chat


def claude(number):
    messages = [
        {"uuid": f"{number}-{n}", "sender": exports.ROLES[n % 2], "text": text(n, 30)} for n in range(20)
    ]
    return {"uuid": str(number), "created_at": exports.TIMES[0], "chat_messages": messages}


def telegram(number):
    return exports.telegram_message(number, text(number, 6))


def telegram_with_photos(number):
    """Likewise: one message in 1,000 has text."""
    photo = {"photo": f"photos/photo_{number}.jpg", "width": 1280, "height": 960, "text_entities": []}
    return exports.telegram_message(number, "", **photo) if number % 1000 else telegram(number)


def mem0(number):
    return exports.mem0_memory(id=str(number), memory=text(number, 6), user_id=f"user{number % 100}")


def turn(number):
    return {"turn_id": str(number), "text": text(number, 6), "speaker": "Ivo", "said_at": exports.TIMES[0]}


EXPORT = {
    "memstream_export": 1,
    "tenant": "default",
    "space": "ivo",
    "facts": [],
    "episodes": [],
    "scenes": [],
}
ACCOUNT = {"chats": {"list": [exports.telegram() | {"messages": [MARK]}]}}
# The file's name, what stands around its items, one item, and the indent.
FILES = [
    ("chatgpt.zip", [MARK], chatgpt, None),
    ("chatgpt-with-tools.zip", [MARK], chatgpt_with_tools, None),
    ("claude.json", [MARK], claude, None),
    ("telegram.zip", ACCOUNT, telegram, 1),
    ("telegram-with-photos.zip", ACCOUNT, telegram_with_photos, 1),
    ("mem0.jsonl", {"results": [MARK]}, mem0, None),
    ("memstream.json", EXPORT | {"turns": [MARK]}, turn, None),
]


def write(file, around, make, indent):
    opening, closing = json.dumps(around).encode().split(f'"{MARK}"'.encode())
    size, number = file.write(opening), 0
    while size < SIZE:
        size += file.write(
            b"," * (number > 0) + json.dumps(make(number), ensure_ascii=False, indent=indent).encode()
        )
        number += 1
    file.write(closing)


def measure(arguments):
    started = time.monotonic()
    with subprocess.Popen([sys.executable, "-P", *arguments], stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read().partition("\n")[0]
        _, _, usage = os.wait4(process.pid, 0)
    return f"{usage.ru_maxrss * 1024 / 1e6:.0f} MB, {time.monotonic() - started:.0f} s, {printed}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--ingest", action="store_true", help="run the whole command, with an open memory")
    options = parser.parse_args()
    for name, *shape in (row for row in FILES if row[0] in options.names or not options.names):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / name
            if path.suffix == ".zip":
                with (
                    zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
                    archive.open("a.json", "w") as file,
                ):
                    write(file, *shape)
            else:
                with path.open("wb") as file:
                    write(file, *shape)
            command = ["-m", "memstream", "ingest", path, "--data", Path(folder) / "data"]
            print(f"{name}: {measure(command if options.ingest else ['-c', READ, path])}", flush=True)


if __name__ == "__main__":
    main()
