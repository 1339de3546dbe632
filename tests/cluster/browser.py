import contextlib
import functools
import os
import shutil
import tarfile
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from devenv.applications import AXE

# A button that is settling is dimmed on purpose, so only a run in which none did counts.
_RUN_AXE = """async (runOnly) => {
  const options = {resultTypes: ["violations"], preload: false, iframes: false, ...(runOnly && {runOnly})};
  const settling = () => document.getAnimations().filter((each) => each.effect.getTiming().iterations === 1);
  for (let tries = 5; ; tries--) {
    await Promise.allSettled(settling().map((each) => each.finished));
    let wasDimmed = false;
    const notice = () => (wasDimmed ||= settling().length > 0);
    document.addEventListener("refreshed", notice);
    const {violations} = await axe.run(options);
    document.removeEventListener("refreshed", notice);
    if (!violations.length || !notice() || !tries) return violations;
  }
}"""


@contextlib.contextmanager
def chromium():
    if shutil.which("chromium") is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=Path(__file__).with_name("steady_chromium.py"))


@contextlib.contextmanager
def opened_page(url, browser=None):
    """Fails if the page breaks its content security policy, throws, alerts or asks another host.

    In a browser that is already open, it shares no cookie with the other pages.
    """
    with contextlib.ExitStack() as stack:
        context = stack.enter_context((browser or stack.enter_context(chromium())).new_context())
        page, complaints = context.new_page(), []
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


@functools.cache
def _axe():
    if not AXE.archive.exists():
        pytest.skip("axe is not downloaded")
    with tarfile.open(AXE.archive) as archive:
        return archive.extractfile("./node_modules/axe-core/axe.min.js").read().decode()


def serious_barriers(page, only=None):
    if page.evaluate("typeof axe") == "undefined":
        page.evaluate(_axe())
    found = page.evaluate(_RUN_AXE, only)
    return [
        (rule["id"], node["html"], node["failureSummary"])
        for rule in found
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"]
    ]


def assert_fits_every_screen(page, name):
    """On a phone and a laptop, in dark and light, nothing sticks out and axe finds nothing serious."""
    page.wait_for_load_state()
    for screen, width, height in [("phone", 360, 740), ("laptop", 1280, 800)]:
        for scheme in ("dark", "light"):
            page.set_viewport_size({"width": width, "height": height})
            page.emulate_media(color_scheme=scheme)
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{name}-{screen}-{scheme}.png", full_page=True)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (name, screen)
            # Only colours differ between the two schemes.
            only = ["color-contrast", "link-in-text-block"] if scheme == "dark" else None
            assert serious_barriers(page, only) == [], (name, screen, scheme)
