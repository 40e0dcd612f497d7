import httpx
import pytest

from tests.support.http import serving

KEYS = {"acme": ["acme-key-0123456789", "acme-next-0123456789"], "rival": "rival-key-0123456789"}


@pytest.fixture(scope="package")
def keyed(tmp_path_factory):
    """The URL of a server with two tenants."""
    with serving(tmp_path_factory.mktemp("keyed"), {"keys": KEYS, "max_body_bytes": 1_000_000}) as url:
        yield url


class Caller(httpx.Client):
    def send_to(self, route, **body):
        return self.post(f"/v1/{route}", json=body)

    def __call__(self, route, **body):
        response = self.send_to(route, **body)
        assert response.status_code == 200, response.text
        return response.json()

    def refusal(self, route, **body):
        response = self.send_to(route, **body)
        return response.status_code, response.json()["error"]["code"]


def _caller(url, key):
    return Caller(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=120, trust_env=False)


@pytest.fixture
def acme(keyed):
    with _caller(keyed, KEYS["acme"][0]) as caller:
        yield caller


@pytest.fixture
def rival(keyed):
    with _caller(keyed, KEYS["rival"]) as caller:
        yield caller
