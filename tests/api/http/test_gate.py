import httpx
import pytest

from memstream import AsyncMemory
from memstream.core.errors import ConfigurationError, Unavailable
from memstream.core.settings import Settings
from memstream.core.settings.server import ServerSettings
from memstream.http.server import listen
from tests.support.http import route_names, serving

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong-key-0123456789", "Basic acme-key-0123456789"])
def test_every_route_needs_a_known_key(acme, header):
    acme.headers["Authorization"] = header
    for route in route_names():
        assert acme.refusal(route) == (401, "unauthorized")


def test_tenant_may_have_two_keys_while_one_replaces_the_other(acme):
    acme("wait", space="keys", receipt=acme("add", space="keys", turns=["Hello."]))
    acme.headers["Authorization"] = "bearer acme-next-0123456789"
    assert acme("status", space="keys")["turns"] == 1


@pytest.mark.parametrize("declared", [True, False])
def test_body_over_the_limit_is_refused_whether_or_not_its_length_is_declared(acme, declared):
    body = b'{"space": "s", "turns": ["' + b"a" * 1_000_000 + b'"]}'
    response = acme.post("/v1/add", content=body if declared else iter([body]), headers=JSON)
    assert (response.status_code, response.json()["error"]["code"]) == (413, "body_too_large")


def test_health_metrics_and_the_description_need_no_key_and_name_no_tenant(acme):
    acme("recall", space="bergen", question="Who is Ivo?")
    del acme.headers["Authorization"]
    pages = {path: acme.get(path) for path in ("/healthz", "/readyz", "/metrics", "/openapi.json", "/")}

    assert {page.status_code for page in pages.values()} == {200}
    assert 'memstream_queries_total{outcome="ok",type="recall"}' in pages["/metrics"].text
    assert not any(word in page.text for page in pages.values() for word in ("acme", "bergen", "Ivo"))


def test_server_whose_store_is_down_is_alive_and_not_ready(acme, monkeypatch):
    async def down(*_, **__):
        raise Unavailable("the record store is down")

    monkeypatch.setattr(AsyncMemory, "status", down)
    assert [acme.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    assert acme.refusal("status") == (503, "unavailable")


def test_server_without_keys_takes_only_json_addressed_to_localhost(tmp_path):
    with serving(tmp_path) as url, httpx.Client(base_url=url, trust_env=False) as client:

        def status(**headers):
            return client.post("/v1/status", content='{"tenant": "any"}', headers=JSON | headers).status_code

        assert status() == status(Host="localhost:1") == status(Host="[::1]:1") == 200
        assert status(Host="localhost.example") == 403
        assert status(**{"Content-Type": "text/plain"}) == 415
        assert "access-control-allow-origin" not in client.options("/v1/status").headers


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_address_other_than_loopback_is_refused_without_keys(host):
    with pytest.raises(ConfigurationError, match="MEMSTREAM_SERVER__KEYS"):
        listen(ServerSettings(host=host))


def test_port_in_use_is_refused():
    with listen(ServerSettings(port=0)) as first, pytest.raises(ConfigurationError, match="another --port"):
        listen(ServerSettings(port=first.getsockname()[1]))


@pytest.mark.parametrize("keys", [{"a": "secret"}, {"a": "secret" * 3, "b": "secret" * 3}, {"a": []}])
def test_short_shared_or_missing_key_is_refused_without_being_shown(keys):
    with pytest.raises(ConfigurationError, match=r"server\.keys") as refused:
        Settings.load(server={"keys": keys})
    assert "secret" not in str(refused.value)
