"""Fixtures for the end-to-end tests: the built program, in a folder or a git repository of its own."""

import os
import signal
from contextlib import suppress

import pytest
from guest import Guest, Machine
from support import Place, Repo, working_folders


def pytest_configure():
    """A background job, nohup or a CI runner starts us with signals ignored or blocked, which the tests' own
    processes would inherit. One with a handler has its default action again after an exec."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for name in ("HUP", "INT", "QUIT", "TERM", "TSTP", "USR1", "USR2"):
        number = signal.Signals[f"SIG{name}"]
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def no_process_outlives_its_test(tmp_path):
    """What a failed test leaves running would hold the output of the whole suite open."""
    yield
    for pid, folder in working_folders().items():
        if pid != os.getpid() and folder.is_relative_to(tmp_path):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


@pytest.fixture
def place(tmp_path):
    """An empty folder outside any repository."""
    return Place(tmp_path / "place", tmp_path)


@pytest.fixture
def repo(tmp_path):
    """A repository on branch main, with one commit."""
    return Repo.create(tmp_path / "repo", tmp_path)


@pytest.fixture(scope="session")
def guest_machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("machine"))
    yield machine
    machine.stop()


@pytest.fixture
def guest(guest_machine, tmp_path):
    """An empty folder on an arm64 machine that has a PMU. The test needs the marks guest.IN_GUEST."""
    return Guest(guest_machine, tmp_path)


@pytest.fixture
def base_is_never_measured(repo):
    """For a test that counts what gate runs or stores in the checkout itself."""
    repo.env["PERFWARD_MEASURE_BASE"] = "never"
