"""One small way to drive Chromium and Debian's Firefox. Playwright drives only its own build of the latter."""

import itertools
import json
import subprocess
from contextlib import contextmanager, suppress

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from tests.service.servers import eventually, free_port
from tests.tools import tool

CHROMIUM_OPTIONS = ["--disable-background-networking", "--disable-gpu", "--disable-software-rasterizer"]


class Tab:
    def text(self, selector):
        """The visible text of an element, or "" while there is none."""
        return self.js(f"(one => one?.checkVisibility() ? one.innerText : '')(document.querySelector({selector!r}))")

    def wait_for(self, selector, text=""):
        eventually(lambda: (shown := self.text(selector)) and text in shown)

    def click(self, selector):
        self.js(f"document.querySelector({selector!r}).click()")

    def fill(self, selector, value):
        field = f"Object.assign(document.querySelector({selector!r}), {{value: {value!r}}})"
        self.js(f"{field}.dispatchEvent(new Event('input'))")


class ChromiumTab(Tab):
    def __init__(self, page):
        self.goto, self.js, self.set_files = page.goto, page.evaluate, page.set_input_files


class FirefoxTab(Tab):
    """By WebDriver BiDi."""

    def __init__(self, command):
        self._command = command
        self._context = {"context": command("browsingContext.create", type="tab")["context"]}

    def goto(self, url):
        self._command("browsingContext.navigate", url=url, wait="complete", **self._context)

    def js(self, expression):
        return self._evaluate(expression).get("value")

    def set_files(self, selector, path):
        element = {"sharedId": self._evaluate(f"document.querySelector({selector!r})")["sharedId"]}
        self._command("input.setFiles", element=element, files=[str(path)], **self._context)

    def close(self):
        self._command("browsingContext.close", **self._context)

    def _evaluate(self, expression):
        answer = self._command("script.evaluate", expression=expression, target=self._context, awaitPromise=True)
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def chromium(_folder):
    """Yields a function that opens a tab for the length of a block."""

    @contextmanager
    def new_tab():
        with browser.new_page() as page:
            yield ChromiumTab(page)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=tool("chromium"), args=CHROMIUM_OPTIONS)
        yield new_tab


@contextmanager
def firefox(profile):
    """The same. It looks up no host name, so it stays on loopback."""
    port, numbers = free_port(), itertools.count()
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\n')

    def connection():
        with suppress(OSError):
            return connect(f"ws://127.0.0.1:{port}/session", proxy=None, open_timeout=90)

    def command(method, **params):
        socket.send(json.dumps({"id": (number := next(numbers)), "method": method, "params": params}))
        answer = next(message for message in map(json.loads, socket) if message.get("id") == number)
        assert answer["type"] == "success", answer
        return answer["result"]

    @contextmanager
    def new_tab():
        tab = FirefoxTab(command)
        try:
            yield tab
        finally:
            tab.close()

    arguments = [
        tool("firefox-esr"),
        "--headless",
        "--no-remote",
        "--profile",
        profile,
        "--remote-debugging-port",
        str(port),
    ]
    with subprocess.Popen(
        arguments, env={"HOME": str(profile)}, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
    ) as process:
        try:
            with eventually(connection) as socket:
                command("session.new", capabilities={})
                yield new_tab
        finally:
            process.terminate()
