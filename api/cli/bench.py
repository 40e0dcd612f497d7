"""`memstream bench`."""

import typer

from memstream.evaluation.speed import formation, http, kv

bench = typer.Typer(
    help="Measure speed and memory. Each figure is a ratio from one run.", no_args_is_help=False
)
bench.command("kv")(kv.command)
bench.command("http")(http.command)
bench.command("formation")(formation.command)
