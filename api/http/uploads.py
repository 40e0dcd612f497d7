"""Files sent over HTTP, read as `memstream ingest` reads them."""

import base64
import io
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any, cast

from anyio import from_thread
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from memstream import AsyncMemory
from memstream.core.errors import InvalidInput, LimitExceeded
from memstream.core.fields import Name
from memstream.http import bodies
from memstream.http.calls import arguments, memory_of
from memstream.readers.entries import Notice, Problem
from memstream.readers.files import FileReader
from memstream.readers.loading import Loader, Summary
from memstream.readers.names import FIELDS
from memstream.readers.sources import Format, SourceFile, unpacked
from memstream.readers.times import DateOrder

if TYPE_CHECKING:
    from memstream import Memory

_OTHER_FIELDS_BYTES = 4096  # room in a body for the names of the file, the space and the tenant
_MAX_EXPANSION = 10  # of a zip's contents, over the largest body
_MAX_REPORTED = 100

router = APIRouter()


class File(BaseModel):
    name: Name = Field(description="Its ending tells the format. It is never used as a path.")
    content: str = Field(description="Its bytes, in base64.")


class Upload(File, bodies.Body):
    space: Name | None = Field(None, description="Unset, the one that a record names, or 'default'.")
    date_order: DateOrder | None = Field(None, description="How to read a date like 03/04/2024.")
    format: Format | None = Field(None, description="How to read the file. Unset, by its name.")
    columns: dict[str, Name] = Field({}, description='The column of a field, as in {"text": "Description"}.')
    keep_tools: bool = Field(False, description="Keep tools' results too, as turns that give no facts.")
    records: bool = Field(False, description="Keep each row whole, as a turn that gives no facts.")


class Ingested(BaseModel):
    summary: Summary
    problems: list[str] = Field(description=f"The first {_MAX_REPORTED}. The summary counts them all.")
    notes: list[str]


class UploadOptions(BaseModel):
    max_file_bytes: int = Field(description="The largest file that fits in a body.")
    demo: File = Field(description="The conversation of `memstream demo`, ready for `ingest`.")


class _FromThread:
    """The server's memory with blocking methods, which is what `Loader` needs. For a route's thread only."""

    def __init__(self, memory: AsyncMemory) -> None:
        self.settings = memory.settings
        self._memory = memory

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method = getattr(self._memory, name)
        return lambda *args, **kwargs: from_thread.run(partial(method, *args, **kwargs))


@router.post("/ingest")
def ingest(body: Upload, request: Request) -> Ingested:
    """Remembers one file or zip. Returns when its turns are consolidated. Sent again, it adds nothing."""
    tenant, memory = arguments(body, request)["tenant"], memory_of(request)
    if unknown := body.columns.keys() - set(FIELDS):
        raise InvalidInput(f"columns: {min(unknown)!r:.60} is not one of the fields {', '.join(FIELDS)}")
    file = _source(body)
    _check_unpacked_size(file, _MAX_EXPANSION * memory.settings.server.max_body_bytes)
    problems: list[str] = []
    notes: list[str] = []

    def report(problem: Problem) -> None:
        reported = notes if isinstance(problem, Notice) else problems
        if len(reported) < _MAX_REPORTED:
            reported.append(str(problem))

    blocking = cast("Memory", _FromThread(memory))
    loader = Loader(blocking, body.space, tenant, on_problem=report, on_batch=lambda: None)
    for source in unpacked(file):
        if isinstance(source, Problem):
            loader.report(source)
        else:
            loader.load(_reader(source, body))
    loader.send()
    for space in loader.summary.spaces:
        loader.consolidate(space)
    return Ingested(summary=loader.summary, problems=problems, notes=notes)


@router.post("/upload_options")
def upload_options(body: bodies.Body, request: Request) -> UploadOptions:
    """How large a file `ingest` takes, and a file to try it with."""
    arguments(body, request)
    room = max(memory_of(request).settings.server.max_body_bytes - _OTHER_FIELDS_BYTES, 0)
    demo = files("memstream").joinpath("cli", "demo.jsonl").read_bytes()
    return UploadOptions(
        max_file_bytes=room // 4 * 3, demo=File(name="demo.jsonl", content=base64.b64encode(demo).decode())
    )


def _source(file: File) -> SourceFile:
    """It is read from memory. Its name stands for its path, so that a mended copy doubles nothing."""
    try:
        content = base64.b64decode(file.content, validate=True)
    except ValueError:
        raise InvalidInput("content: is not base64: send the file's bytes in base64, on one line") from None
    return SourceFile(file.name, f"upload:{file.name}", len(content), lambda: io.BytesIO(content))


def _reader(source: SourceFile, upload: Upload) -> FileReader:
    return FileReader(
        source,
        upload.format,
        upload.date_order,
        keep_tools=upload.keep_tools,
        records=upload.records,
        columns=upload.columns,
    )


def _check_unpacked_size(file: SourceFile, limit: int) -> None:
    total = 0
    for source in unpacked(file):
        total += source.size if isinstance(source, SourceFile) else 0
        if total > limit:
            raise LimitExceeded(
                f"{file.name}: unpacks to over the limit of {limit:,} bytes for an upload: "
                "read it with `memstream ingest`"
            )
