"""--steady on arm64, where a system call's result takes the place of its first argument."""

import pytest
from exact import counts
from guest import IN_GUEST
from waiting import STEADY, UNSTEADY, source_of

pytestmark = IN_GUEST

RUN = ("run", "--steady", "-n", "t")


def build(guest, body):
    """Emulation is so slow that the loader's work alone could make the steady clock seem to have stalled."""
    return guest.compile("program", source_of(body), "-w", "-pthread", "-static")


@pytest.mark.parametrize(
    "name", ["timeouts", "timeouts beside a sleeping thread", "a contended lock", "a socket between threads"]
)
def test_a_program_that_waits_behaves_as_ever_and_counts_the_same(guest, name):
    program = build(guest, STEADY[name])
    assert guest.perfward(*RUN, "-r", "2", "--", program).stdout == guest.call(program).stdout * 2
    first, second = counts(guest)
    assert first == second


def test_a_signal_ends_or_restarts_a_wait(guest):
    program = build(guest, UNSTEADY["a signal ends or restarts a wait for a lock"])
    assert guest.perfward(*RUN, "--", program).stdout == guest.call(program).stdout


def test_the_virtual_counter_and_random_bytes_are_held_still(guest):
    body = 'long n; __asm__ volatile("mrs %0, cntvct_el0" : "=r"(n)); SHOW(n); getrandom(&n, 8, 0); SHOW(n);'
    lines = guest.perfward(*RUN, "-r", "2", "--", build(guest, body)).stdout.splitlines()
    assert len(lines) == 4 and lines[:2] == lines[2:]
