"""Headless Chromium, used as a person would use a flame page."""

import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

# The browser itself must reach no host either.
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-dev-shm-usage", "--hide-scrollbars"]

ROW_HEIGHT = 19  # as in graph.js


class Browser:
    """One window. Each action returns once the page has drawn its result."""

    def __init__(self, width=1280, height=800, scale=1):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "SEVERE"})
        # Chromium refuses to start as root with its sandbox on.
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self.resize(width, height, scale)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()

    def command(self, name, **parameters):
        self.driver.execute_cdp_cmd(name, parameters)

    def settle(self):
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def resize(self, width, height, scale=1):
        self.command("Emulation.setDeviceMetricsOverride", width=width, height=height,
                     deviceScaleFactor=scale, mobile=False)
        self.settle()

    def prefer(self, scheme):
        self.command("Emulation.setEmulatedMedia",
                     features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.settle()

    def open(self, path):
        self.driver.get(path.as_uri())
        self.settle()

    def requests(self):
        """The addresses asked for since the last call, whether or not they were then blocked."""
        messages = (json.loads(entry["message"])["message"]
                    for entry in self.driver.get_log("performance"))
        return [message["params"]["request"]["url"] for message in messages
                if message["method"] == "Network.requestWillBeSent"]

    def complaints(self):
        """The exceptions and policy violations since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.evaluate("document.querySelector(arguments[0]).innerText", selector)

    def table(self):
        """The rows of the table of functions, each its name and then its figures."""
        return self.evaluate("""Array.from(document.querySelectorAll("tbody tr"), (row) => [
            row.lastChild.firstChild.textContent,
            ...Array.from(row.cells, (cell) => cell.textContent).slice(0, -1)])""")

    def press_button(self, label):
        self.driver.find_element(By.XPATH, f"//button[text() = '{label}']").click()
        self.settle()

    def choose_cgroup(self, path):
        Select(self.find("#cgroup")).select_by_value(path)
        self.settle()

    def type(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()
        self.settle()

    def _mouse(self, selector, kind, across, y, **details):
        """`across` goes from 0 at the element's left to 1 at its right; `y` is in pixels."""
        box = self.evaluate("document.querySelector(arguments[0]).getBoundingClientRect()",
                            selector)
        self.command("Input.dispatchMouseEvent", type=kind, x=box["x"] + across * box["width"],
                     y=box["y"] + y, **details)

    def drag(self, since, until, selector="#timelines canvas", y=50, moves=1):
        """With both the same, a click."""
        self._mouse(selector, "mousePressed", since, y, button="left", clickCount=1)
        for move in range(1, moves + 1):
            self._mouse(selector, "mouseMoved", since + (until - since) * move / moves, y,
                        button="left", buttons=1)
            self.settle()
        self._mouse(selector, "mouseReleased", until, y, button="left", clickCount=1)
        self.settle()

    def point(self, selector, across, y):
        """The lines of the tip that then shows."""
        self._mouse(selector, "mouseMoved", across, y)
        self.settle()
        return self.text("#tip").split("\n") if not self.evaluate("tip.hidden") else []

    def point_at_box(self, across, depth):
        return self.point("#graph canvas", across, (depth + 0.5) * ROW_HEIGHT)

    def click_box(self, across, depth):
        self.drag(across, across, "#graph canvas", (depth + 0.5) * ROW_HEIGHT)

    def box_colour(self, across, depth):
        """Red, green, blue and opacity, from just above its name."""
        return self.evaluate("""Array.from(arguments[0].getContext("2d").getImageData(
            arguments[1] * arguments[0].width, arguments[2], 1, 1).data)""",
                             self.find("#graph canvas"), across, depth * ROW_HEIGHT + 2)
