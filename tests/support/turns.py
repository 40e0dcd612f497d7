"""Turns for tests."""


def turn(text, **fields):
    return {"text": text, "speaker": "Ana", "said_at": "2025-03-12T09:30:00+00:00"} | fields


def files_holding(folder, text):
    """The files under a folder whose bytes hold the text, in any letter case."""
    needle = text.lower().encode()
    return [path for path in folder.rglob("*") if path.is_file() and needle in path.read_bytes().lower()]
