"""Runs an operator's command in this process."""

import json

from typer.testing import CliRunner

from memstream.cli.main import load
from memstream.cli.options import as_app
from tests.support.cluster import environment


def run(settings, command, *arguments):
    """A refusal is raised."""
    arguments = [str(argument) for argument in arguments]
    return CliRunner().invoke(
        as_app(load(command)), arguments, env=environment(settings), catch_exceptions=False
    )


def run_json(settings, command, *arguments):
    return json.loads(run(settings, command, *arguments, "--json").stdout)
