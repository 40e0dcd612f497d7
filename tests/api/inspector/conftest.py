import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.http import serving
from tests.support.services import program

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It has no keys, so a test can name a tenant of its own. A thorough ask wakes the assistants."""
    settings = {"answering": {"assistants": True}, "ask_timeout": 280}
    with serving(tmp_path_factory.mktemp("inspector"), {"max_body_bytes": 1_000_000}, **settings) as url:
        yield url


@pytest.fixture(scope="module")
def post(server):
    def post(route, **body):
        return client.post(f"/v1/{route}", json=body).raise_for_status().json()

    with httpx.Client(base_url=server, timeout=120, trust_env=False) as client:
        yield post


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def page():
    """One tab for every test: a new one would cost a process each time."""
    chromium = program("chromium", "apt install chromium")

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET).new_page()


@pytest.fixture
def visit(page, server):
    """Opens an address. Afterwards, no script has failed and nothing was fetched from another site."""
    faults, sites = [], []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: faults.append(dialog),
        "request": lambda request: request.url.startswith(tuple(sites)) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def visit(space="", *, at=server, width=1280, **view):
        sites.append(at)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"{at}/#{httpx.QueryParams(space=space, **view)}")
        return page

    yield visit
    page.unroute_all()
    page.goto("about:blank")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert faults == []
