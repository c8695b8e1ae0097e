"""The perf and native counters on a kernel that drives a PMU, which QEMU emulates in the arm64 guest."""

import pytest
from guest import IN_GUEST, loop
from running import stored

pytestmark = IN_GUEST

both_counters = pytest.mark.parametrize("counter", ["perf", "native"])

# The counters start a little before the exec, so a count holds these few instructions of perfward's at most.
OWN_SHARE = 300


def measure(guest, counter, *words, **options):
    """{metric: samples} of one run, in a store of its own."""
    guest.call("rm", "-rf", ".perfward")
    guest.perfward("run", "--counter", counter, *words, **options)
    return stored(guest)


def is_known(count, truth):
    return truth <= count <= truth + OWN_SHARE


@both_counters
def test_programs_of_known_length_are_counted(guest, counter):
    for length in (6, 2_000_004):
        counts = measure(guest, counter, "-r", 3, "--", loop(guest, "loop", length))["instructions:u"]
        assert len(counts) == 3 and all(is_known(count, length) for count in counts), counts


def test_the_unit_tests_of_counters_pass_on_arm64(guest):
    done = guest.call(guest.take_built("tests/test_counter"))
    assert "PASSED" in done.stderr
