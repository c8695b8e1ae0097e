"""Drives headless Chromium through its debugging pipe."""

import base64
import fcntl
import json
import os
import shutil
import socket
from pathlib import Path
from typing import Any

from browser import PATIENCE_S, Browser

FLAGS = [
    *"--headless --disable-gpu --disable-dev-shm-usage --no-first-run --hide-scrollbars".split(),
    *"--disable-background-networking --disable-component-update --disable-sync --no-proxy-server".split(),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--remote-debugging-pipe",
]
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35}
KEY_CODES |= {"Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
CONTROL = 2


class Chromium(Browser):
    program = shutil.which("chromium") or shutil.which("chromium-browser")

    def __init__(self, profile: Path, scheme: str = "light") -> None:
        assert self.program, "chromium is not on PATH"
        self.channel, theirs = socket.socketpair()
        self.channel.settimeout(PATIENCE_S)
        # Chromium reads descriptor 3 and writes 4, and as root it does not start with its sandbox.
        end = fcntl.fcntl(theirs, fcntl.F_DUPFD, 10)
        flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        shell = ["bash", "-c", f'exec "$@" 3<&{end} 4>&{end}', "bash"]
        self.launch([*shell, self.program, *flags, "about:blank"], profile, [end])
        os.close(end)
        theirs.close()
        self.scheme = scheme
        self.unread = b""
        self.serial = 0
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        self.target: dict[str, str] = {}

    def _start_tab(self) -> None:
        self.session = {}
        old, self.target = self.target, self.call("Target.createTarget", url="about:blank")
        if old:
            self.call("Target.closeTarget", **old)
        self.session = self.call("Target.attachToTarget", flatten=True, **self.target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.call("Page.bringToFront")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def _receive(self) -> Any:
        while b"\0" not in self.unread:
            more = self.channel.recv(1 << 20)
            assert more, "chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message and message.get("sessionId") == self.session.get("sessionId"):
            self.events.append(message)
        return message

    def _reported(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] == method]

    def call(self, method: str, **params: object) -> Any:
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params, **self.session}
        self.channel.sendall(json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != self.serial:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def load(self, address: str, width: int, height: int) -> None:
        self._start_tab()
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.call(
            "Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": self.scheme}]
        )
        self.events.clear()
        loaded = ("load", self.call("Page.navigate", url=address)["loaderId"])
        while loaded not in [(e["name"], e["loaderId"]) for e in self._reported("Page.lifecycleEvent")]:
            self._receive()

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def send_key(self, key: str, control: bool) -> None:
        text = "\r" if key == "Enter" else key if len(key) == 1 and not control else ""
        code = ord(key.upper()) if control else KEY_CODES.get(key, 0)
        for kind in ("keyDown", "keyUp"):
            self.call(
                "Input.dispatchKeyEvent",
                type=kind,
                key=key,
                text=text,
                windowsVirtualKeyCode=code,
                modifiers=CONTROL * control,
            )

    def send_pointer(self, action: str, x: int, y: int) -> None:
        if action == "tap":
            self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
            self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
            return
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased") if action == "click" else ():
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, x=x, y=y)

    def traverse(self, by: int) -> None:
        history = self.call("Page.getNavigationHistory")
        self.call(
            "Page.navigateToHistoryEntry", entryId=history["entries"][history["currentIndex"] + by]["id"]
        )

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def print(self) -> bytes:
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def complaints(self) -> list[Any]:
        return self._reported("Runtime.exceptionThrown") + self._reported("Log.entryAdded")

    def requests(self) -> list[str]:
        return [event["request"]["url"] for event in self._reported("Network.requestWillBeSent")]

    def close(self) -> None:
        super().close()
        self.channel.close()
