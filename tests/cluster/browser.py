import contextlib
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@contextlib.contextmanager
def chromium():
    if (program := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextlib.contextmanager
def opened_page(url):
    """Fails if the page breaks its content security policy, throws, alerts or asks another host."""
    with chromium() as browser:
        page, complaints = browser.new_page(), []
        origin = "/".join(url.split("/")[:3])
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: complaints.append(dialog) or dialog.dismiss())
        page.on(
            "console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text)
        )
        page.on("request", lambda request: request.url.startswith(origin) or complaints.append(request.url))
        page.goto(url)
        yield page
        assert complaints == []


def assert_fits_every_screen(page, name):
    for screen, width, height in [("phone", 360, 740), ("laptop", 1280, 800)]:
        for scheme in ("dark", "light"):
            page.set_viewport_size({"width": width, "height": height})
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{name}-{screen}-{scheme}.png", full_page=True)
