"""The files that paths stand for: themselves, what is in a folder or a zip, or standard input."""

import hashlib
import io
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path, PurePath
from typing import IO, Literal, TextIO

from memstream.core.ids import digest
from memstream.readers import layouts
from memstream.readers.entries import Problem

Format = Literal["json", "jsonl", "csv", "text"]

_FORMATS: dict[str, Format] = {
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "text",
    ".md": "text",
    ".markdown": "text",
}
_MAX_ZIP_NESTING = 2


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A file that can be read more than once."""

    name: str  # as shown to the user
    identity: str  # the same for the same file, wherever it is read from
    size: int
    open_bytes: Callable[[], IO[bytes]]
    members: "SourceFile | None" = None  # the list of people of the export that this file is part of

    @property
    def file_name(self) -> str:
        return PurePath(self.name).name.encode(errors="replace").decode()

    @property
    def format(self) -> Format | None:
        return _FORMATS.get(PurePath(self.name).suffix.lower())

    @property
    def conversation(self) -> str:
        """The conversation of turns that name none."""
        return f"{PurePath(self.file_name).stem[:64]}-{digest(self.identity, length=8)}"

    def open(self) -> TextIO:
        return io.TextIOWrapper(self.open_bytes(), "utf-8-sig")


def find_sources(paths: Iterable[Path], leave_out: Path | None = None) -> Iterator[SourceFile | Problem]:
    """Each source stays readable until the next is asked for. `leave_out` is a folder not to enter."""
    paths = list(paths)
    aside = layouts.other_claude_parts(paths)
    for path in (path for path in paths if path not in aside):
        if str(path) == "-":
            yield from _piped("stdin", sys.stdin.buffer)
        elif path.is_dir():
            inside = (file for file in sorted(path.rglob("*")) if file.is_file())
            kept = (
                file for file in inside if not (leave_out and leave_out.resolve() in file.resolve().parents)
            )
            wanted = _wanted([file.relative_to(path) for file in kept])
            if not wanted:
                yield Problem(str(path), f"holds no file that ends in {', '.join(_FORMATS)} or .zip")
            yield from _files(path / file for file in wanted)
        else:
            yield from _files([path])


def _files(paths: Iterable[Path]) -> Iterator[SourceFile | Problem]:
    on_disk = cache(_on_disk)  # the files of one export share one list of members
    for path in paths:
        try:
            if path.is_file():
                lists = map(Path, layouts.slack_members(path.resolve()))
                members = next((on_disk(found) for found in lists if found.is_file()), None)
                yield from unpacked(replace(_on_disk(path), members=members))
            else:
                with path.open("rb") as pipe:
                    yield from _piped(str(path), pipe)
        except OSError as error:
            yield Problem(str(path), f"cannot be read: {error.strerror}")


def _on_disk(path: Path) -> SourceFile:
    return SourceFile(str(path), str(path.resolve()), path.stat().st_size, _opener(path))


def _piped(name: str, pipe: IO[bytes]) -> Iterator[SourceFile | Problem]:
    """A pipe has no path, so it is known by its content."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "input"
        with copy.open("w+b") as file:
            shutil.copyfileobj(pipe, file)
            file.seek(0)
            identity = hashlib.file_digest(file, "sha256").hexdigest()
        yield from unpacked(SourceFile(name, identity, copy.stat().st_size, _opener(copy)))


def _opener(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: path.open("rb")


def unpacked(source: SourceFile, depth: int = 0) -> Iterator[SourceFile | Problem]:
    if PurePath(source.name).suffix.lower() != ".zip":
        yield source
        return
    if depth == _MAX_ZIP_NESTING:
        yield Problem(source.name, "is a zip inside too many zips: unpack it first")
        return
    try:
        with source.open_bytes() as file, zipfile.ZipFile(file) as archive:
            infos = {PurePath(info.filename): info for info in archive.infolist() if not info.is_dir()}

            @cache
            def packed(path: PurePath) -> SourceFile:
                name, identity, info = f"{source.name}/{path}", f"{source.identity}/{path}", infos[path]
                return SourceFile(name, identity, info.file_size, partial(archive.open, info))

            wanted = _wanted(sorted(infos))
            if not wanted:
                yield Problem(source.name, f"holds no file that ends in {', '.join(_FORMATS)}")
            for path in wanted:
                members = next((found for found in layouts.slack_members(path) if found in infos), None)
                if any(infos[needed].flag_bits & 1 for needed in (path, members or path)):
                    yield Problem(packed(path).name, "is encrypted: unpack it first")
                    continue
                yield from unpacked(
                    replace(packed(path), members=packed(members) if members else None), depth + 1
                )
    except zipfile.BadZipFile as error:
        yield Problem(source.name, f"is not a whole zip file: {error}")


def _wanted(files: list[PurePath]) -> list[PurePath]:
    return [file for file in layouts.with_chats(files) if file.suffix.lower() in (*_FORMATS, ".zip")]
