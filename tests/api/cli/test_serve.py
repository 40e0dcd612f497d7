import json
import re
import sys

import httpx
import pytest

from tests.support.cluster import environment, in_process_cluster
from tests.support.http import serving
from tests.support.process import Process


class Server(Process):
    def ready(self):
        self.url = re.search(r"Serving on (\S+)\n", self.output())
        return bool(self.url)


def post(url, route, **body):
    response = httpx.post(f"{url}/v1/{route}", json={"space": "ivo"} | body, timeout=120, trust_env=False)
    assert response.status_code == 200, response.text
    return response.json()


def test_command_serves_on_loopback_logs_no_text_and_keeps_its_writes_when_stopped(tmp_path, open_memory):
    command = [sys.executable, "-P", "-m", "memstream", "serve", "--port", 0]
    with Server(command, tmp_path / "log", env=environment({"data": tmp_path / "data"})) as server:
        assert server.url[1].startswith("http://127.0.0.1:")
        post(server.url[1], "add", turns=["My boat is called Skarv."])
        assert server.stop() == 0
    memory = open_memory()
    memory.flush("ivo")

    assert "Skarv" in memory.recall("ivo", "boat").context
    assert "Skarv" not in server.output()


@pytest.mark.kafka
@pytest.mark.postgres
def test_servers_in_front_of_a_cluster_share_everything_and_keep_nothing(
    tmp_path, kafka_broker, postgres_url, milvus_uri
):
    with in_process_cluster(kafka_broker, database_url=postgres_url, milvus_uri=milvus_uri) as cluster:
        settings = cluster | {"data": tmp_path}
        with serving(**settings) as first, serving(**settings) as second:
            receipt = post(first, "add", turns=[{"id": "t1", "text": "My boat is called Skarv."}])
            assert "Skarv" in post(second, "recall", question="boat", after=receipt)["context"]
            assert "Skarv" in post(second, "ask", question="What is my boat called?")["text"]
            assert post(first, "forget", turn_ids=["t1"])["turns"] == 1
            assert "Skarv" not in json.dumps(post(second, "recall", question="boat"))

    assert list(tmp_path.iterdir()) == []
