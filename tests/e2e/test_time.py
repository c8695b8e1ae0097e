"""perfward time, on real processes."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
from contextlib import suppress

import jsonschema
import pytest
from pairing import CPU, WALL, WIDE, install_spin, report_of
from support import (
    PATIENCE_S,
    PERFWARD,
    ROOT,
    SHARED,
    needs,
    needs_exact,
    needs_shared,
    wait_for,
    working_folders,
)

CORES = len(os.sched_getaffinity(0))
needs_two_cores = pytest.mark.skipif(CORES < 2, reason="there is only one core")


@pytest.fixture(autouse=True)
def spin(place):
    install_spin(place)


def timed(place, before, after, *words, **options):
    report = report_of(place, "time", "--before", before, "--after", after, *words, **options)
    assert not list(place.scratch.iterdir())
    return report


def processes_in(place):
    return [pid for pid, folder in working_folders().items() if folder == place.path]


def test_a_slowdown_fails_with_its_size_and_interval(place):
    report = timed(place, "spin 20", "spin 60", status=1)
    jsonschema.validate(report, json.loads((ROOT / "schema/check.schema.json").read_text()))
    for metric in (CPU, WALL):
        result = report.of(metric)
        low, high = result["interval"]
        assert result["verdict"] == "increase"
        assert 1 < low <= result["deviation"] <= high < 3
        assert result["actual"] == pytest.approx(result["expected"] * (1 + result["deviation"]))
    assert report.of(CPU)["pairs"] <= 10
    assert sorted(path.name for path in place.path.iterdir()) == []


def test_the_report_says_how_much_slower_or_faster(place):
    text = place.perfward("time", "--before", "spin 10", "--after", "spin 30", status=1).stdout
    assert re.search(r"cpu-time:paired is [\d.]+% slower \([\d.]+% to [\d.]+%, \d+ pairs\)", text)
    text = place.perfward("time", "--before", "spin 30", "--after", "spin 10").stdout
    assert re.search(r"cpu-time:paired is 6[\d.]+% faster \([\d.]+% to [\d.]+%, \d+ pairs\)", text)


def test_the_same_command_passes_and_stores_nothing_in_a_repository(repo):
    install_spin(repo)
    report = timed(repo, "spin 20", "spin 20", *WIDE)
    assert [r["verdict"] for r in report["results"]] == ["unchanged"] * 2
    assert not (repo.path / ".git/perfward").exists()


@pytest.mark.parametrize(
    "slower",
    ["spin 10; spin 30", "spin 10 3", "(spin 30 &); spin 10"],
    ids=["child", "threads", "orphan"],
)
def test_all_that_a_command_starts_is_counted(place, slower):
    assert timed(place, "true; spin 10", slower, status=1).of(CPU)["deviation"] > 1


def test_waiting_fails_the_wall_time_alone(place):
    report = timed(place, "spin 20; sleep 0.01", "spin 20; sleep 0.1", *WIDE, status=1)
    assert (report.of(CPU)["verdict"], report.of(WALL)["verdict"]) == ("unchanged", "increase")


@needs_two_cores
@pytest.mark.parametrize("serial", ["spin 120", "spin 60 2 bound"])
def test_lost_parallelism_fails_the_wall_time_alone(place, serial):
    words = ["--window", "wall-time*=+15%", "--window", "cpu-time*=+60%", "--budget", "120"]
    report = timed(place, "spin 60 2", serial, *words, status=1)
    assert (report.of(CPU)["verdict"], report.of(WALL)["verdict"]) == ("unchanged", "increase")
    assert report.of(WALL)["pairing"] == "in-turns"


def test_waiting_for_a_busy_core_is_not_counted(place):
    core = {min(os.sched_getaffinity(0))}
    options = {"preexec_fn": lambda: os.sched_setaffinity(0, core)}
    hogs = [
        subprocess.Popen([place.sandbox / "tools/spin", "999999"], cwd=place.path, **options) for _ in "abc"
    ]
    report = timed(place, "spin 50; true", "spin 50; true", *WIDE, **options)
    for hog in hogs:
        hog.kill()
        hog.wait()
    assert report.of(WALL)["expected"] < 2 * report.of(CPU)["expected"]


@pytest.mark.parametrize(
    "line",
    [
        "mkdir lock && spin MS && rmdir lock",
        "mkdir lock || exit 0; spin MS; rmdir lock",
        "echo MS >shared; spin 10; spin $(cat shared)",
        pytest.param(f'[ "$(nproc)" = {CORES} ] && spin MS', marks=needs_two_cores),
    ],
    ids=["fails", "skips-its-work", "reads-the-other-s-file", "needs-all-cores"],
)
def test_a_command_that_cannot_run_twice_at_once_is_timed_in_turns(place, line):
    result = timed(place, line.replace("MS", "20"), line.replace("MS", "80"), status=1).of(CPU)
    assert (result["verdict"], result["pairing"]) == ("increase", "in-turns")
    assert 1 < result["deviation"] < 3.5


def test_a_command_that_hangs_beside_itself_is_timed_in_turns(place):
    line = "exec 9>lock; flock -n 9 || sleep 999; spin 20"
    assert timed(place, line, line, *WIDE).of(CPU)["pairing"] == "in-turns"
    assert processes_in(place) == []


def test_in_turns_never_runs_two_at_once_and_neither_side_always_leads(place):
    line = "mkdir lock || touch met; printf SIDE >>order; spin 5; rmdir lock"
    timed(place, line.replace("SIDE", "b"), line.replace("SIDE", "a"), "--in-turns", *WIDE)
    pairs = re.findall("..", (place.path / "order").read_text())[1:]
    assert not (place.path / "met").exists()
    assert pairs.count("ab") == pairs.count("ba") == len(pairs) / 2


def test_a_spent_budget_is_inconclusive_and_fails_only_under_strict(place):
    words = ["spin 20", "spin 20", "--window", "0%", "--budget", "0.01"]
    report = timed(place, *words)
    result = report.of(CPU)
    assert (result["verdict"], result["pairs"], len(result["interval"])) == ("inconclusive", 2, 2)
    assert report.warnings == {"inconclusive"}
    assert not timed(place, *words, "--strict", status=1)["pass"]


@pytest.mark.parametrize("source", ["pipe", "file", "option"])
def test_every_run_gets_the_same_input(place, source):
    data = place.write("data", "one\ntwo\n")
    with data.open() as file:
        options = {"pipe": {"input": data.read_text()}, "file": {"stdin": file}, "option": {}}[source]
        words = ["--stdin", "data"] if source == "option" else []
        timed(place, "wc -l >>seen", "wc -l >>seen", "--window", "always", *words, **options)
    seen = (place.path / "seen").read_text().split()
    assert len(seen) > 12 and set(seen) == {"2"}


def test_a_pipe_that_stays_open_does_not_hang(place):
    reading, writing = os.pipe()
    done = place.perfward("time", "--before", "cat", "--after", "cat", "--window", "always", stdin=reading)
    os.close(reading)
    os.close(writing)
    assert "nothing has arrived on standard input" in done.stderr


def test_output_is_shown_once_and_keeps_out_of_a_document(place):
    words = ["time", "--before", "echo old; echo both >&2", "--after", "echo new; echo both >&2"]
    done = place.perfward(*words, "--window", "always")
    assert done.stdout.startswith("old\nnew\nVerdict") and done.stderr == "both\n"
    done = place.perfward(*words, "--window", "always", "--format", "json")
    assert json.loads(done.stdout)["pass"] and done.stderr == "old\nnew\nboth\n"


@pytest.mark.parametrize("good_runs", [0, 1, 4])
def test_a_failing_run_is_never_a_sample(place, good_runs):
    line = f"printf x >>runs; [ $(wc -c <runs) -le {good_runs} ] || {{ echo broken; exit 3; }}; spin 10"
    done = place.perfward("time", "--before", "spin 10", "--after", line, "--format", "json", status=1)
    results = json.loads(done.stdout)["results"]
    assert [(r["verdict"], r["deviation"]) for r in results] == [("unmeasured", None)] * 2
    assert done.stderr == "broken\n"


def test_nothing_is_judged_if_the_command_before_fails(place):
    done = place.perfward("time", "--before", "./absent", "--after", "true", status=125)
    assert "nothing to compare with" in done.stderr and "127" in done.stderr
    assert timed(place, "false", "false", "--expect-exit", "1", "--window", "always")["pass"]
    assert "needs both" in place.perfward("time", "--before", "true", status=125).stderr


@needs("strace")
def test_only_the_code_that_differs_is_read_anew_for_each_round(place):
    for name in ("old", "new"):
        shutil.copy(place.sandbox / "tools/spin", place.path / name)
    words = ["time", "--before", "true; ./old 40", "--after", "true; ./new 40", "--window", "always"]
    trace = ["strace", "-o", "trace", "-y", "-e", "trace=/fadvise", PERFWARD]
    place.call(*trace, *words, env={"ASAN_OPTIONS": "detect_leaks=0"})
    dropped = re.findall(r"([^/]+)>.*DONTNEED", (place.path / "trace").read_text())
    assert set(dropped) == {"old", "new"} and len(dropped) >= 8


def test_a_script_without_its_first_line_runs_as_in_a_shell(place):
    place.write("script", "spin 5\n").chmod(0o755)
    assert timed(place, "./script", "./script", "--window", "always").of(CPU)["expected"] > 5e6


def test_work_that_only_the_first_run_does_draws_a_warning(place):
    line = "[ -e cache ] || { spin 200; touch cache; }"
    assert "unlike-repeats" in timed(place, line, line, "--window", "always").warnings


def test_a_timeout_ends_all_that_the_command_started(place):
    report = timed(place, "true", "setsid sleep 999 & sleep 999", "--timeout", "0.5", status=1)
    assert report.of(CPU)["why"] == "the command after timed out"
    assert processes_in(place) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("runs_before", [0, 4], ids=["warming-up", "together"])
def test_a_signal_leaves_no_process(place, number, runs_before):
    line = (
        f"printf x >>runs; [ $(wc -c <runs) -le {runs_before} ] || {{ setsid sleep 999 & touch up; wait; }}"
    )
    words = ["time", "--before", line, "--after", line]
    running = place.start(*words, stdin=subprocess.DEVNULL, start_new_session=True)
    wait_for((place.path / "up").exists)
    os.killpg(running.pid, number)
    assert running.wait(PATIENCE_S) == -number
    if number == signal.SIGKILL:
        wait_for(lambda: not processes_in(place))
    else:
        assert processes_in(place) == [] and not list(place.scratch.iterdir())


def test_a_signal_ends_the_wait_for_input(place):
    running = place.start("time", "--before", "cat", "--after", "cat", stdin=subprocess.PIPE)
    running.stdin.write("x" * 1_000_000)
    running.stdin.flush()
    running.terminate()
    assert running.wait(PATIENCE_S) == -signal.SIGTERM


def test_a_command_that_uses_the_terminal_fails_and_does_not_hang(place):
    ours, theirs = pty.openpty()
    options = {
        "start_new_session": True,
        "preexec_fn": lambda: os.close(os.open(os.ttyname(theirs), os.O_RDWR)),
    }
    done = place.perfward("time", "--before", "true", "--after", "stty -F /dev/tty echo", status=1, **options)
    os.close(ours)
    os.close(theirs)
    assert "the command uses the terminal" in done.stderr


def test_progress_shows_on_a_terminal(place):
    ours, theirs = pty.openpty()
    words = ["time", "--before", "spin 30", "--after", "spin 30", "--window", "always"]
    place.perfward(*words, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while block := os.read(ours, 4096):
            shown += block
    os.close(ours)
    assert re.search(rb"Timing time, pair \d", shown) and shown.endswith(b"\r\x1b[K")


def test_an_allowance_from_a_file_counts(place):
    place.write("allow", "Metric Increase (up_to='300%'):\n    app\n")
    assert timed(place, "spin 10", "spin 30", "-n", "app", "--allow-file", "allow").of(CPU)["allowed"]


@needs_exact
def test_instructions_can_be_counted_beside_the_time(place):
    words = ["--instructions", "--window", "*:paired=+40%,floor=5e6"]
    report = timed(place, "sleep 0.01", "sleep 0.09", *words, status=1, env={"PERFWARD_COUNTER": "exact"})
    assert abs(report.of("runtime/instructions:exact")["deviation"]) < 0.01
    assert "wall-time:paired moved" in report.said("time-disagrees")


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("name", ["bigger-copy", "branch-order", "division", "heap-leak", "longer-sleep"])
def test_a_slowdown_without_more_instructions_fails(place, name):
    for slow in "01":
        place.call("cc", "-O2", f"-DSLOW={slow}", SHARED / f"slowdowns/{name}.c", "-o", slow)
    assert timed(place, "./0", "./1", status=1).of(WALL)["verdict"] == "increase"
