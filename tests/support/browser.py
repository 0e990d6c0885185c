"""Drives headless Chromium through its debugging pipe, which needs no driver and no port."""

import base64
import json
import os
import select
import subprocess
import time
from pathlib import Path

from support.build import need_command

PATIENCE_S = 120


class Browser:
    def __init__(self, folder):
        options = "--headless --no-sandbox --disable-gpu --no-first-run --remote-debugging-pipe"
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        command = [need_command("chromium"), *options.split(), *offline]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2', "sh", *command, f"--user-data-dir={folder}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self.unread, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE_S)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium hangs"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (message := self.receive()):
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def open(self, path, width=1200, scheme="light"):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.events = []
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while self.value("location.protocol + document.readyState") != "file:complete":
            time.sleep(0.02)

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def complaints(self):
        self.value("0")
        return self.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    def value(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def press_enter_on(self, selector):
        self.value(f"document.querySelector({selector!r}).focus()")
        self.call("Input.dispatchKeyEvent", type="keyDown", key="Enter", text="\r")

    def hover(self, selector, across, down):
        """At these fractions of the element's size."""
        self.each(selector, "e.scrollIntoView()")
        (box,) = self.each(selector, "e.getBoundingClientRect().toJSON()")
        x, y = box["x"] + across * box["width"], box["y"] + down * box["height"]
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def screenshot(self, path, height=None):
        width, whole = self.value("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": height or whole, "scale": 1}
        picture = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        Path(path).write_bytes(base64.b64decode(picture["data"]))
