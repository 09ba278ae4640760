"""Real Chromium, from PATH."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
LAPTOP = {"width": 1366, "height": 768}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--no-proxy-server"]


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "chromium is not on PATH. `make test` installs it."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def tabs(browser, **options):
    """Gives a function that opens a tab. A script's error, or a breach of the content policy, fails the test."""
    errors = []

    def open_tab(url, script=None):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        if script:
            page.add_init_script(path=script)
        page.goto(url)
        return page

    with browser.new_context(**{"viewport": LAPTOP} | options) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield open_tab
    assert errors == []
