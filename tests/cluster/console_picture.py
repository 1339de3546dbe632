"""For hack/screenshot: real workspaces in the fleet console."""

from tests.cluster import accounts
from tests.cluster.agent import ok
from tests.cluster.fleet import answer, console_of, expect, from_the_menu, row, with_password
from tests.pages import ROOT

HOUR = 3600
# Each with its template, life, labels and state.
WORKSPACES = {
    "flaky-test-hunt": ("sandbox", 8 * HOUR, {"team": "platform", "ticket": "4182"}, "Running"),
    "nightly-evals": ("sandbox", 72 * HOUR, {"team": "ml", "suite": "coding"}, "Running"),
    "invoice-import": ("approved", 168 * HOUR, {"team": "finance"}, "Stopped"),
    "docs-review": ("approved", 24 * HOUR, {"team": "docs"}, "Stopped"),
    "web-crawler": ("approved", 48 * HOUR, {"team": "ml"}, "Suspended"),
}


def main():
    with accounts.made() as make:
        templates = [make.template("sandbox"), make.template("approved", accounts.POD_FREE)]
        account = with_password(make.account("northwind", templates=templates))
        for name, (template, ttl, labels, _) in reversed(WORKSPACES.items()):
            account.create(name=name, template=template, ttl=ttl, labels=labels, wait=0)
        with console_of(account) as page:
            page.set_viewport_size({"width": 1280, "height": 620})
            expect(row(page, "web-crawler").locator(".badge")).to_have_text("Stopped")
            from_the_menu(page, "web-crawler", "Suspend")
            answer(page, "Suspend")
            for name, (*_, state) in WORKSPACES.items():
                expect(row(page, name).locator(".badge")).to_have_text(state, timeout=180_000)
            ok(account.at("invoice-import").ask("executor.start"))
            page.mouse.move(0, 0)
            page.reload()
            expect(page.locator(".count")).to_be_visible()
            page.evaluate("scrollTo(0, 0)")
            page.screenshot(path=ROOT / "docs" / "console.png")


if __name__ == "__main__":
    main()
