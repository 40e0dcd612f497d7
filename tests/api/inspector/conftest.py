import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.http import serving
from tests.support.services import program

KEY = "inspector-0123456789"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("inspector"), {"keys": {"acme": KEY}}) as url:
        yield url


@pytest.fixture(scope="module")
def post(server):
    def post(route, **body):
        return client.post(f"/v1/{route}", json=body).raise_for_status().json()

    headers = {"Authorization": f"Bearer {KEY}"}
    with httpx.Client(base_url=server, headers=headers, timeout=120, trust_env=False) as client:
        yield post


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "apt install chromium")

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def visit(browser, server):
    """Opens a space. Afterwards, no script has failed and nothing was fetched from another site."""
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    faults = []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda request: request.url.startswith(server) or faults.append(request.url))

    def visit(space, key=KEY):
        page.goto(f"{server}/#{httpx.QueryParams(space=space)}")
        page.get_by_label("API key").fill(key)
        page.get_by_role("button", name="Open").click()
        return page

    yield visit
    page.close()
    assert faults == []
