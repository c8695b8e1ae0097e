"""Drives a headless browser as a person would, for the page's benchmark and its tests. chromium.py and
firefox.py each speak their browser's own protocol. Neither can look up a name, so they open only files and
127.0.0.1."""

import os
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PATIENCE_S = 180


class Browser(ABC):
    """One tab at a time."""

    program: str | None  # None if it is not installed
    process: subprocess.Popen[bytes]

    def launch(self, argv: Sequence[str], profile: Path, pass_fds: Sequence[int] = ()) -> None:
        self.process = subprocess.Popen(
            argv,
            pass_fds=pass_fds,
            env={"PATH": os.environ["PATH"], "HOME": str(profile)},
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    @abstractmethod
    def load(self, address: str, width: int, height: int) -> None:
        """Starts a new tab, which has neither the mouse, the focus nor the late events of the page before."""

    @abstractmethod
    def evaluate(self, expression: str) -> Any:
        """The value must be one that JSON can hold, or a promise of one."""

    @abstractmethod
    def send_key(self, key: str, control: bool) -> None:
        """key is a character or a name such as "Enter"."""

    @abstractmethod
    def send_pointer(self, action: str, x: int, y: int) -> None:
        """action is "hover", "click" or "tap"."""

    @abstractmethod
    def traverse(self, by: int) -> None:
        """Presses Back or Forward."""

    @abstractmethod
    def screenshot(self) -> bytes:
        """A PNG file of the window."""

    @abstractmethod
    def print(self) -> bytes:
        """A PDF file of the page."""

    @abstractmethod
    def complaints(self) -> list[Any]:
        """The exceptions and the messages on the console, since the last open()."""

    @abstractmethod
    def requests(self) -> list[str]:
        """The addresses that the tab has asked for, since the last open()."""

    def settle(self) -> float:
        """Waits until a frame has been drawn. Returns the seconds since the page was asked for."""
        frames = "requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now())))"
        return float(self.evaluate(f"new Promise(done => {frames})")) / 1000

    def wait_until(self, condition: str) -> None:
        poll = f"const poll = () => ({condition}) ? done(true) : setTimeout(poll, 10); poll()"
        self.evaluate(f"new Promise(done => {{ {poll} }})")

    def open(self, page: Path | str, width: int = 1100, height: int = 900) -> float:
        self.load(page if isinstance(page, str) else page.as_uri(), width, height)
        return self.settle()

    def press(self, *keys: str, control: bool = False) -> None:
        for key in keys:
            self.send_key(key, control)
        self.settle()

    def _aim(self, selector: str, index: int) -> tuple[int, int]:
        node = f"document.querySelectorAll({selector!r})[{index}]"
        self.evaluate(f"{node}.scrollIntoView({{ block: 'nearest' }})")
        self.settle()
        box = self.evaluate(f"{node}.getBoundingClientRect().toJSON()")
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

    def point(self, action: str, selector: str, index: int = 0, aside: int = 0) -> None:
        """Scrolls to an element, and aims at its middle, or so many pixels to the right of that."""
        x, y = self._aim(selector, index)
        self.send_pointer(action, x + aside, y)
        self.settle()

    def click_away(self, selector: str) -> None:
        """Clicks a link that opens another tab, after which this one draws no more frames."""
        self.send_pointer("click", *self._aim(selector, 0))

    def click(self, selector: str, index: int = 0) -> None:
        self.point("click", selector, index)

    def go(self, by: int) -> None:
        """Goes back or forward within the page."""
        self.evaluate(
            "void (window.moved = new Promise(done => addEventListener('popstate', () => done(true))))"
        )
        self.traverse(by)
        self.evaluate("window.moved")
        self.settle()

    def texts(self, selector: str) -> Any:
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(node => node.textContent)")

    def close(self) -> None:
        """The profile is thrown away, so there is no need to wait for an orderly end."""
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
