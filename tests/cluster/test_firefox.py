"""One pass through sign-in, the file browser and the fleet console, in Debian's Firefox."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from devenv.commands.test import FIREFOX_DRIVER
from tests.cluster import accounts, people
from tests.cluster.agent import ok
from tests.cluster.cli import set_password
from tests.cluster.file_browser import PASSWORD
from tests.cluster.workspaces import Workspace
from tests.waiting import eventually

DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><script>alert(1)</script></svg>'


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def until(self, holds):
        return WebDriverWait(self.driver, 60, 0.1, [WebDriverException]).until(lambda _: holds())

    def find(self, path):
        """The first that is shown."""
        return self.until(
            lambda: next(
                (each for each in self.driver.find_elements(By.XPATH, path) if each.is_displayed()), None
            )
        )

    def see(self, text):
        return self.find(f"//body//*[contains(text(), '{text}')]")

    def click(self, path):
        def is_clicked():
            if self.driver.execute_script("return document.readyState") == "complete":
                self.find(path).click()
                return True
            return False

        self.until(is_clicked)

    def press(self, label, within=""):
        self.click(f"{within}//*[self::button or self::a][normalize-space() = '{label}']")

    def from_the_menu(self, name, action):
        self.click(f"//summary[@aria-label = 'Actions for {name}']")
        self.press(action, f"//tr[@data-name = '{name}']")

    def answer(self, verb):
        self.press(verb, "//dialog[@open]")

    def keep_picture(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.driver.save_screenshot(f"{folder}/firefox-{name}.png")


@pytest.fixture
def firefox(tmp_path):
    program, geckodriver = shutil.which("firefox-esr"), FIREFOX_DRIVER.bin / "geckodriver"
    if not (program and geckodriver.exists()):
        pytest.skip("Firefox or geckodriver is not installed")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    # Without names or a proxy, it can't call its makers.
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path / "downloads"))
    with webdriver.Firefox(options, webdriver.FirefoxService(str(geckodriver))) as driver:
        yield Firefox(driver)


@pytest.fixture
def account():
    with accounts.made() as make:
        account = make.account(templates=[make.template()])
        people.set_account_password(account)
        yield account


def test_sign_in_the_file_browser_and_the_fleet_console(firefox, account, tmp_path):
    workspace = Workspace(account.create()["name"])
    agent = account.at(workspace.name)
    set_password(workspace, PASSWORD)
    ok(agent.put("files/out/drawing.svg", content=DRAWING))
    ok(agent.put("files/report.md", content="old"))
    (report := tmp_path / "report.md").write_text("# Findings\n\n![a drawing](drawing.svg)")

    firefox.driver.get(workspace.url)
    firefox.find("//input[@type = 'password']").send_keys(PASSWORD, Keys.ENTER)
    firefox.find("//html[@class = 'ready']//tr[@data-name = 'out']")
    firefox.driver.find_element(By.ID, "chosen").send_keys(str(report))
    firefox.answer("Replace")
    firefox.see(f"{report.stat().st_size} Bytes")
    firefox.keep_picture("folder")
    firefox.from_the_menu("report.md", "Move")
    firefox.answer("out")
    firefox.answer("Move here")
    firefox.until(lambda: not firefox.driver.find_elements(By.LINK_TEXT, "report.md"))
    firefox.press("out", "//table")
    firefox.press("report.md", "//table")
    firefox.find("//article/h2[. = 'Findings']")
    firefox.until(lambda: firefox.find("//article//img").get_property("naturalWidth") == 40)
    firefox.press("Download")
    eventually(lambda: [each.read_text() for each in tmp_path.glob("downloads/*")] == [report.read_text()])

    firefox.press("Share")
    firefox.answer("Make a link")
    link = firefox.find("//dialog//input[@readonly]").get_property("value")
    firefox.answer("Revoke")
    eventually(lambda: agent.head(link).status_code == 404)
    firefox.driver.get(link)
    firefox.see("This link does not work")

    firefox.driver.get(f"{accounts.public_url()}/console")
    firefox.find("//input[@name = 'account']").send_keys(account.name)
    for field in firefox.driver.find_elements(By.CSS_SELECTOR, "[name=namespace]:not([type=hidden])"):
        field.clear()
        field.send_keys(account.namespace)
    firefox.find("//input[@type = 'password']").send_keys(people.PASSWORD, Keys.ENTER)
    listed = f"//tr[@data-name = '{workspace.name}']"
    firefox.find(f"{listed}//*[. = 'Running']")
    firefox.keep_picture("fleet")
    firefox.from_the_menu(workspace.name, "Stop")
    firefox.answer("Stop")
    firefox.find(f"{listed}//*[. = 'Stopping' or . = 'Stopped']")
