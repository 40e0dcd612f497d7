import json
import sys

import psutil
import pytest
from typer.testing import CliRunner

from memstream.cli.bench import bench
from memstream.core.errors import ConfigurationError


def test_without_peers_a_tiny_run_times_our_own_sides_and_stops_its_server():
    before = set(psutil.Process().children(recursive=True))
    result = CliRunner().invoke(bench, ["peers", "--users", "2", "--turns", "2", "--messages", "1", "--json"])
    assert result.exit_code == 0, result.exception
    (figure,) = json.loads(result.stdout)
    assert figure["measure"] == "a message and its recall, over HTTP, against embedded"
    assert len(figure["ratios"]) == 2
    assert "--mem0-python" in result.stderr and "--hindsight-python" in result.stderr
    left = set(psutil.Process().children(recursive=True)) - before
    assert not [child for child in left if "serve" in child.cmdline()]


@pytest.mark.parametrize(
    ("options", "environment", "cause"),
    [
        (["--hindsight-python", sys.executable], {}, "pass --postgres-bin"),
        ([], {"MEMSTREAM_MILVUS_URI": "unused"}, "would write to your stores"),
    ],
)
def test_a_run_that_cannot_be_made_is_refused_before_it_starts(options, environment, cause):
    with pytest.raises(ConfigurationError, match=cause):
        CliRunner().invoke(bench, ["peers", *options], env=environment, catch_exceptions=False)
