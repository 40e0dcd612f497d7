import json
from types import SimpleNamespace

import pytest

from memstream.readers.entries import Entry, Notice, Problem, Skipped
from memstream.readers.files import FileReader
from memstream.readers.sources import find_sources
from tests.support.exports import lines


@pytest.fixture
def read(tmp_path):
    """Writes a file, unless `content` is None, and reads it as `ingest` would."""

    def read(name, content=None, **options):
        path = tmp_path / name
        if isinstance(content, list | dict):
            content = lines(content) if name.endswith(".jsonl") else json.dumps(content, indent=1)
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        found = []
        for source in find_sources([path]):
            found += [source] if isinstance(source, Problem) else FileReader(source, **options)
        entries = [item for item in found if isinstance(item, Entry)]

        def messages(notices):
            reported = [item for item in found if isinstance(item, Problem)]
            wanted = [item for item in reported if isinstance(item, Notice) == notices]
            return [str(item).replace(f"{tmp_path}/", "") for item in wanted]

        return SimpleNamespace(
            entries=entries,
            turns=[entry.turn for entry in entries],
            texts=[entry.turn.text for entry in entries],
            ids=[entry.turn.id for entry in entries],
            problems=messages(notices=False),
            notices=messages(notices=True),
            said=[(entry.turn.speaker or entry.turn.role, entry.turn.text) for entry in entries],
            times=[entry.turn.said_at and entry.turn.said_at.isoformat() for entry in entries],
            spaces=[entry.space for entry in entries],
            skipped=[item.reason for item in found if isinstance(item, Skipped)],
        )

    return read
