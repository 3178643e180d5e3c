"""Real Chromium, and pages that fail their test if they throw, break their policy or call another host."""

import base64
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

_MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", _MAC_CHROME)
_PATIENCE_MS = 120_000
_QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
_SEND_FILE = """([kind, name, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([Uint8Array.from(atob(bytes), (c) => c.charCodeAt(0))], name, {type: "image/png"}));
  document.body.dispatchEvent(kind === "drop"
    ? new DragEvent("drop", {dataTransfer: data, bubbles: true})
    : new ClipboardEvent("paste", {clipboardData: data, bubbles: true}));
}"""
_UNSETTLED = ".task[aria-busy=true], .close-up.loading"
_MAP_IS_DRAWN = """() => [...document.querySelectorAll("canvas.leaflet-tile")]
  .every((tile) => tile.matches(".leaflet-tile-loaded") && tile.style.opacity >= 1)"""
# With no GPU, a pulsing placeholder would take half a core from the server that it waits for.
_DESKTOP = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium():
    if not (program := next(filter(None, map(shutil.which, _PROGRAMS)), None)):
        pytest.fail("The page's tests need Chromium. Run them with 'make test', which fetches it.", pytrace=False)
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[f"--disable-{each}" for each in _QUIET])
        yield browser
        browser.close()


class Visits:
    """Each visit is by a new user, with nothing stored."""

    def __init__(self, browser):
        self.allowed_hosts = set()
        self.requests = []
        self._browser = browser
        self._contexts = []
        self._faults = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for context in self._contexts:
            context.close()
        assert not self._faults, self._faults
        assert {urlsplit(url).netloc for url in self.requests if url.startswith("http")} <= self.allowed_hosts

    def open(self, url, **options):
        page = self.tab(url, **options)
        page.goto(url)
        return page

    def tab(self, url, **options):
        """A blank one, which may go to that host."""
        context = self._browser.new_context(**_DESKTOP | options)
        self._contexts.append(context)
        context.set_default_timeout(_PATIENCE_MS)
        context.on("request", lambda request: self.requests.append(request.url))
        context.on("weberror", lambda fault: self._faults.append(fault.error.stack))
        context.on("console", lambda line: "Content Security Policy" in line.text and self._faults.append(line.text))
        self.allowed_hosts.add(urlsplit(url).netloc)
        return context.new_page()


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    return ranking_after(page, lambda: page.get_by_role("searchbox").press("Enter"))


def ranking_after(page, action):
    """The ids in the grid, once the search that `action` starts is shown."""
    with page.expect_response("**/api/v1/search") as reply:
        action()
    reply.value.finished()
    expect(page.locator("#grid")).to_have_attribute("aria-busy", "false")
    return shown_ids(page)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def tabs_to(page, locator):
    """How many presses of Tab it takes to get there. It gives up at 50."""
    presses = 0
    while presses < 50 and not locator.evaluate("element => element === document.activeElement"):
        page.keyboard.press("Tab")
        presses += 1
    return presses


def shown_ids(page, selector=".card"):
    return page.locator(selector).evaluate_all("all => all.map(each => each.dataset.id)")


def settle(page):
    """Waits until things or changes, their pictures and the map's have all come."""
    page.locator("#tasks").wait_for()
    expect(page.locator(_UNSETTLED).filter(visible=True)).to_have_count(0)
    page.wait_for_function(_MAP_IS_DRAWN)


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path()


def send_file(page, kind, content, name="query.png"):
    page.evaluate(_SEND_FILE, [kind, name, base64.b64encode(content).decode()])
