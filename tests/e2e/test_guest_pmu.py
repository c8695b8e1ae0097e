"""The perf and native counters on a kernel that drives a PMU, which QEMU emulates in the arm64 guest."""

import pytest
from checking import said
from guest import IN_GUEST, LOOP_IN_C, loop

pytestmark = IN_GUEST

both_counters = pytest.mark.parametrize("counter", ["perf", "native"])

# The counters start a little before the exec, so a count holds these few instructions of perfward's at most.
OWN_SHARE = 300

# Under Valgrind a program has no vDSO and is told of another CPU, so its start can differ by this much.
START_UP = 6_000

LENGTH = 2_000_004

# One event under ten names, which is more than the PMU has counters.
CROWD = [f"r{'0' * zeros}8:u" for zeros in range(10)]

# family N: runs N turns of the loop, as do a thread, a child, and a program that another child starts.
FAMILY = (
    LOOP_IN_C
    + r"""
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
static void *in_thread(void *turns) { spin((long)turns); return NULL; }
int main(int argc, char **argv)
{
    long turns = atol(argv[1]);
    pthread_t thread;
    spin(turns);
    if (argc > 2)
        return 0;
    pthread_create(&thread, NULL, in_thread, (void *)turns);
    pthread_join(thread, NULL);
    if (fork() == 0)
        _exit((spin(turns), 0));
    if (fork() == 0)
        execl(argv[0], argv[0], argv[1], "alone", NULL);
    while (wait(NULL) > 0)
        continue;
}
"""
)

# Has two regions of a million instructions each, with five million before, between and after them.
REGIONS = (
    "#include <perfward/region.h>"
    + LOOP_IN_C
    + r"""
int main(void)
{
    struct perfward_region region;
    perfward_region_open(&region);
    for (int i = 0; i < 2; i++) {
        spin(2500000);
        PERFWARD_REGION_MEASURE(&region) { spin(500000); }
    }
    spin(2500000);
}
"""
)


# Has a case of two million instructions in two stretches, and one of three million between them.
CASES = REGIONS.replace(
    "PERFWARD_REGION_MEASURE(&region) { spin(500000); }",
    """PERFWARD_REGION_CASE(&region, "a") { spin(500000); }
    if (i == 0) PERFWARD_REGION_CASE(&region, "b") { spin(1500000); }""",
)


class Run:
    """One `perfward run`, in a store of its own: what it said, and the values and states by metric."""

    def __init__(self, guest, counter, *words):
        store = ("--db", "run.db")
        done = guest.shell('rm -f run.db; exec "$@"', "perfward", "run", *store, "--counter", counter, *words)
        self.said = done.stderr
        self.values, self.states = {}, {}
        for row in guest.samples(*store):
            metric = row["metric"].removeprefix("runtime/")
            self.counter, self.states[metric] = row["counter"], row["state"]
            self.values.setdefault(metric, []).append(row["value"])

    def knows(self, metric, truth):
        return all(truth <= count <= truth + OWN_SHARE for count in self.values[metric])


@both_counters
def test_programs_of_known_length_are_counted(guest, counter):
    for length in (6, LENGTH):
        run = Run(guest, counter, "-r", 2, "--", loop(guest, "loop", length))
        assert len(run.values["instructions:u"]) == 2 and run.knows("instructions:u", length), run.values


def count_with_each(guest, *words):
    """The instructions by the exact counter, by perf and by native."""
    runs = (Run(guest, counter, "-e", "instructions:u", *words) for counter in ("exact", "perf", "native"))
    return [values[0] for run in runs for name, values in run.values.items() if "instructions" in name]


def test_the_exact_counter_agrees_with_the_pmu_on_a_loop_and_on_regions(guest):
    exact, perf, native = count_with_each(guest, "--", loop(guest, "loop", LENGTH))
    assert exact == LENGTH and [perf, native] == pytest.approx([exact, exact], abs=OWN_SHARE)

    guest.become_user(2)
    exact, perf, native = count_with_each(guest, "--region", "--", guest.compile("regions", REGIONS))
    assert 2_000_000 <= exact <= 2_000_000 + 2 * OWN_SHARE
    assert [perf, native] == pytest.approx([exact, exact], abs=OWN_SHARE)


def test_all_counters_agree_on_threads_and_children(guest):
    family = guest.compile("family", FAMILY, "-static")
    short, long = (count_with_each(guest, "--", family, turns) for turns in (100_000, 200_000))
    assert [b - a for a, b in zip(short, long, strict=True)] == pytest.approx([800_000] * 3, abs=OWN_SHARE)
    exact, perf, native = short
    assert native == pytest.approx(perf, abs=OWN_SHARE) and exact == pytest.approx(perf, abs=2 * START_UP)


def test_all_counters_agree_on_a_pipeline_of_real_programs(guest):
    exact, perf, native = count_with_each(guest, "--", "sh", "-c", "seq 5000 | sort -r >/dev/null")
    assert exact > 5_000_000 and [perf, native] == pytest.approx([exact, exact], abs=3 * START_UP)


@both_counters
@pytest.mark.parametrize("paranoid", [-1, 0, 1, 2])
def test_a_user_counts_all_that_the_level_allows(guest, counter, paranoid):
    program = loop(guest, "loop", LENGTH)
    guest.become_user(paranoid)
    run = Run(guest, counter, "-e", "instructions:u,instructions,instructions:k", "--", program)
    assert run.knows("instructions:u", LENGTH)
    if paranoid < 2:
        assert run.said == "" and run.values["instructions:k"][0] > 10_000
        parts = run.values["instructions:u"][0] + run.values["instructions:k"][0]
        assert run.values["instructions"][0] == pytest.approx(parts, rel=0.01)
    else:
        assert run.knows("instructions", LENGTH) and "instructions:k is unmeasured" in run.said
        assert "set kernel.perf_event_paranoid to 1 or less" in run.said


def test_a_refused_event_loses_no_other_on_a_target(guest):
    program = loop(guest, "loop", LENGTH)
    guest.become_user(2)
    run = Run(guest, "perf", "--target", "local", "-e", "instructions:k,instructions:u", "--", program)
    assert run.values["instructions:u"][0] == pytest.approx(LENGTH, rel=0.01)
    assert "instructions:k is unmeasured" in run.said and "--as-root" in run.said


def test_a_user_who_may_count_nothing_gets_the_exact_counter_or_the_remedy(guest):
    program = loop(guest, "loop", LENGTH)
    guest.become_user(3)
    run = Run(guest, "auto", "--", program)
    assert run.values == {"instructions:exact": [LENGTH]}
    for counter in ("perf", "native"):
        run = Run(guest, counter, "-e", "instructions:u,cycles:u", "--", program)
        assert "instructions:u is unmeasured" in run.said and "instructions:u" not in run.values
        assert "set kernel.perf_event_paranoid to 2 or less" in run.said


@pytest.mark.parametrize("is_root", [True, False])
def test_ghcs_events_are_counted_beside_the_default_ones(guest, is_root):
    program = loop(guest, "loop", LENGTH)
    if not is_root:
        guest.become_user(2)
    run = Run(guest, "auto", "-E", "--", program)
    assert (run.counter, run.said) == ("perf", "") and run.knows("instructions:u", LENGTH)
    assert run.values["instructions"][0] >= LENGTH and run.knows("instructions", LENGTH) != is_root


@both_counters
def test_multiplexed_counts_are_scaled_and_check_says_so(guest, counter):
    run = Run(guest, counter, "-e", ",".join(CROWD), "--", loop(guest, "loop", 200_000_004))
    for event in CROWD:
        assert run.values[event] == [pytest.approx(200_000_004, rel=0.02)] and run.states[event] == "scaled"
    assert said(guest.check("--db", "run.db"), "multiplexed")


@both_counters
def test_only_regions_are_counted(guest, counter):
    program = guest.compile("regions", REGIONS)
    guest.become_user(2)
    (count,) = Run(guest, counter, "--region", "--", program).values["instructions:u@region"]
    assert 2_000_000 <= count <= 2_000_000 + 2 * OWN_SHARE


@pytest.mark.parametrize("counter", ["perf", "native", "exact"])
def test_each_case_is_counted(guest, counter):
    program = guest.compile("cases", CASES)
    guest.become_user(2)
    (values,) = (v for name, v in Run(guest, counter, "--cases", program).values.items() if "instr" in name)
    for count, truth in zip(sorted(values), (2_000_000, 3_000_000), strict=True):
        assert truth <= count <= truth + 2 * OWN_SHARE


@both_counters
def test_a_multiplexed_case_does_not_pass_for_counted(guest, counter):
    program = guest.compile("cases", CASES.replace("spin(1500000)", "spin(50000000)"))
    guest.perfward("run", "--cases", "--counter", counter, "-e", ",".join(CROWD), program)
    rows = [row for row in guest.samples() if row["metric"].removeprefix("runtime/") in CROWD]
    assert "scaled" in {row["state"] for row in rows}
    for row in rows:
        truth = 2_000_000 if row["test"].endswith("a") else 100_000_000
        assert row["state"] == "scaled" or truth <= row["value"] <= truth + 2 * OWN_SHARE


@both_counters
def test_a_group_that_is_too_large_is_called_so(guest, counter):
    run = Run(guest, counter, "-e", f"{{{','.join(CROWD)}}}", "--", loop(guest, "loop", LENGTH))
    assert "its group needs more counters at once than the CPU has free" in run.said
    assert "no counter for it" not in run.said and CROWD[-1] not in run.values


@both_counters
def test_a_group_with_an_event_that_the_machine_lacks_names_that_event(guest, counter):
    program = loop(guest, "loop", LENGTH)
    run = Run(guest, counter, "-e", "{cache-misses,instructions}:u", "--", program)
    assert run.knows("instructions:u", LENGTH)
    assert "cache-misses:u is unmeasured: this machine has no counter for it" in run.said

    run = Run(guest, counter, "-e", "{instructions,cache-misses}:u", "--", program)
    assert "cache-misses:u is unmeasured: this machine has no counter for it" in run.said
    if counter == "native":
        assert run.knows("instructions:u", LENGTH)
    else:
        assert "instructions:u is unmeasured: perf counts nothing of a group if the machine lacks" in run.said


@pytest.mark.parametrize("words", [["perf"], ["native"], ["perf", "--target", "local"]], ids=" ".join)
def test_a_raw_event_that_the_pmu_lacks_is_not_zero(guest, words):
    run = Run(guest, *words, "-e", "r17:u,r24:u", "--", loop(guest, "loop", 6))
    assert "r17:u is unmeasured: the CPU's PMU does not have this event" in run.said
    assert run.values["r24:u"] == [0]  # QEMU has this stall event, and never stalls


def test_the_unit_tests_of_counters_pass_on_arm64(guest):
    assert "PASSED" in guest.call(guest.take_built("tests/test_counter")).stderr
