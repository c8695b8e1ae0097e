# SPDX-License-Identifier: MIT
"""Marks the part of a Python program that is to be counted. Copy this one file.

    from perfward_region import Region

    region = Region()
    warm_up()
    with region:
        work()
    region.close()

It speaks perf's control protocol, so it serves `perfward run --region` and `perf stat -D -1 --control` alike.
Without a channel in the environment every call does nothing. If the channel cannot be opened, or the other
side goes away, there is one warning on stderr and the program goes on.

`with region.case("name"):` is a region with a name, which gets a series of its own under
`perfward run --cases`. Anywhere else it is a region like the others.

The switch is for the whole command, all threads and processes, so use it from one thread at a time.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import select
import stat
import sys

TIMEOUT_MS = 3000  # after this long without an answer, the other side counts as gone

_LINE_BYTES = 4100  # a little more than perfward takes, so that it sees when a name has been cut
_OUTCOMES = ("passed", "failed", "skipped")

_warned = False


def _failure(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def _open_end(text: str, by_number: bool, mode: int) -> int:
    """One end of the channel, from a descriptor's number or a FIFO's path."""
    if by_number and fcntl.fcntl(int(text), fcntl.F_GETFL) & os.O_ACCMODE not in (mode, os.O_RDWR):
        raise _failure(errno.EBADF)
    fd = os.dup(int(text)) if by_number else os.open(text, mode | os.O_NONBLOCK)

    # An inherited number may since have come to mean one of the program's own files.
    if stat.S_IFMT(os.fstat(fd).st_mode) not in (stat.S_IFIFO, stat.S_IFSOCK):
        os.close(fd)
        raise _failure(errno.EBADF)
    return fd


def _poll(fd: int, events: int, timeout_ms: int) -> int:
    poller = select.poll()
    poller.register(fd, events)
    ready = poller.poll(timeout_ms)
    return ready[0][1] if ready else 0


class Case:
    """What Region.case() gives. It counts a `with` block, however that is left."""

    def __init__(self, region: Region, name: str) -> None:
        self._region = region
        self._name = name
        self._line = b""  # that chooses it; empty while it is a region like the others
        self._outer: Case | None = None
        self._was_active = False
        self._iterations = 0
        self._outcome = ""

    def __enter__(self) -> Region:
        region = self._region
        if not self._name or not (region._awaits_cases or region._knows_cases):
            return region.__enter__()
        self._was_active = region.stop()
        region._open_for_cases()

        text = self._name.replace("\\", "\\\\").replace("\n", "\\n")
        try:
            name = text.encode(errors="surrogateescape")
        except UnicodeError:
            name = text.encode(errors="surrogatepass")
        self._line = (b"case " + name)[:_LINE_BYTES] + b"\n"
        self._outer, region._case = region._case, self
        if not self._outer:
            region._say(b"claim\n")
        region._say(self._line)
        region.start()
        return region

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        region = self._region
        if not self._line:
            region.__exit__()
            return
        region.stop()
        outcome = self._outcome or ("failed" if kind and issubclass(kind, Exception) else "")
        if self._iterations:
            region._say(b"iterations %d\n" % self._iterations)
        if outcome:
            region._say(f"{outcome}\n".encode())
        self._line, self._iterations, self._outcome = b"", 0, ""
        region._case = self._outer
        region._say(self._outer._line if self._outer else b"case\n")
        if self._was_active:
            region.start()


class Region:
    """The channel that PERF_CTL_FD and PERF_ACK_FD, else PERF_CTL_FIFO and PERF_ACK_FIFO, name."""

    def __init__(self) -> None:
        self._control = self._ack = -1
        self._reads_too = False
        self._active = False
        self._scopes: list[bool] = []
        self._awaits_cases = False  # there is a channel for cases, which the first of them opens
        self._knows_cases = False  # that is the one in use
        self._only_cases = False  # nobody has asked for the regions without a name
        self._case: Case | None = None
        self.open()

    @property
    def enabled(self) -> bool:
        """Whether there is a working channel."""
        return self._control >= 0

    @property
    def active(self) -> bool:
        """Whether counting is switched on."""
        return self._active

    def open(self) -> bool:
        """Opens the channel, as making a Region does, and says if there is one."""
        if self.enabled:
            return True
        self._awaits_cases, self._only_cases = bool(os.environ.get("PERFWARD_CASE_CTL")), False

        # A program in between may have closed the descriptors, as subprocess does.
        forms = [(f"PERF_CTL_{form}", f"PERF_ACK_{form}") for form in ("FD", "FIFO")]
        return self._connect([form for form in forms if os.environ.get(form[0])])

    def start(self) -> bool:
        """Switches counting on, and returns when it is on. Says if this call did it."""
        if self._control < 0 or self._active or (self._only_cases and not self._case):
            return False
        self._active = True
        return self._tell(b"enable\n")

    def stop(self) -> bool:
        """Switches counting off. Says if this call did it."""
        if not self._active:
            return False
        self._active = False
        return self._tell(b"disable\n")

    def resume(self) -> bool:
        """Goes on after a stop. The stretches add up."""
        return self.start()

    def measure(self) -> Region:
        """`with region.measure():` is `with region:`. It counts the block, however that is left."""
        return self

    def case(self, name: str) -> Case:
        """`with region.case(name):` counts the block as the case of that name. Blocks of one name add up, and
        a case inside another takes its work away from that one. If an Exception leaves the block, the case
        has failed, unless it has said how it fared."""
        return Case(self, name)

    def iterations(self, count: int) -> None:
        """Inside a case: says that its work has been done so many times more. The sum divides its counts."""
        if self._case:
            self._case._iterations += count

    def outcome(self, how: str) -> None:
        """Inside a case: says that it has "passed" or "failed", or was "skipped" and gets no series."""
        if how not in _OUTCOMES:
            raise ValueError(f"the outcome must be one of {_OUTCOMES}, not {how!r}")
        if self._case:
            self._case._outcome = how

    def close(self) -> None:
        """Stops, and closes its own copies of the channel."""
        self.stop()
        self._awaits_cases = False
        self._release()

    def __enter__(self) -> Region:
        self._scopes.append(self.start())
        return self

    def __exit__(self, *exception: object) -> None:
        if self._scopes.pop():
            self.stop()

    def _connect(self, forms: list[tuple[str, str]]) -> bool:
        """Opens the first channel that works. Each is given by the names of its two variables."""
        if not forms:
            return False
        for control, ack in forms:
            name, by_number = control, control.endswith("_FD")
            try:
                self._control = _open_end(os.environ.get(name, ""), by_number, os.O_WRONLY)
                self._check_listener()
                name = ack
                if os.environ.get(name):
                    self._ack = _open_end(os.environ[name], by_number, os.O_RDONLY)
                break
            except (OSError, ValueError, OverflowError) as error:
                if control == forms[-1][0]:
                    return self._give_up(name, error)
                self._release()

        # With the pipe open for reading as well, a write can neither block nor raise SIGPIPE.
        self._reads_too = False
        with contextlib.suppress(OSError):
            both_ways = os.open(f"/proc/self/fd/{self._control}", os.O_RDWR | os.O_NONBLOCK)
            os.close(self._control)
            self._control, self._reads_too = both_ways, True
        return True

    def _open_for_cases(self) -> None:
        if self._awaits_cases:
            self._awaits_cases, self._only_cases = False, not self.enabled
            self._release()
            self._knows_cases = self._connect([("PERFWARD_CASE_CTL", "PERFWARD_CASE_ACK")])

    def _say(self, line: bytes) -> None:
        if self._knows_cases:
            self._tell(line)

    def _check_listener(self) -> None:
        if _poll(self._control, select.POLLOUT, 0) != select.POLLOUT:
            raise _failure(errno.EPIPE)

    def _tell(self, command: bytes) -> bool:
        try:
            if not self._reads_too:
                self._check_listener()
            os.write(self._control, command)
            while self._ack >= 0:
                if not _poll(self._ack, select.POLLIN, TIMEOUT_MS):
                    return self._give_up("the other side does not answer", _failure(errno.ETIMEDOUT))
                answer = os.read(self._ack, 5)  # and no more, which could be the answer to another process
                if not answer:
                    raise _failure(errno.EPIPE)
                # A lone NUL is what a client that reads lines left behind.
                if b"\n" in answer:
                    break
        except OSError as error:
            return self._give_up("the other side is gone", error)
        return True

    def _release(self) -> None:
        for fd in (self._control, self._ack):
            with contextlib.suppress(OSError):
                os.close(fd)
        self._control = self._ack = -1
        self._active = self._knows_cases = False

    def _give_up(self, what: str, error: Exception) -> bool:
        global _warned
        if not _warned:
            reason = getattr(error, "strerror", None) or os.strerror(errno.EBADF)
            print(f"perfward: warning: regions are not marked: {what}: {reason}", file=sys.stderr)
        _warned = True
        self._release()
        return False
