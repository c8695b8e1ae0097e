"""Drives headless Firefox through WebDriver BiDi, which is JSON over a WebSocket on 127.0.0.1."""

import base64
import json
import shutil
import socket
import time
from pathlib import Path
from typing import Any

from browser import PATIENCE_S, Browser

PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.http.speculative-parallel-limit": 0,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.newtabpage.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}
KEYS = {"Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Control": "\ue009", "Escape": "\ue00c"}
KEYS |= {"PageUp": "\ue00e", "PageDown": "\ue00f", "End": "\ue010", "Home": "\ue011"}
KEYS |= {"ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
MASK = 1  # a client must mask what it sends, and Firefox takes zeros for no mask


class WebSocket:
    """As much of a client as one local peer needs: whole messages of text."""

    def __init__(self, port: int, path: str) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        self.stream = self.socket.makefile("rb")
        key = base64.b64encode(bytes(16)).decode()
        lines = [
            f"GET {path} HTTP/1.1",
            f"Host: 127.0.0.1:{port}",
            "Connection: Upgrade",
            "Upgrade: websocket",
        ]
        lines += [f"Sec-WebSocket-Key: {key}", "Sec-WebSocket-Version: 13", "", ""]
        self.socket.sendall("\r\n".join(lines).encode())
        status = self.stream.readline()
        assert b" 101 " in status, status
        while self.stream.readline().strip():
            pass

    def send(self, text: str) -> None:
        payload = text.encode()
        size = len(payload)
        length = bytes([0x80 | size]) if size < 126 else b"\xfe" + size.to_bytes(2, "big")
        masked = bytes(byte ^ MASK for byte in payload)
        self.socket.sendall(b"\x81" + length + bytes([MASK] * 4) + masked)

    def receive(self) -> str:
        head = self.stream.read(2)
        assert head[:1] == b"\x81", "firefox has ended"
        size = (
            head[1] if head[1] < 126 else int.from_bytes(self.stream.read(2 if head[1] == 126 else 8), "big")
        )
        return self.stream.read(size).decode()

    def close(self) -> None:
        self.stream.close()
        self.socket.close()


class Firefox(Browser):
    program = shutil.which("firefox-esr")

    def __init__(self, profile: Path, scheme: str = "light") -> None:
        assert self.program, "firefox-esr is not on PATH"
        preferences = PREFERENCES | {
            "layout.css.prefers-color-scheme.content-override": int(scheme == "light")
        }
        profile.mkdir(exist_ok=True)
        lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()]
        (profile / "user.js").write_text("".join(lines))
        flags = ["--headless", "--no-remote", "--profile", str(profile), "--remote-debugging-port", "0"]
        self.launch([self.program, *flags, "about:blank"], profile)
        self.serial = 0
        self.events: list[dict[str, Any]] = []
        self.tab = ""
        try:
            self.channel = WebSocket(self._await_port(profile / "WebDriverBiDiServer.json"), "/session")
            self.call("session.new", capabilities={})
            self.call("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"])
        except BaseException:
            super().close()
            raise

    def _await_port(self, announcement: Path) -> int:
        deadline = time.monotonic() + PATIENCE_S
        while not (announcement.exists() and announcement.read_text().rstrip().endswith("}")):
            assert self.process.poll() is None and time.monotonic() < deadline, "firefox did not start"
            time.sleep(0.05)
        return int(json.loads(announcement.read_text())["ws_port"])

    def _reported(self, method: str) -> list[Any]:
        found = [event["params"] for event in self.events if event["method"] == method]
        return [params for params in found if params.get("source", params).get("context") == self.tab]

    def _perform(self, **source: object) -> None:
        self.call("input.performActions", context=self.tab, actions=[source])

    def call(self, method: str, **params: object) -> Any:
        self.serial += 1
        self.channel.send(json.dumps({"id": self.serial, "method": method, "params": params}))
        while (reply := json.loads(self.channel.receive())).get("id") != self.serial:
            self.events.append(reply)
        assert "error" not in reply, reply
        return reply["result"]

    def load(self, address: str, width: int, height: int) -> None:
        old, self.tab = self.tab, self.call("browsingContext.create", type="tab")["context"]
        if old:
            self.call("browsingContext.close", context=old)
        self.call(
            "browsingContext.setViewport", context=self.tab, viewport={"width": width, "height": height}
        )
        self.events.clear()
        self.call("browsingContext.navigate", context=self.tab, url=address, wait="complete")

    def evaluate(self, expression: str) -> Any:
        as_json = f"Promise.resolve({expression}).then(value => JSON.stringify(value ?? null))"
        reply = self.call(
            "script.evaluate", expression=as_json, target={"context": self.tab}, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def send_key(self, key: str, control: bool) -> None:
        held = [KEYS.get(name, name) for name in (["Control", key] if control else [key])]
        actions = [{"type": "keyDown", "value": value} for value in held]
        actions += [{"type": "keyUp", "value": value} for value in reversed(held)]
        self._perform(type="key", id="keys", actions=actions)

    def send_pointer(self, action: str, x: int, y: int) -> None:
        kind = "touch" if action == "tap" else "mouse"
        actions = [{"type": "pointerMove", "x": x, "y": y}]
        if action != "hover":
            actions += [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self._perform(type="pointer", id=kind, parameters={"pointerType": kind}, actions=actions)

    def traverse(self, by: int) -> None:
        self.call("browsingContext.traverseHistory", context=self.tab, delta=by)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("browsingContext.captureScreenshot", context=self.tab)["data"])

    def print(self) -> bytes:
        return base64.b64decode(self.call("browsingContext.print", context=self.tab)["data"])

    def complaints(self) -> list[Any]:
        return self._reported("log.entryAdded")

    def requests(self) -> list[str]:
        return [event["request"]["url"] for event in self._reported("network.beforeRequestSent")]

    def close(self) -> None:
        super().close()
        self.channel.close()
