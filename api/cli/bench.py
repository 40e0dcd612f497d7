"""`memstream bench`."""

import typer

from memstream.evaluation.speed import clients, formation, generative, http, kv, messages, suite

bench = typer.Typer()
bench.callback(invoke_without_command=True)(suite.command)
bench.command("kv")(kv.command)
bench.command("http")(http.command)
bench.command("clients")(clients.command)
bench.command("formation")(formation.command)
bench.command("generative")(generative.command)
bench.command("peers")(messages.command)
