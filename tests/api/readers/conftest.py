from types import SimpleNamespace

import pytest

from memstream.readers.entries import Entry, Notice, Problem
from memstream.readers.files import FileReader
from memstream.readers.sources import find_sources


@pytest.fixture
def read(tmp_path):
    """Writes a file, unless `content` is None, and reads it as `ingest` would."""

    def read(name, content=None, **options):
        path = tmp_path / name
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        found = []
        for source in find_sources([path]):
            found += [source] if isinstance(source, Problem) else FileReader(source, **options)
        entries = [item for item in found if isinstance(item, Entry)]

        def messages(kind):
            return [str(item).removeprefix(f"{tmp_path}/") for item in found if type(item) is kind]

        return SimpleNamespace(
            entries=entries,
            turns=[entry.turn for entry in entries],
            texts=[entry.turn.text for entry in entries],
            ids=[entry.turn.id for entry in entries],
            problems=messages(Problem),
            notices=messages(Notice),
        )

    return read
