import json
import os
import subprocess
import sys

import pytest

from memstream.evaluation.speed import workload
from memstream.evaluation.speed.figures import Figure, table


def test_a_figure_is_the_median_of_its_rounds_ratios_and_is_judged_by_its_bound():
    faster = Figure.of("ingest", "turns/s", [200, 300, 900], [100, 50, 100], "at least", 4)
    slower = Figure.of("recall", "ms", [9.0], [3.0], "at most", 2)
    assert table([faster, slower]).splitlines()[2:] == [
        "| ingest | 300 turns/s | 100 turns/s | 6.00 (2.00 to 9.00) | at least 4: met |",
        "| recall | 9.0 ms | 3.0 ms | 3.00 | at most 2: missed |",
    ]


def test_spliced_turns_are_repeatable_and_seldom_repeat():
    sources = workload.conversations(None, turns=600, questions=1)
    first, again = (list(workload.spliced(sources, 1000)) for _ in range(2))
    assert first == again
    assert len({turn.text for turn in first}) > 700


@pytest.mark.kafka
def test_a_tiny_run_reports_every_measure_that_needs_no_peer(kafka_broker, tmp_path):
    options = ["--turns", "2", "--questions", "2", "--spaces", "2", "--plot", tmp_path / "plot.png", "--json"]
    options += ["--users", "21"]
    result = subprocess.run(
        [sys.executable, "-P", "-m", "memstream", "bench", *options],
        env=os.environ | {"MEMSTREAM_KAFKA__BOOTSTRAP_SERVERS": kafka_broker.bootstrap_servers},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)
    assert len({figure["measure"] for figure in figures}) == 25
    assert all(figure["ratio"] > 0 for figure in figures)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
