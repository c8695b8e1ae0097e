"""Named regions: the protocol for cases, and what each counter makes of it."""

import os
import re
import shlex
import shutil
import subprocess
from collections import defaultdict

import pytest
from costly import FLAGS, source_of
from pairing import CPU, WIDE, install_spin, report_of
from running import COUNTERS
from support import needs, needs_exact, needs_perf

EXACT = ("--counter", "exact")
COSTS = (*EXACT, "--costs")
NATIVE = ("--counter", "native", "-e", "page-faults")
INSTRUCTIONS = "instructions:exact"

# Each argument is a line to say, unless it starts with one of the signs below.
SPEAKER = r"""
#include <semaphore.h>
#include <stdio.h>
static sem_t begun, done;
static long job;
static int control, ack;
static void *blocks[100];
static int n_blocks, n_unread;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile long shared;

static void say(const char *line)
{
    static char text[20000], answer[5];
    size_t size = stpcpy(stpcpy(text, line), "\n") - text;
    for (char *nul = text; (nul = memchr(nul, '\1', text + size - nul));) *nul = 0;
    CHECK(write(control, text, size) == size && read(ack, answer, 5) == 5);
    for (; n_unread; n_unread--) read(ack, answer, 5);
    if (*answer == 'n') write(1, "nak ", 4);
}
static void spin(long n) { for (volatile long i = 0; i < n; i++); }
static void *contend(void *n)
{
    for (long i = 0; i < (long)n; i++)
        pthread_mutex_lock(&lock), spin(++shared % 64), pthread_mutex_unlock(&lock);
    return NULL;
}
static void *work(void *unused) { for (;;) sem_wait(&begun), contend((void *)job), sem_post(&done); }
static void *idle(void *unused) { for (;;) sched_yield(), spin(100); }
int main(int argc, char **argv)
{
    pthread_t thread;
    control = open(getenv("PERFWARD_CASE_CTL"), O_WRONLY), ack = open(getenv("PERFWARD_CASE_ACK"), O_RDONLY);
    for (char **step = argv + 1; *step; step++) {
        long n = atol(*step + 1);
        switch (**step) {
        case '~': spin(n); break;
        case '+': blocks[n_blocks++] = malloc(n); break;
        case '-': free(blocks[n]); break;
        case '#': while (n--) *(char *)mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0) = 1; break;
        case '^': while (n--) getppid(); break;
        case '$': system(*step + 1); break;
        case '<': dprintf(control, "%s\n", *step + 1), n_unread++; break;
        case '>': write(1, *step + 1, strlen(*step + 1)); break;
        case '!': n ? raise(n) : _exit(0); break;
        case '?': if (mkdir(*step + 1, 0700)) return 0; break;
        case '&': pthread_create(&thread, NULL, idle, NULL); break;
        case '%': pthread_create(&thread, NULL, work, NULL); break;
        case '=': shared = 0, job = n, sem_post(&begun), contend((void *)n), sem_wait(&done); break;
        default: say(*step);
        }
    }
}
"""


@pytest.fixture(scope="module")
def speaker(tmp_path_factory):
    program = tmp_path_factory.mktemp("speaker") / "speaker"
    command = ["cc", *FLAGS, "-Wl,-z,now", "-x", "c", "-", "-o", program]
    subprocess.run(command, input=source_of(SPEAKER), text=True, check=True)
    return program


def case(name, *steps):
    return [f"case {name}", "enable", *steps, "disable"]


class Cases:
    """One `run --cases` into an empty store. The test's own run has the name ""."""

    def __init__(self, place, *words, **options):
        shutil.rmtree(place.path / ".perfward", ignore_errors=True)
        self.done = place.perfward("run", "--cases", "-n", "t", *words, **options)
        self.rows = defaultdict(lambda: defaultdict(list))
        for row in place.samples():
            name = row["test"].removeprefix("t").removeprefix(" :: ")
            absent = [row | reading for reading in row["not_measured"] or []]
            for reading in [row, *absent] if row["metric"] else absent:
                self.rows[name][reading["metric"].removeprefix("runtime/")].append(reading)

    def of(self, metric):
        """{case: its first value, or why it has none}."""
        firsts = {name: rows[metric][0] for name, rows in self.rows.items() if metric in rows}
        return {name: row["why"] if row["value"] is None else row["value"] for name, row in firsts.items()}

    def samples(self, name, metric=INSTRUCTIONS):
        return [row["value"] for row in self.rows[name][metric]]

    def first(self, name):
        return next(iter(self.rows[name].values()))[0]

    def tag(self, name, tag):
        found = re.search(rf"#{tag}=([^|]*)", self.first(name)["conditions"])
        return found and found[1]


@pytest.fixture
def run(place, speaker):
    return lambda flags, *steps, **options: Cases(place, *flags, "--", speaker, *steps, **options)


def unmeasured(values):
    return {name for name, value in values.items() if isinstance(value, str)}


# Counting


@pytest.mark.parametrize("counter", COUNTERS)
def test_each_case_gets_its_own_stretches(run, counter):
    events = ("-e", "page-faults") if counter != "exact" else ("-e", "syscalls:exact")
    steps = ["#900", *case("a", "#100"), "#900", *case("b", "#300"), "case asked", *case("a", "#100"), "#900"]
    cases = run(("--counter", counter, *events), *steps, *case("idle"))
    assert cases.of(events[1]) == pytest.approx({"a": 200, "b": 300, "idle": 0}, abs=4)
    assert cases.done.stderr == ""


@needs_exact
def test_a_count_is_the_same_in_any_company_and_however_it_is_ended(run):
    alone = run(EXACT, *case("a", "~1000")).of(INSTRUCTIONS)["a"]
    others = ["enable", "disable", *case("b", "~5000"), "case", "enable", "~9000", "disable"]
    cut = ["case cut", "enable", ">disable", "~100000", "case"]
    cases = run((*EXACT, "-r", "3"), *others, *case("a", "~1000"), *cut)
    assert cases.samples("a") == pytest.approx([alone] * 3, abs=20)  # the arguments' addresses differ
    assert len(set(cases.samples("cut"))) == 1 and cases.samples("cut")[0] > 400_000


@needs_exact
def test_a_command_without_cases_is_counted_whole(run):
    assert run(COSTS, "enable", "disable", "~100000", "+5000").of("peak-heap:exact") == {"": 5000}


@needs_exact
def test_regions_without_a_name_keep_their_own_series(run):
    unnamed = ["case", "enable", "+100", "^1", "disable"]
    cases = run((*COSTS, "--region"), *unnamed[1:], *case("a", "+7000", "^5"), *unnamed)
    assert (cases.of("peak-heap:exact@region"), cases.of("peak-heap:exact")) == ({"": 200}, {"a": 7000})
    assert "getppid 2" in cases.tag("", "syscalls") and cases.tag("a", "syscalls") == "getppid 5"
    only_named = run((*EXACT, "--region"), *case("a"))
    assert (set(only_named.rows), only_named.done.stderr) == ({"a"}, "")


# Costs


@needs_exact
@pytest.mark.parametrize(
    "flags", [COSTS, pytest.param((*NATIVE, "--costs"), marks=needs_perf)], ids=["exact", "extra"]
)
def test_the_costs_of_a_case_are_its_own(run, flags):
    steps = [
        *("+90000", "^50"),
        *case("a", "+1000", "^2"),
        *case("b", "+300", "-0", "+300", "-2", "+100"),
        *case("a", "+500", "^3", "#1"),
        *case("each", "+7000", "^9"),
        "discard",
        *case("each", "+64", "+64", "^8"),
        "iterations 4",
        *case("none"),
    ]
    cases = run(flags, *steps)
    assert cases.of("peak-heap:exact") == {"a": 1500, "b": 600, "each": 128, "none": 0}
    assert cases.of("allocated-bytes:exact") == {"a": 1500, "b": 700, "each": 32, "none": 0}
    assert cases.of("syscalls:exact") == {"a": 6, "b": 0, "each": 2, "none": 0}
    calls = {name: cases.tag(name, "syscalls") for name in cases.rows}
    assert calls == {"a": "getppid 5, mmap 1", "b": None, "each": "getppid 2", "none": None}


@needs_exact
@needs_perf
def test_a_case_that_the_extra_execution_lacks_has_no_costs(run):
    cases = run((*NATIVE, "--costs"), *case("a"), "?once", *case("b"))
    assert set(cases.rows) == {"a", "b"} and not unmeasured(cases.of("page-faults"))
    assert unmeasured(cases.of("syscalls:exact")) == {"b"} and "did not run" in cases.done.stderr


@needs_exact
def test_a_heap_that_cannot_be_seen_concerns_only_its_case(place, run):
    place.compile("hidden", source_of("int main(void) { return !malloc(5); }"), *FLAGS, "-static", "-s")
    cases = run(COSTS, "$./hidden", *case("a"), *case("b", "$./hidden"), *case("c"))
    assert unmeasured(cases.of("allocations:exact")) == {"b"}


@needs_exact
def test_the_answers_to_other_lines_may_be_read_at_the_next_switch(run):
    steps = [step for name in "abcd" for step in ("<case", f"<case {name}", "enable", "+700", "disable")]
    cases = run((*COSTS, "-r", "2"), *steps)
    assert [cases.samples(name, "peak-heap:exact") for name in "abcd"] == [[700, 700]] * 4
    assert len(set(cases.samples("a"))) == 1


# What spoils a case


@needs_exact
@pytest.mark.parametrize(
    "command, spoiled",
    [("./setuid -c true", {"b"}), ("./setuid -c 'sleep 60 >/dev/null 2>&1 &'", {"b", "c"})],
)
def test_a_gap_spoils_only_the_cases_that_it_can_have_touched(place, run, command, spoiled):
    shutil.copy("/bin/sh", place.path / "setuid")
    (place.path / "setuid").chmod(0o4755)
    cases = run(EXACT, "$./setuid -c true", *case("a"), *case("b", f"${command}"), *case("b"), *case("c"))
    assert unmeasured(cases.of(INSTRUCTIONS)) == spoiled and set(cases.rows) == {"a", "b", "c"}
    assert cases.done.stderr.count("is setuid") == 1


@needs_exact
def test_a_process_that_is_left_running_draws_a_warning(run):
    cases = run(EXACT, *case("a", "$sleep 60 >/dev/null 2>&1 &"), *case("b"))
    assert cases.done.stderr.count("counts for each case that it overlaps") == 1


@needs_exact
def test_a_caveat_is_told_once(run):
    caveat = "$trap '' 64; kill -64 $$"
    for steps in ([*case("a"), *case("b", caveat), *case("c")], [*case("a"), caveat]):
        cases = run(EXACT, *steps)
        assert cases.done.stderr.count("SIGRTMAX") == 1 and not unmeasured(cases.of(INSTRUCTIONS))


@needs_exact
def test_a_case_that_is_left_open_fares_as_the_command(run):
    steps = [*case("a"), "passed", *case("b"), "passed", "enable", "~100000"]
    crashed = run(EXACT, *steps, "!9", status=-9)
    assert [crashed.first(name)["failed"] for name in "ab"] == [False, True]
    left = run(EXACT, *steps, "!0")
    assert left.of(INSTRUCTIONS)["b"] > 400_000 and "ended inside the case 'b'" in left.done.stderr


@needs_perf
def test_a_case_that_a_repeat_lacks_is_unmeasured(run):
    cases = run((*NATIVE, "-r", "3"), *case("a"), *case("skips"), "skipped", "?once", *case("b"))
    assert set(cases.rows) == {"a", "b"} and len(cases.samples("a", "page-faults")) == 3
    assert unmeasured(cases.of("page-faults")) == unmeasured(cases.of("wall-time")) == {"b"}
    assert "in some repeats and not in others" in cases.done.stderr


@needs_perf
@pytest.mark.parametrize(
    "steps",
    [
        ["case a", "case b", "enable", "enable", "disable", "disable"],
        ["case a", "enable", *case("b"), "disable"],
        ["case b", "enable\ndisable"],
        ["claim", "claim", "case a", *case("b"), "case", "enable", "disable"],
    ],
    ids=["both enable", "one cuts the other", "nobody waits", "both claim"],
)
def test_two_who_speak_at_once_get_no_counts(run, steps):
    cases = run(NATIVE, *case("first"), *steps)
    assert unmeasured(cases.of("page-faults")) == unmeasured(cases.of("wall-time")) == set(cases.rows) > {"b"}
    assert cases.done.stderr.count("at once") == 1


# Names


@needs_perf
def test_names_stay_text(run):
    names = {
        "a\\nb": "a\nb",
        "a\\\\nb": "a\\nb",
        " é, 'x' ": " é, 'x' ",
        os.fsdecode(b"\xff"): "\\xff",
        os.fsdecode(b"\xfe"): "\\xfe",
    }
    cases = run(NATIVE, *(step for name in names for step in case(name)))
    assert set(cases.rows) == set(names.values())


@needs_perf
@pytest.mark.parametrize("start", ["x" * 4090, "x" * 9000, "x\1"], ids=["long line", "longer", "NUL"])
def test_a_name_that_cannot_be_kept_whole_is_refused(run, start):
    cases = run(NATIVE, *case(f"{start}a"), *case(f"{start}b"), *case("y" * 4090))
    assert set(cases.rows) == {"y" * 4090} and cases.done.stdout == "nak nak "
    assert cases.done.stderr.count("is not measured") == 1


# --steady


@needs_exact
def test_threads_take_the_same_turns_in_a_case_whatever_came_before(run):
    def count(*before):
        cases = run(("--steady", "-r", "2"), "%", "=1", "=1", *before, *case("a", "=20000"))
        return cases.samples("a")

    counts = [*count(), *count(*case("b", "~33333")), *count(*case("b", "=777"), "~12345")]
    assert max(counts) - min(counts) <= 20  # the arguments' addresses differ


@needs_exact
def test_other_threads_do_not_run_on_while_an_answer_is_awaited(run):
    steps = [step for name in "abcdef" for step in (*case(name, "~30000"), "passed", "~20000")]
    cases = run(("--steady", "-r", "4"), "&", *steps)
    assert [len(set(cases.samples(name))) for name in "abcdef"] == [1] * 6


# The counters


@needs_perf
def test_a_perf_that_dies_spoils_only_the_cases_after_it(place, run):
    perf = place.write("perf", f'#!/bin/sh\necho $$ >{place.path}/perf.pid\nexec perf "$@"\n')
    perf.chmod(0o755)
    steps = [*case("a", "#100"), *case("b", "$kill -9 $(cat perf.pid)"), "case asked", *case("c")]
    cases = run(("--counter", "perf", "--perf", perf, "-e", "page-faults"), *steps, timeout=30)
    values = cases.of("page-faults")
    assert values.pop("a") == pytest.approx(100, abs=4) and unmeasured(values) == set(values) == {"b", "c"}
    assert cases.done.stderr.count("perf died") == 1


@needs_perf
@pytest.mark.parametrize("name, before", [("", []), ("open", ["case open", "enable"])])
def test_perf_counts_up_to_the_end_of_the_command(run, name, before):
    cases = run(("--counter", "perf", "-e", "page-faults", "-r", "3"), *before, "#3000")
    assert cases.samples(name, "page-faults") == pytest.approx([3000] * 3, abs=150)


@needs("valgrind")
def test_cachegrind_refuses_cases_and_counts_a_command_without_any(run):
    cases = run(("--counter", "cachegrind"), *case("a"), "case asked")
    assert unmeasured(cases.of("instructions:cachegrind")) == set(cases.rows) == {"a"}
    assert "the cachegrind counter cannot count cases" in cases.done.stderr
    assert run(("--counter", "cachegrind"), "~100000").of("instructions:cachegrind")[""] > 400_000


# Paired timing

NO_EVENTS = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
long syscall(long number, long a, long b, long c, long d, long e, long f)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return number == SYS_perf_event_open ? (errno = EPERM, -1) : real(number, a, b, c, d, e, f);
}
"""


@needs_exact
@pytest.mark.parametrize("may_count", [True, False], ids=["task-clock", "no events"])
def test_paired_timing_gives_a_case_the_cpu_time_of_its_children(repo, speaker, may_count):
    install_spin(repo)
    if not may_count:
        repo.env["LD_PRELOAD"] = str(repo.compile("../no-events", NO_EVENTS, "-shared", "-fPIC").resolve())
        repo.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    command = shlex.join([str(speaker), *case("sleeps", "$sleep 0.1"), *case("spins", "$spin $(cat ms)")])
    repo.commit(files={"perfward.ini": f"[test t]\nrun = {command}\n", "ms": "20"})
    repo.commit(files={"ms": "90"})
    report = report_of(repo, "gate", "--paired", "--cases", "--budget", "3", *WIDE, status=(0, 1))
    assert report.verdicts()["t :: spins"] in ("increase", "inconclusive")  # as the machine is busy
    assert report.of(CPU, "t :: sleeps")["actual"] < 30e6 < 70e6 < report.of(CPU, "t :: spins")["actual"]
