"""Repeats, redirections, verdicts, statistics and ghc_perf.py's outputs."""

import json
import os
import re
import signal
from subprocess import PIPE

import pytest
from pmu import pretend_pmu
from running import stored, verdicts
from support import needs, needs_perf


def run(place, *words, **options):
    return place.perfward("run", "--counter", "native", *words, **options)


def series(place):
    return {(row["env"], row["test"], row["way"], row["metric"].split("/")[0]) for row in place.samples()}


def test_flags_come_before_variables_and_those_before_settings(place):
    place.write("perfward.ini", "[settings]\nenv = filed\ncounter = native\n")
    place.perfward("run", "/bin/true")
    place.perfward("run", "true", env={"TEST_ENV": "ghc"})
    place.perfward("run", "true", env={"TEST_ENV": "ghc", "PERFWARD_ENV": "ours", "PERFWARD_WAY": "opt"})
    place.perfward(
        "run", "--env", "flag", "-n", "t", "-w", "w", "--compile", "true", env={"PERFWARD_ENV": "ours"}
    )
    assert series(place) == {
        ("filed", "true", "normal", "runtime"),
        ("ghc", "true", "normal", "runtime"),
        ("ours", "true", "opt", "runtime"),
        ("flag", "t", "w", "compile_time"),
    }
    assert {row["counter"] for row in place.samples()} == {"native"}


def test_input_is_replayed_for_each_repeat(place):
    place.write("in", "line\n")
    assert run(place, "-r", "3", "--stdin", "in", "cat").stdout == "line\n" * 3
    assert len(stored(place)["wall-time"]) == 3


def test_files_are_named_from_our_folder_and_the_program_from_the_commands(place):
    place.write("sub/tell", "#!/bin/sh\nbasename $PWD; echo two >&2; echo three\n").chmod(0o755)
    done = run(place, "--cwd", "sub", "--stdout", "log", "--stderr", "./log", "./tell")
    assert (done.stdout, done.stderr) == ("", "")
    assert (place.path / "log").read_text() == "sub\ntwo\nthree\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--cwd", "absent"], "--cwd: cannot enter 'absent'"),
        (["--stdin", "absent"], "--stdin: cannot open 'absent'"),
        (["--stdout", "absent/out"], "--stdout: cannot open 'absent/out'"),
        (["--stat", "size=big"], "--stat: "),
        (["--stat-size", "size"], "'size' is not NAME=FILE"),
        (["--check", "--window", "wide"], "wide"),
        (["-r", "0"], "not a whole number of 1 or more"),
    ],
)
def test_a_bad_option_is_refused_before_the_command_starts(place, words, message):
    done = run(place, *words, "echo", "ran", status=125)
    assert done.stdout == "" and message in done.stderr


def test_a_failing_repeat_ends_the_run_and_makes_it_unmeasured(place):
    done = run(place, "-r", "5", "sh", "-c", "echo ran; test ! -e mark && touch mark", status=1)
    assert done.stdout == "ran\n" * 2
    assert set(verdicts(place).values()) == {"unmeasured"}


@pytest.mark.parametrize(("status", "verdict"), [(3, "new"), (0, "unmeasured"), (4, "unmeasured")])
def test_only_the_expected_status_is_a_valid_measurement(place, status, verdict):
    run(place, "--expect-exit", "3", "sh", "-c", f"exit {status}", status=status)
    assert verdicts(place)["wall-time"] == verdict


@pytest.mark.parametrize("trap", ["", "trap 'exit 0' INT;"])
def test_ctrl_c_keeps_the_finished_repeats(place, trap):
    script = trap + "echo . >>marks; test $(wc -l <marks) -lt 3 || { echo waiting; read line; }"
    words = ["run", "--counter", "native", "-r", "9", "-o", "out.tsv", "sh", "-c", script]

    def like_a_job():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.setpgrp()

    wrapper = place.start(*words, stdin=PIPE, stdout=PIPE, preexec_fn=like_a_job)
    wrapper.stdout.readline()
    os.killpg(wrapper.pid, signal.SIGINT)
    wrapper.communicate()
    assert wrapper.returncode == -signal.SIGINT
    assert len(stored(place)["wall-time"]) == 2 and verdicts(place)["wall-time"] == "new"
    assert (place.path / "out.tsv").read_text().count("wall-time") == 2


def test_an_interrupted_first_repeat_is_no_measurement(place):
    script = "trap 'exit 0' TERM; kill $PPID; while :; do sleep 0.01; done"
    run(place, "-r", "2", "sh", "-c", script, status=-signal.SIGTERM)
    assert verdicts(place)["wall-time"] == "unmeasured"


def test_check_judges_this_test_alone_on_stderr(repo):
    for name in ("a*", "ab"):
        run(repo, "-n", name, "--stat", "size=100", "true")
    repo.commit()
    judged = ["--check", "--window", "always", "--window", "size=2%"]
    done = run(repo, "-n", "ab", *judged, "--stat", "size=200", "echo", "ran", status=1)
    assert done.stdout == "ran\n" and "Upper bound" in done.stderr
    assert run(repo, "-n", "a*", *judged, "--stat", "size=101", "true").stderr == ""
    run(repo, "-n", "ab", *judged, "--stat", "size=200", "sh", "-c", "exit 7", status=7)


@needs("bash")
def test_check_reads_an_allowance_from_a_pipe(repo):
    run(repo, "--stat", "size=100", "true")
    repo.commit()
    script = 'perfward run --allow-file <(echo "Metric Increase: true") "$@"'
    words = ["--counter", "native", "--check", "--window", "size=2%", "--stat", "size=200", "true"]
    repo.call("bash", "-c", script, "bash", *words)


def test_a_signal_ends_the_wait_for_a_fifo(place):
    os.mkfifo(place.path / "in")
    os.mkfifo(place.path / "out")
    wrapper = place.start("run", "--counter", "native", "--stdin", "in", "--stdout", "out", "cat")
    with open(place.path / "in", "w"):
        wrapper.terminate()
        assert wrapper.wait() == -signal.SIGTERM


def test_a_signal_ends_the_command_of_a_statistic(place):
    done = run(place, "--stat-command", "it=kill $PPID; exec sleep 600", "true")
    assert "ended with status 143" in done.stderr and "wall-time" in stored(place)


def test_any_number_can_be_stored(place):
    place.write("sub/keep", "")
    given = ["--stat", "big=9007199254740993", "--stat", "ratio=0.25"]
    taken = ["--stat-size", "size=made", "--stat-command", "lines=n=1; wc -l <made"]
    run(place, "--cwd", "sub", "-r", "2", *given, *taken, "sh", "-c", "echo abc >>made")
    values = stored(place)
    assert (values["size"], values["lines"], values["ratio"]) == ([4, 8], [1, 2], [0.25, 0.25])
    assert values["big"] == [2**53 + 1] * 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--stat-size", "it=absent"], "cannot take the size of 'absent'"),
        (["--stat-command", "it=echo 12 kB"], "printed '12 kB', which is not a number"),
        (["--stat-command", "it=echo 12; exit 3"], "ended with status 3"),
    ],
)
def test_a_number_that_cannot_be_had_is_unmeasured(place, words, message):
    assert message in run(place, *words, "true").stderr
    assert verdicts(place)["it"] == "unmeasured"


@pytest.mark.parametrize(
    ("words", "env"),
    [
        (["--stats", "sh", "test.sh"], {}),
        (["--clean-env", "sh", "test.sh"], {"PERFWARD_STATS": "1"}),
        (["sh", "-c", ": $PERFWARD_STATS; . ./test.sh"], {}),
    ],
)
def test_a_test_reports_its_own_numbers(place, words, env):
    place.write("test.sh", 'echo nodes=7 >>"$PERFWARD_STATS"; echo "heap size=3 KiB" >>"$PERFWARD_STATS"')
    run(place, "-r", "2", *words, env=env)
    assert stored(place)["nodes"] == [7, 7] and len(stored(place)["heap size"]) == 2


def test_a_malformed_line_is_named_and_the_rest_is_stored(place):
    done = run(place, "sh", "-c", 'printf "a=1\\nb=lots\\n" >"$PERFWARD_STATS"', status=125)
    assert "PERFWARD_STATS:2:" in done.stderr
    assert stored(place)["a"] == [1] and "wall-time" in stored(place)


def test_a_statistic_cannot_pass_for_a_count(place):
    assert (
        "'wall-time' is measured by perfward"
        in run(place, "--stat", "wall-time=1", "true", status=125).stderr
    )
    assert len(stored(place)["wall-time"]) == 1


def test_the_summary_gives_mean_and_standard_error(place):
    done = run(place, "-s", "-r", "3", "--stat-size", "size=made", "sh", "-c", "echo 123456789 >>made")
    assert re.search(r"^ +20 bytes +\+- +28\.87% +size$", done.stderr, re.MULTILINE)


@needs_perf
def test_output_files_have_the_shapes_of_ghc_perf(place):
    # A real PMU may have fewer counters than -E has events, which would be warned of.
    pretend_pmu(place, present=False)
    for words in (["-o", "out.json"], ["-o", "out.json", "-a"], ["-o", "out.tsv"], ["-a"]):
        done = place.perfward("run", "-E", "-e", "faults", "-r", "2", "--stat", "n=5", *words, "/bin/true")
        assert done.stderr == ""
    pairs = json.loads((place.path / "out.json").read_text())
    assert pairs.count([["true", "run", "perf", "n"], 5]) == 4
    assert sum(label == ["true", "run", "perf", "faults"] for label, _ in pairs) == 4
    assert (place.path / "out.tsv").read_text().count("true//run//perf//n\t5\n") == 2
    assert (place.path / "true.perf.json").exists()


@needs("ghc")
def test_rts_statistics_of_ghc_and_of_its_program(place):
    place.write("Main.hs", "import System.Environment\nmain = getArgs >>= print >> print (sum [1..300000])\n")
    run(place, "--compile", "--rts", "ghc", "-v0", "-rtsopts", "Main.hs", "-o", "main")
    done = run(place, "--rts", "-r", "2", "-o", "out.tsv", "./main", "a", "--", "b")
    assert (done.stdout, done.stderr) == ('["a","--","b"]\n45000150000\n' * 2, "")

    values = stored(place)
    first, second = values["bytes allocated"]
    assert first == second > 1e6 and values["compile_time/bytes allocated"][0] > 1e6
    assert values["max_bytes_used"][0] > 0 and values["peak_megabytes_allocated"][0] > 0
    assert f"main//run//rts//bytes allocated\t{first}\n" in (place.path / "out.tsv").read_text()


def test_rts_on_another_program_is_unmeasured(place):
    assert "linked with -rtsopts" in run(place, "--rts", "true").stderr
    assert verdicts(place)["bytes allocated"] == "unmeasured"


@pytest.mark.parametrize("command", [["./report"], ["report"], ["sh", "-e", "report"]])
def test_a_program_that_knows_of_the_statistics_file_gets_it_unasked(place, command):
    # The name lies across the edge of the first piece that is searched.
    script = "#!/bin/sh\n".ljust(16360, "#") + '\necho rows=7 >>"$PERFWARD_STATS"\n'
    place.write("sub/report", script).chmod(0o755)
    run(place, "--cwd", "sub", "--", *command, env={"PATH": f"{place.path}/sub:{place.env['PATH']}"})
    assert stored(place)["rows"] == [7]
