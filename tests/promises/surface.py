"""The public surface, one promise a line. `python -m tests.promises.surface` records new ones."""

import inspect
from pathlib import Path

import typer.main
from pydantic import BaseModel

import memstream
from memstream.cli.main import COMMANDS, load
from memstream.cli.options import as_app
from memstream.http.app import create_app
from memstream.streams.schemas import schemas

RELEASED = Path(__file__).with_name("surface.txt")


def released():
    return set(RELEASED.read_text().splitlines())


def current():
    lines = {*python(), *settings(memstream.Settings), *routes()}
    for name in COMMANDS:
        lines.update(command(name, typer.main.get_command(as_app(load(name)))))
    for topic, schema in schemas().items():
        lines.update(shapes(f"event {topic}", {"": schema} | schema.get("$defs", {})))
    return lines


def python():
    for name in memstream.__all__:
        found = getattr(memstream, name)
        yield f"python {name}"
        if issubclass(found, Exception):
            yield f"python {name} has the code {found.code}"
            yield from (f"python {name} is a {base.__name__}" for base in found.__mro__[1:-3])
        elif not issubclass(found, BaseModel):
            for method, function in inspect.getmembers(found, callable):
                if not method.startswith("_"):
                    yield from signature(f"python {name}.{method}", function)
        elif found is not memstream.Settings:
            yield from (f"python {name}.{field}" for field in found.model_fields)


def signature(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    needed = [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    yield f"{name} requires {needed}"
    for position, p in enumerate(parameters):
        place = f" at {position}" if p.kind is p.POSITIONAL_OR_KEYWORD else ""
        yield f"{name} takes {p.name}{place}" + ("" if p.default is p.empty else f" = {p.default!r}")


def settings(model, prefix=""):
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from settings(type(field.default), f"{prefix}{name}.")
        else:
            yield f"setting {prefix}{name}"


def command(name, parsed):
    yield f"command {name} requires {[p.opts[0] for p in parsed.params if p.required]}"
    for parameter in parsed.params:
        yield from (f"command {name} takes {flag}" for flag in parameter.opts + parameter.secondary_opts)
    for subcommand, inner in getattr(parsed, "commands", {}).items():
        yield from command(f"{name} {subcommand}", inner)


def routes():
    document = create_app(memstream.AsyncMemory.open("never-opened")).openapi()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            body, reply = operation.get("requestBody", {}), operation["responses"]["200"]
            sent, got = (part.get("content", {}).get("application/json", {}) for part in (body, reply))
            kinds = [" or ".join(values(side.get("schema", {}))) for side in (sent, got)]
            yield f"route {method.upper()} {path} ({kinds[0]}) -> {kinds[1]}"
    yield from shapes("http", document["components"]["schemas"])


def shapes(prefix, definitions):
    for name, shape in definitions.items():
        yield f"{prefix} {name} requires {sorted(shape.get('required', []))}"
        for field, schema in shape.get("properties", {}).items():
            yield from (f"{prefix} {name}.{field} may be {value}" for value in values(schema))


def values(schema):
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [value for option in options for value in values(option)]
    if "enum" in schema or "const" in schema:
        return [repr(value) for value in schema.get("enum") or [schema["const"]]]
    if schema.get("type") == "array":
        return [f"a list of {value}" for value in values(schema.get("items", {}))]
    return [schema.get("$ref", "").rpartition("/")[2] or schema.get("type", "anything")]


if __name__ == "__main__":
    RELEASED.write_text("".join(f"{line}\n" for line in sorted(released() | current())))
