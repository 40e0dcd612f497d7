"""The alert rules and the dashboard, on a real Prometheus that scrapes the real metrics."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.process import Process, eventually, free_port, listens
from tests.support.services import program

MONITORING = Path(__file__).parents[2] / "monitoring"
RULES = yaml.safe_load((MONITORING / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((MONITORING / "grafana/dashboard.json").read_text())["panels"]

# Moves every metric, so that a query with no result can only be a wrong query.
EXPORTER = """
import sys, time
from memstream.monitoring import endpoint, metrics
with endpoint.serving("127.0.0.1", int(sys.argv[1]), health=list, readiness=list):
    while not time.sleep(0.1):
        for metric in [value for name, value in vars(metrics).items() if name.isupper() and name[0] != "_"]:
            series = metric.labels(*metric._labelnames) if metric._labelnames else metric
            series.observe(0.1) if hasattr(series, "observe") else series.inc()
"""


def promtool(*arguments):
    result = subprocess.run(
        [program("promtool", "apt install prometheus"), *arguments], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    folder, exported, port = tmp_path_factory.mktemp("prometheus"), free_port(), free_port()
    job = {
        "job_name": "memstream",
        "scrape_interval": "500ms",
        "static_configs": [{"targets": [f"127.0.0.1:{exported}"]}],
    }
    (folder / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
    options = [
        f"--config.file={folder}/config.yml",
        f"--storage.tsdb.path={folder}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]

    def query(expression):
        page = http.get("/api/v1/query", params={"query": expression})
        assert page.status_code in (200, 503), page.text
        return page.json()["data"]["result"] if page.is_success else []

    with (
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
        Process([sys.executable, "-P", "-c", EXPORTER, exported], folder / "exporter.log"),
        Process([program("prometheus", "apt install prometheus"), *options], folder / "prometheus.log"),
    ):
        eventually(lambda: listens(port) and query("rate(memstream_records_total[1m]) > 0"), what="a scrape")
        yield query


def test_the_configuration_is_valid():
    promtool("check", "config", MONITORING / "prometheus/prometheus.yml")


def test_every_alert_fires_when_it_should_and_not_before():
    cases = Path(__file__).with_name("alerts.yml")
    assert set(re.findall(r'alertname="(\w+)"', cases.read_text())) == {rule["alert"] for rule in RULES}
    promtool("test", "rules", cases)


def test_alerts_name_metrics_and_labels_that_exist(query):
    for rule in RULES:
        for name in re.findall(r"memstream_\w+", rule["expr"]):
            labels = query(name)[0]["metric"].keys()
            assert set(re.findall(r"by \((\w+)\)", rule["expr"])) <= labels, rule["alert"]


def test_every_panel_gets_numbers_with_the_labels_of_its_legend(query):
    for panel in PANELS:
        for target in panel["targets"]:
            found = [
                s for s in query(target["expr"].replace("$__rate_interval", "1m")) if s["value"][1] != "NaN"
            ]
            assert found, panel["title"]
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= found[0]["metric"].keys()


def test_no_metric_is_labelled_by_space_or_tenant(query):
    labels = {label for series in query('{__name__=~"memstream_.*"}') for label in series["metric"]}
    ours = {"phase", "type", "outcome", "stage", "code", "role", "reason", "direction", "tier"}
    assert labels == ours | {"__name__", "instance", "job", "le"}
