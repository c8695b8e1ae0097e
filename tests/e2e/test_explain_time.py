"""explain for time: programs that spend a stated time in user code, in the kernel or waiting, whatever the
machine's speed. Each change is many times the time that was there before, so that load cannot turn it."""

import os

import pytest
from explaining import explain, first
from pairing import CPU, WALL, WIDE, install_spin, report_of
from support import needs, perf_counts

pytestmark = needs("cc")
needs_perf = pytest.mark.skipif(not perf_counts("cpu-clock:u"), reason="perf cannot count here")

# spend USER KERNEL WAITING, each in milliseconds.
SPEND = """#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static char buffer[1 << 20];
static long now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
__attribute__((noinline)) void planted(long until_ms)
{
	while (now_ms() < until_ms) for (volatile int i = 0; i < 200000; i++) continue;
}
int main(int argc, char **argv)
{
	planted(now_ms() + atoi(argv[1]));
	for (long until_ms = now_ms() + atoi(argv[2]), zero = open("/dev/zero", 0); now_ms() < until_ms;)
		if (read(zero, buffer, sizeof buffer) < 0)
			return 1;
	usleep(atoi(argv[3]) * 1000);
	fputs("NOISE", stderr);
	return 0;
}
"""


def between(place, before, after, *words, **options):
    place.compile("spend", SPEND, "-g")
    lines = ["--before", before, "--after", after]
    report = explain(place, *lines, "--metric", "wall-time:paired", "--budget", "3", *words, **options)
    for clock in report["time"]["wall"], report["time"]["cpu"]:
        assert sum(part["change"] for part in clock["parts"].values()) == pytest.approx(
            clock["change"], abs=4
        )
    return report


def largest(report, clock="wall"):
    parts = report["time"][clock]["parts"]
    return max(parts, key=lambda name: parts[name]["change"])


@needs_perf
def test_more_time_in_user_code_is_given_to_its_function_and_line(place):
    report = between(place, "./spend 5 0 0", "./spend 80 0 0", "--flame", "f.svg")
    assert (largest(report), largest(report, "cpu"), first(report)) == ("user", "user", "planted")
    assert report["functions"][0]["lines"][0]["line"] == 15
    assert report["functions"][0]["change"] == pytest.approx(75e6, rel=0.5)
    assert "planted" in (place.path / "f.svg").read_text()


@needs_perf
def test_the_kernels_time_is_given_to_the_function_that_called_it_or_else_said_to_be_missing(place):
    report = between(place, "./spend 5 0 0", "./spend 5 80 0")
    assert largest(report) == "kernel" and "is spent in the kernel" in report["time"]["cpu"]["summary"]
    assert "left out of the functions" in report["remark"] if report["remark"] else "read" in first(report)


def test_waiting_blames_no_function(place):
    report = between(place, "./spend 5 0 0", "./spend 5 0 200")
    assert largest(report) == "waiting" and "is spent waiting" in report["time"]["wall"]["summary"]
    assert all(abs(row["change"]) < 20e6 for row in report["functions"])


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one core")
def test_threads_that_share_a_core_lose_time_to_cores(place):
    install_spin(place)
    report = between(place, "spin 60 2", "spin 60 2 bound")
    before, after = report["time"]["parallelism"]
    assert largest(report) == "cores" and before > after


@pytest.mark.parametrize("perf", [None, "#!/bin/sh\necho 'No <permission>.' >&2; exit 255\n"])
def test_without_perf_the_parts_come_with_a_remark(place, perf):
    if perf:
        place.write("bin/perf", perf).chmod(0o755)
    report = between(place, "./spend 5 0 0", "./spend 5 80 0", env={"PATH": str(place.path / "bin")})
    assert largest(report) == "kernel" and first(report) == "(others)"
    assert ("does not work here: No <permission>" if perf else "perf is not installed") in report["remark"]


@pytest.mark.parametrize(("form", "row"), [("text", "  waiting\n"), ("markdown", "| waiting |\n")])
def test_the_parts_are_told_in_a_sentence_and_a_table(place, form, row):
    words = ["--before", "sleep 0", "--after", "sleep 0.1", "--metric", "wall-time:paired", "--budget", "2"]
    said = place.perfward("explain", *words, "--format", form).stdout
    assert "pairs the wall time rose by" in said and "is spent waiting" in said and row in said


def test_a_command_that_fails_and_a_profiler_that_cannot_time_are_refused(place):
    def refusal(after, *words):
        words = ["explain", "--before", "true", "--after", after, "--metric", "cpu-time:paired", *words]
        return place.perfward(*words, status=125).stderr

    said = refusal("echo why >&2; exit 3")
    assert "why\n" in said and "the command after failed with status 3" in said and "|| true" in said
    assert "only perf can tell" in refusal("true", "--profiler", "valgrind")
    assert not list(place.scratch.iterdir())


def commit_slowdown(repo):
    """The instructions are not counted, so nothing but time can fail or explain."""
    settings = "[test t]\nsetup = cc -g -O1 spend.c -o spend\nrun = ./spend 5 0 0\n"
    repo.commit(files={"perfward.ini": settings, "spend.c": SPEND, ".gitignore": "spend\n"})
    repo.commit(files={"spend.c": SPEND.replace("now_ms() < until_ms) for", "now_ms() < until_ms + 60) for")})


@needs_perf
def test_gate_gives_a_paired_failure_its_causes_and_explain_then_looks_at_time_too(repo):
    commit_slowdown(repo)
    words = ["--paired", "--explain", "--counter", "native", "-e", "task-clock", *WIDE]
    report = report_of(repo, "gate", *words, status=1)
    for metric, clock in (CPU, "CPU"), (WALL, "wall"):
        causes = report.of(metric)["causes"]
        cause = causes["functions"][0]
        assert (cause["function"], cause["file"], cause["line"], cause["touched"]) == (
            "planted",
            "spend.c",
            15,
            True,
        )
        assert causes["unit"] == "ns" and causes["sampled"] and f"the {clock} time rose" in causes["remark"]

    assert "-time:paired" in report["explain_command"]
    again = explain(repo, "--budget", "2", "t")
    assert (largest(again, "cpu"), first(again)) == ("user", "planted")
