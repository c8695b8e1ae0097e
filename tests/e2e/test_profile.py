"""profile, with the real perf."""

import os
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pmu import pretend_machine, xeon
from remote import is_running, pid_before_limit, processes_naming
from support import needs_perf, wait_for

pytestmark = needs_perf

SPIN = """
#define SPIN(n) for (volatile long i = 0; i < n; i++)
void hostile(void) __asm__("\\"<script>&a;b\\"");
void hostile(void) { SPIN(100000000); }
void caller(void) { hostile(); }
int main(int argc, char **argv) { do caller(); while (argc > 1); }
"""


@pytest.fixture
def spin(place):
    return place.compile("spin", SPIN, "-O0", "-fno-omit-frame-pointer")


@pytest.fixture
def spinner(spin):
    """A busy process."""
    with subprocess.Popen([spin, "forever"]) as process:
        yield process
        process.kill()


def await_perf(place):
    """Returns once a perf has been told to count."""
    wait_for(lambda: any("Events enabled" in path.read_text() for path in place.scratch.glob("*/*.stderr")))


def test_each_label_leaves_its_files_and_they_are_listed(place, spin):
    sets = [
        "-s",
        "faults=page-faults,task-clock",
        "-r",
        "deep=cpu-clock -g",
        "-r",
        "flat=-e cpu-clock -F 499",
    ]
    done = place.perfward("profile", "-o", "out", *sets, "--report", "flat=--sort 'dso'", "--", spin)

    common = ["stdout", "stderr", "report.txt"]
    wanted = {"faults": ["csv"], "deep": ["data", "folded", "svg"], "flat": ["data"]}
    names = sorted(f"out/{label}.{end}" for label, ends in wanted.items() for end in ends + common)
    assert sorted(done.stdout.split()) == names
    assert sorted(f"out/{path.name}" for path in (place.path / "out").iterdir()) == names

    out = place.path / "out"
    assert "page-faults" in (out / "faults.report.txt").read_text()
    assert "Symbol" in (out / "deep.report.txt").read_text()
    assert "Symbol" not in (out / "flat.report.txt").read_text()
    assert "Captured and wrote" in (out / "deep.stderr").read_text()
    assert list(place.scratch.iterdir()) == []
    assert not [path for path in Path(place.env["HOME"]).rglob("*") if path.is_file()]


@pytest.mark.parametrize("pmus", [[], ["cpu"]], ids=["no PMU", "PMU"])
def test_without_a_set_call_graphs_are_recorded(place, spin, pmus):
    pretend_machine(place, xeon(106), pmus)
    assert "./record.svg" in place.perfward("profile", "-o", ".", spin).stdout.split()


def test_stacks_show_callers_and_a_hostile_symbol_stays_text(place, spin):
    place.perfward("profile", "-o", ".", "-r", "cpu-clock -g", spin)
    lines = (place.path / "record.folded").read_text().splitlines()
    heaviest = max(lines, key=lambda line: int(line.rpartition(" ")[2])).rpartition(" ")[0]
    assert heaviest.startswith("spin;")
    assert heaviest.endswith(";main;caller;<script>&a:b")

    svg = ElementTree.parse(place.path / "record.svg")
    assert "<script>&a:b" in [text.text for text in svg.findall(".//{*}text")]
    assert svg.findall(".//{*}script") == []


def test_no_file_of_anothers_is_touched(place):
    theirs = [place.write(name, "mine") for name in ("out/stat.csv", "out/other", "perf.data", "precious")]
    (place.path / "out/stat.2.stderr").symlink_to(place.path / "absent")
    script = "printf mine >out/stat.3.report.txt"
    done = place.perfward("profile", "-o", "out", "-s", "page-faults --outp precious", "sh", "-c", script)
    assert "out/stat.4.csv" in done.stdout.split()
    assert {path.read_text() for path in [*theirs, place.path / "out/stat.3.report.txt"]} == {"mine"}
    assert not (place.path / "absent").exists()


def test_the_command_cannot_tell(place):
    script = "ls /proc/$$/fd; env; grep -e SigIgn -e SigBlk /proc/self/status; cat; exit 7"
    bare = place.call("sh", "-c", script, input="in\n", status=7)
    wrapped = place.perfward("profile", "-s", "page-faults", "sh", "-c", script, input="in\n", status=7)
    assert wrapped.stdout.partition("perfward-profile/")[0] == bare.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_gently_and_spares_the_process(place, spinner, number):
    job = place.start("profile", "-o", ".", "-r", "cpu-clock", "--pid", spinner.pid, stdout=subprocess.PIPE)
    await_perf(place)
    stat = Path(f"/proc/{spinner.pid}/stat")
    ticks = int(stat.read_text().split()[13])
    wait_for(lambda: int(stat.read_text().split()[13]) > ticks + 5)
    job.send_signal(number)
    job.communicate()
    assert job.returncode == 0
    assert "<script>" in (place.path / "record.report.txt").read_text()
    assert spinner.poll() is None
    assert processes_naming(place.scratch) == []


def test_it_ends_with_the_process(place, spinner):
    job = place.start("profile", "-s", "task-clock", "--pid", spinner.pid, stdout=subprocess.PIPE)
    await_perf(place)
    spinner.kill()
    assert "stat.report.txt" in job.communicate()[0]
    assert job.returncode == 0


def test_time_ends_the_command_and_its_children(place):
    def run(seconds):
        place.perfward(
            "profile", "-s", "task-clock", "-t", seconds, "sh", "-c", "sleep 600 & echo $! >pid; wait"
        )

    assert not is_running(pid_before_limit(place.path / "pid", run))


def test_sets_share_the_little_memory_that_a_user_may_lock(place):
    """Root is allowed any amount, so for root this shows only that nothing goes wrong."""
    limit_kb = 64 * os.cpu_count() * os.sysconf("SC_PAGESIZE") // 4096
    sets = "-r a=cpu-clock -r b=cpu-clock"
    done = place.call("sh", "-c", f"ulimit -l {limit_kb}; perfward profile -o . {sets} true")
    assert {"./a.data", "./b.data"} < set(done.stdout.split())


def test_whole_system_asks_for_root_only_when_the_kernel_does(place):
    allowed = place.call("perf", "stat", "-a", "-e", "cpu-clock", "true", status=None).returncode == 0
    done = place.perfward(
        "profile", "-o", ".", "-s", "cpu-clock", "--all", "-t", "0.1", status=0 if allowed else 125
    )
    assert ("--as-root" in done.stderr) != allowed
    assert (place.path / "stat.csv").exists() == allowed


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-s", "cpu/event=0xc0/"], "this machine cannot count that: its kernel has no PMU 'cpu'"),
        (["-r", "cpu_atom/event=0xc0/"], "this machine cannot count that: its kernel has no PMU 'cpu_atom'"),
        (["-r", "instructions"], "this machine cannot count that: The instructions"),
    ],
)
def test_a_missing_pmu_is_named(place, words, message):
    pretend_machine(place, xeon(106))
    done = place.perfward("profile", *words, "touch", "ran", status=125)
    assert message in done.stderr and "software events such as cpu-clock" in done.stderr
    assert not (place.path / "ran").exists()


@pytest.mark.parametrize("pmus", [[], ["cpu"]], ids=["no PMU", "PMU"])
def test_a_newer_perfs_refusal_blames_the_pmu_only_if_it_is_missing(place, pmus):
    pretend_machine(place, xeon(106), pmus)
    complaint = "Unable to find PMU or event on a PMU of 'cpu'"
    place.write("perf", f'#!/bin/sh\necho "{complaint}" >&2; exit 129\n').chmod(0o755)
    done = place.perfward("profile", "--perf", "./perf", "-s", "cpu/x=1/", "true", status=125)
    assert (complaint if pmus else "has no PMU 'cpu'") in done.stderr


def test_a_bad_report_option_costs_no_data(place, spin):
    sets = ["-r", "a=cpu-clock", "-r", "b=cpu-clock", "--report", "a=--no-such"]
    done = place.perfward("profile", "-o", ".", *sets, spin, status=125)
    assert "set 'a': perf report failed: unknown option `no-such'" in done.stderr
    assert {"./a.data", "./b.report.txt"} < set(done.stdout.split())
    assert not (place.path / "a.report.txt").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-s", "good=page-faults", "-r", "no-such-event"], "no-such-event"),
        (["-s", "page-faults", "-s", "task-clock"], "two sets have the label 'stat'"),
        (["-s", "..=page-faults"], "'..' is not a valid label"),
        (["-r", "-g -o x"], "cannot have perf's -o"),
        (["-r", "-e 'x"], "a quote is left open"),
        (["--report", "x=-n"], "belongs to no set"),
        (["--pid", "1;x"], "not a list of processes"),
        (["--pid", "99999999"], "there is no process 99999999"),
        (["--pid", str(os.getpid()), "--all"], "exclude each other"),
        (["--perf", "/no/perf"], "cannot run '/no/perf'"),
        (["-o", "/dev/null/x"], "/dev/null"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_stops_it_before_the_command(place, words, message):
    done = place.perfward("profile", *words, "--", "touch", "ran", status=125)
    assert message in done.stderr
    assert not (place.path / "ran").exists()
    assert list(place.scratch.iterdir()) == []
    assert processes_naming(place.scratch) == []
