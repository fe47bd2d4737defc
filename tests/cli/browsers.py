"""Chromium and Firefox behind the same few commands."""
import contextlib
import json
import os
import pathlib
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.remote.command import Command

WIDTH, HEIGHT = 1300, 1000
CHROMIUM_FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", f"--window-size={WIDTH},{HEIGHT}",
]
FIREFOX_PREFERENCES = {
    "marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
}


@contextlib.contextmanager
def start_chromium(folder: pathlib.Path) -> Iterator[webdriver.Chrome]:
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium and driver, "these tests need the packages chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in [*CHROMIUM_FLAGS, f"--user-data-dir={folder}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(driver), options=options) as started:
        yield started


class Chromium:
    def __init__(self, driver: webdriver.Chrome) -> None:
        self.driver = driver
        self.go, self.run, self.reload = driver.get, driver.execute_script, driver.refresh

    def perform(self, source: dict[str, Any]) -> None:
        self.driver.execute(Command.W3C_ACTIONS, {"actions": [source]})

    def resize(self, width: int) -> None:
        """By emulation, since a window can't be as narrow as a telephone. 0 ends it."""
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": 0, "deviceScaleFactor": 0, "mobile": False})

    def allow_scripts(self, allowed: bool) -> None:
        self.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not allowed})

    def complaints(self) -> list[str]:
        """What pages have logged since the last call, and what they have asked for beside themselves."""
        messages = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        sent = [message["params"] for message in messages if message["method"] == "Network.requestWillBeSent"]
        asked = [(request["request"]["url"], request["documentURL"].partition("#")[0]) for request in sent]
        return [entry["message"] for entry in self.driver.get_log("browser")] + [
            url for url, page in asked if page.startswith("file:") and url != page and not url.startswith("data:")]


class Firefox:
    """Debian has no geckodriver, so this speaks Marionette, the protocol behind it: a length, a colon and JSON."""

    def __init__(self, port: int) -> None:
        self.stream = socket.create_connection(("127.0.0.1", port), timeout=120).makefile("rwb")
        self.receive()
        self.send("NewSession")

    def receive(self) -> Any:
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, command: str, **parameters: object) -> Any:
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert error is None, error
        return result

    def go(self, url: str) -> None:
        self.send("Navigate", url=url)

    def reload(self) -> None:
        self.send("Refresh")

    def run(self, script: str, *arguments: object) -> Any:
        return self.send("ExecuteScript", script=script, args=arguments)["value"]

    def perform(self, source: dict[str, Any]) -> None:
        self.send("PerformActions", actions=[source])

    def complaints(self) -> list[str]:
        """Marionette has no log, but the page says itself when it has failed."""
        return list(self.run("return [...document.querySelectorAll('#faults li')].map(item => item.textContent)"))


@contextlib.contextmanager
def start_firefox(folder: pathlib.Path) -> Iterator[Firefox]:
    assert shutil.which("firefox-esr"), "these tests need the package firefox-esr"
    (folder / "user.js").write_text("".join(
        f'user_pref("{name}", {json.dumps(value)});\n' for name, value in FIREFOX_PREFERENCES.items()))
    surroundings = {"HOME": str(folder), "MOZ_HEADLESS_WIDTH": str(WIDTH), "MOZ_HEADLESS_HEIGHT": str(HEIGHT)}
    with subprocess.Popen(["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder,
                           f"--window-size={WIDTH},{HEIGHT}"], env=os.environ | surroundings,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port, deadline = folder / "MarionetteActivePort", time.monotonic() + 120
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "Firefox didn't start"
                time.sleep(0.1)
            yield Firefox(int(port.read_text()))
        finally:
            process.terminate()
