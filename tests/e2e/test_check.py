"""check: windows, verdicts, notices and exit codes."""

import json
import shutil

import pytest
from checking import INSTRUCTIONS, by_test, change, import_rows, said, verdicts
from histories import load, row
from pmu import pretend_pmu
from support import needs_perf, ours_and_shared


def test_regression_fails_with_the_fields_of_the_contract(repo):
    baseline = change(repo, {"parse": 1_000_000}, {"parse": 1_200_000})
    report = repo.check("--window", "2%", status=1)
    assert (report["commit"], report["pass"]) == (repo.head(), False)
    wanted = {
        "env": "local", "test": "parse", "way": "normal", "metric": INSTRUCTIONS, "verdict": "increase",
        "allowed": False, "pass": False, "actual": 1_200_000, "expected": 1_000_000, "lower": 980_000,
        "upper": 1_020_000, "baseline_commit": baseline,
    }  # fmt: skip
    assert report["results"][0].items() >= wanted.items()
    assert "perfward explain parse" in repo.perfward("check", status=1).stdout


@ours_and_shared("ghc")
@pytest.mark.parametrize("metric", [INSTRUCTIONS, "compile_time/bytes allocated"])
def test_bounds_equal_those_of_ghc(repo, folder, metric):
    rows = [line.split("\t") for line in (folder / "bounds.tsv").read_text().splitlines()[1:]]
    values = {f"t{i}": case[0] for i, case in enumerate(rows)}
    change(repo, values, values, metric=metric)
    repo.write(
        "perfward.ini",
        "".join(f"[window]\ntest = t{i}\nwindow = {case[1]}%\n" for i, case in enumerate(rows)),
    )
    results = by_test(repo.check())
    for i, case in enumerate(rows):
        assert [results[f"t{i}"]["lower"], results[f"t{i}"]["upper"]] == [int(case[2]), int(case[3])], case


@pytest.mark.parametrize(
    ("before", "after", "window", "verdict", "passes"),
    [
        (100, 111, "10%", "unchanged", True),
        (100, 112, "10%", "increase", False),
        (100, 90, "10%", "unchanged", True),
        (100, 89, "10%", "decrease", False),
        (100, 50, "+10%", "decrease", True),
        (100, 200, "-10%", "increase", True),
        (100, 50, "-10%", "decrease", False),
        (100, 5100, "2%,floor=5000", "unchanged", True),
        (100, 5101, "2%,floor=5000", "increase", False),
        (10_000, 5903, "abs=4096", "decrease", False),
        (5, 1_000_000_001, "max=1e9", "increase", False),
        (500, 249, "min=250", "decrease", False),
        (1, 10**12, "always", "unchanged", True),
        (2**62, 2**62, "0%", "unchanged", True),
        (2**62, 2**62 + 1, "0%", "increase", False),
        (0, 0, "5%", "unchanged", True),
        (0, 1, "5%", "increase", False),
        (-100, -111, "10%", "unchanged", True),
        (-100, -89, "10%", "increase", False),
        ([1, 2], 2, "10%", "unchanged", True),
        (0.25, 0.275, "10%", "unchanged", True),
        (0.25, 0.28, "10%", "increase", False),
        (1.5, 1.9, "10%", "increase", False),
        (2, 2.9, "10%", "increase", False),
    ],
)
def test_window(repo, before, after, window, verdict, passes):
    change(repo, {"t": before}, {"t": after}, metric="runtime/score")
    report = repo.check(f"--window={window}", status=0 if passes else 1)
    assert verdicts(report) == {"t": (verdict, passes)}


def test_whole_seconds_are_not_rounded(repo):
    baseline = repo.head()
    head = repo.commit()
    series = ("local", "t", "normal", "runtime/elapsed")
    import_rows(repo, ",unit", (baseline, *series, 2, "s"), (head, *series, 3, "s"))
    result = repo.check("--window", "10%", status=1)["results"][0]
    assert (result["lower"], result["upper"]) == (1.8, 2.2)


def test_by_default_only_a_rise_in_instructions_fails(repo):
    repo.record({"faults": 10}, metric="runtime/page-faults")
    change(
        repo,
        {"up": 2_000_000, "down": 2_000_000, "small": 100},
        {"up": 2_020_002, "down": 1_000_000, "small": 10_100},
    )
    repo.record({"faults": 1000}, metric="runtime/page-faults")
    assert verdicts(repo.check(status=1)) == {
        "up": ("increase", False),
        "down": ("decrease", True),
        "small": ("unchanged", True),
        "faults": ("unchanged", True),
    }


def test_flags_beat_the_environment_which_beats_the_file(repo):
    change(repo, {"t": 1000}, {"t": 1000})
    repo.write("perfward.ini", "[window]\nwindow = abs=5\n[window]\ntest = t\nwindow = abs=1\n")
    variable = {"PERFWARD_WINDOW": "abs=9; instructions*=abs=2"}

    def upper(*words, env=None):
        return repo.check(*words, env=env)["results"][0]["upper"]

    assert upper() == 1001
    assert upper(env=variable) == 1002
    assert upper("--window", "abs=4", "--window", "runtime/*=abs=3", env=variable) == 1003
    assert upper("--window", "cycles=abs=3", env=variable) == 1002


@pytest.mark.parametrize("name", ["cpu/event=0x3c/", "miss%", "% idle"])
def test_glob_may_hold_what_a_spec_does(repo, name):
    change(repo, {"t": 1000}, {"t": 1000}, metric=f"runtime/{name}")
    assert repo.check("--window", f"{name}=abs=7")["results"][0]["upper"] == 1007


@pytest.mark.parametrize(
    "spec",
    ["2", "x%", "+-2%", "abs=-1", "abs=2%", "2%,floor=5%", "2,5%", "+always", "=2%", "cycles=", "nan%"],
)
def test_malformed_window_cannot_be_judged(repo, spec):
    change(repo, {"t": 1}, {"t": 1})
    assert "window '" in repo.perfward("check", f"--window={spec}", status=125).stderr


def test_window_that_matches_no_metric_is_pointed_out(repo):
    change(repo, {"t": 1}, {"t": 1})
    [notice] = said(repo.check("--window", "instrutions:u=2%"), "unmatched-window")
    assert "'instrutions:u=2%' matched no metric" in notice
    assert "nearest is 'instructions:u'" in notice


def test_window_whose_metric_is_missing_is_pointed_out(repo):
    repo.record({"t": 1, "u": 1}, metric="runtime/cycles")
    change(repo, {"t": 1}, {"t": 1})
    [notice] = said(repo.check("--window", "cycles=2%"), "unmatched-window")
    assert "'cycles=2%' judged nothing, as its metric was not measured" in notice
    repo.record({"t": 1}, metric="runtime/cycles")
    assert not said(repo.check("--window", "cycles=2%"), "unmatched-window")


def test_window_that_a_later_flag_overrides_is_pointed_out(repo):
    change(repo, {"t": 100}, {"t": 105})
    [notice] = said(repo.check("--window", "instr*=1%", "--window", "10%"), "unmatched-window")
    assert "'instr*=1%' judged nothing, as a later one overrides it" in notice
    assert not said(repo.check("--window", "1%", "--window", "instr*=10%"), "unmatched-window")
    assert not said(repo.check("--window", "10%", env={"PERFWARD_WINDOW": "instr*=1%"}), "unmatched-window")


def test_configured_window_with_a_mistyped_name_is_pointed_out(repo):
    change(repo, {"t": 1}, {"t": 1})

    def notices(keys, *words):
        path = repo.write("../rules.ini", f"[window]\n{keys}\nwindow = 2%\n")
        return said(repo.check("--config", path, *words), "unmatched-window")

    assert "rules.ini:3 judged nothing, as no metric matches 'cycels'" in notices("metric = cycels")[0]
    assert "no test matches 'tt'" in notices("test = tt")[0]
    assert not notices("test = tt", "t")
    assert not notices("env = arm\nmetric = cycles")
    assert not notices("test = t*\nmetric = instructions:u")


def test_strict_passes_a_window_that_matches_no_metric(repo):
    change(repo, {"t": 1}, {"t": 1})
    assert said(repo.check("--strict", "--window", "cycles=2%"), "unmatched-window")
    repo.write("perfward.ini", "[window]\nmetric = cycles\nwindow = 2%\n")
    repo.check("--strict", env={"PERFWARD_WINDOW": "branches=2%"})


@pytest.fixture
def under_valgrind(repo):
    """Two commits, at which only Valgrind measured 'slow', and 'both' has a native run too."""
    exact = {"metric": "runtime/instructions:exact", "counter": "exact"}
    for commit in (repo.head(), repo.commit()):
        native = row(commit, 5, "both", metric="runtime/max-rss", counter="native")
        load(repo, [row(commit, 5, "slow", **exact), row(commit, 5, "both", **exact), native])
    return repo


@pytest.mark.parametrize("place_of_rule", ["flag", "file"])
def test_window_on_what_valgrind_does_not_count_makes_a_missing_series(under_valgrind, place_of_rule):
    repo = under_valgrind
    words = ["--window", "max-rss=+5%"] if place_of_rule == "flag" else []
    if not words:
        repo.write("perfward.ini", "[window]\nmetric = max-rss\nwindow = +5%\n")
    assert "runtime/max-rss of 'slow'" in said(repo.check(*words), "not-counted")[0]
    results = repo.check(*words, "--strict", status=1)["results"]
    assert [(r["test"], r["metric"], r["verdict"]) for r in results if not r["pass"]] == [
        ("slow", "runtime/max-rss", "missing")
    ]
    repo.check(*words, "--strict", "both")
    repo.check(*words, "--strict", "slow", status=1)


@pytest.mark.parametrize("window", ["2%", "*=2%", "runtime/*=2%", "wall-time=always"])
def test_general_window_asks_valgrind_for_nothing_more(under_valgrind, window):
    assert len(under_valgrind.check("--strict", "--window", window)["results"]) == 3


def test_tests_are_selected_by_name_or_glob(repo):
    change(repo, {"lex-a": 1, "lex-b": 1, "parse": 1}, {"lex-a": 1, "lex-b": 1, "parse": 10**6})
    assert set(by_test(repo.check("lex-*"))) == {"lex-a", "lex-b"}
    refusal = repo.perfward("check", "lex-a", "prase", status=125).stderr
    assert "'prase'" in refusal
    assert "nearest is 'parse'" in refusal


def test_ignore_lets_one_direction_pass(repo):
    change(repo, {"up": 100, "down": 100}, {"up": 200, "down": 50})
    report = repo.check("--window", "2%", "--ignore", "increases", status=1)
    assert verdicts(report) == {"up": ("increase", True), "down": ("decrease", False)}
    assert not by_test(report)["up"]["allowed"]
    repo.check("--window", "2%", env={"IGNORE_PERF_FAILURES": "all"})
    repo.perfward("check", env={"IGNORE_PERF_FAILURES": "some"}, status=125)


@pytest.mark.parametrize("option", ["--stat=x=1", "--stat-size=x=/bin/sh", "--stat-command=x=echo 1"])
def test_statistic_of_a_failed_command_is_unmeasured_without_a_baseline(repo, option):
    pretend_pmu(repo, present=False)
    repo.record({"other": 1})
    assert repo.perfward("run", "-n", "t", "--counter=native", option, "--", "false", status=1).stderr == ""
    results = repo.check("--window", "x=2%", status=1)["results"]
    failed = [(result["metric"], result["verdict"]) for result in results if not result["pass"]]
    assert failed == [("runtime/x", "unmeasured")]


def test_new_and_missing_fail_only_when_strict(repo):
    repo.record({"elsewhere": 1}, env="arm")
    change(repo, {"kept": 1, "gone": 1}, {"kept": 1, "fresh": 1})
    report = repo.check()
    assert verdicts(report) == {
        "kept": ("unchanged", True),
        "gone": ("missing", True),
        "fresh": ("new", True),
    }
    assert [
        by_test(report)["fresh"][field] for field in ("expected", "lower", "upper", "baseline_commit")
    ] == [None] * 4
    assert "1 of 2 series had no baseline" in said(report, "no-baseline")[0]
    strict = verdicts(repo.check("--strict", status=1))
    assert (strict["gone"], strict["fresh"]) == (("missing", False), ("new", False))


def test_budget_needs_no_baseline(repo):
    repo.record({"under": 10, "over": 11})
    report = repo.check("--window", "max=10", "--strict", status=1)
    assert verdicts(report) == {"under": ("unchanged", True), "over": ("increase", False)}


def test_baseline_can_be_named(repo):
    first = change(repo, {"t": 100_000}, {"t": 200_000})
    repo.commit()
    repo.record({"t": 200_000})
    repo.check()
    assert repo.check("--baseline", "HEAD~2", status=1)["results"][0]["baseline_commit"] == first
    repo.check(env={"PERF_BASELINE_COMMIT": first[:8]}, status=1)
    assert "nowhere" in repo.perfward("check", "--baseline", "nowhere", status=125).stderr


def test_runs_that_are_their_own_baseline_are_pointed_out(repo):
    change(repo, {"t": 1}, {"t": 1})
    assert not said(repo.check(), "own-baseline")
    assert "compared with themselves" in said(repo.check("--baseline", "HEAD"), "own-baseline")[0]
    repo.commit(files={})
    assert "the same files" in said(repo.check(), "own-baseline")[0]


def test_mistyped_label_is_never_green(place):
    place.record({"t": 1}, "--commit", "v1")
    place.record({"t": 1})
    assert "no run has the label 'v2'" in place.perfward("check", "--baseline", "v2", status=125).stderr
    place.perfward("accept")
    assert place.check()["notices"] == place.check("--baseline", "v1")["notices"] == []


def test_code_without_runs_is_never_green(repo):
    assert "nothing was measured" in repo.perfward("check", status=125).stderr
    repo.record({"t": 1})
    repo.commit()
    assert repo.check("--ignore", "all", "--window", "always", status=125)["pass"] is False
    repo.record({"t": 1}, env="arm")
    assert "runs in env 'arm'" in repo.perfward("check", "--env", "x86", status=125).stderr


def test_failed_command_is_unmeasured_and_nothing_excuses_it(repo):
    run = ("run", "--counter", "native", "-n", "t", "--")
    repo.perfward(*run, "true")
    repo.commit("Break\n\nMetric Increase: t\nMetric Decrease: t\n")
    repo.perfward(*run, "false", status=1)
    report = repo.check("--window", "50%", "--ignore", "all", status=1)
    assert {(result["verdict"], result["pass"]) for result in report["results"]} == {("unmeasured", False)}
    assert "status 1" in said(report, "command-failed")[0]
    assert repo.check("--window", "always", status=125)["pass"] is False


@needs_perf
def test_default_event_that_the_machine_lacks_is_said_once(repo):
    pretend_pmu(repo, present=False)
    for test in "ab":
        repo.perfward("run", "--counter", "perf", "-n", test, "--", "true")
    report = repo.check()
    [notice] = said(report, "event-unavailable")
    assert "could not count it: instructions:u / " in notice
    assert INSTRUCTIONS not in {result["metric"] for result in report["results"]}


def test_it_is_said_when_no_window_can_fail(repo):
    change(repo, {"t": 1}, {"t": 9}, metric="runtime/page-faults")
    assert said(repo.check(), "nothing-gated")
    assert not said(repo.check("--window", "abs=10"), "nothing-gated")


def test_shallow_clone_is_named_as_the_reason_for_no_baseline(repo, tmp_path):
    repo.commit()
    repo.git("clone", "-q", "--depth=1", f"file://{repo.path}", tmp_path / "shallow")
    repo.path = tmp_path / "shallow"
    repo.record({"t": 1})
    assert "git fetch --deepen" in said(repo.check(), "no-baseline")[0]


def test_other_counter_is_named_as_the_reason_for_no_baseline(repo):
    repo.record({"t": 1})
    repo.commit()
    repo.record({"t": 1}, metric="runtime/instructions:exact")
    report = repo.check(status=1)
    assert "tried" in said(report, "no-baseline")[0]
    assert "instructions:exact here but runtime/instructions:u" in said(report, "other-counter")[0]


def test_other_cpu_and_multiplexing_are_said_once(repo):
    baseline = repo.head()
    head = repo.commit()
    rows = [
        (commit, "local", test, "normal", INSTRUCTIONS, 5, cpu, state)
        for test in "ab"
        for commit, cpu, state in ((baseline, "Old", "scaled"), (head, "New", "counted"))
    ]
    import_rows(repo, ",cpu,state", *rows)
    report = repo.check()
    [cpu] = said(report, "other-cpu")
    assert "2 series came from another CPU model: 'Old', not 'New'" in cpu
    assert len(said(report, "multiplexed")) == 1


def test_series_with_attempts_on_both_sides_is_flaky(repo):
    repo.record({"shaky": 100, "slow": 100})
    head = repo.commit()
    attempts = {"shaky": (150, 100, 101), "slow": (150, 151, 149)}
    rows = [
        (head, "local", test, "normal", INSTRUCTIONS, value, attempt, f"r{attempt + 1:016x}")
        for test, values in attempts.items()
        for attempt, value in enumerate(values)
    ]
    import_rows(repo, ",attempt,run_id", *rows)
    report = repo.check("--window", "5%", status=1)
    assert {r["test"]: (r["flaky"], r["pass"]) for r in report["results"]} == {
        "shaky": (True, True),
        "slow": (False, False),
    }
    assert "'shaky'" in said(report, "flaky")[0]


def test_one_check_writes_several_reports(repo):
    change(repo, {"t": 1}, {"t": 10**6})
    done = repo.perfward("check", "--output", "json=a.json", "--output", "junit=a.xml", status=1)
    assert "Upper bound" in done.stdout
    assert json.loads((repo.path / "a.json").read_text())["pass"] is False
    assert "<failure" in (repo.path / "a.xml").read_text()
    assert repo.perfward("check", "--format", "json", "-o", "b.json", status=1).stdout == ""
    assert (repo.path / "b.json").read_text() == (repo.path / "a.json").read_text()
    assert "jsno" in repo.perfward("check", "-o", "jsno=c", status=125).stderr


def test_number_of_git_calls_does_not_grow(repo, tmp_path):
    log = tmp_path / "calls"
    wrapper = repo.write("../bin/git", f'#!/bin/sh\necho "$1" >>"{log}"\nexec "{shutil.which("git")}" "$@"\n')
    wrapper.chmod(0o755)

    def calls_after(commits):
        tests = [f"t{commits}-{i}" for i in range(commits)]
        for test in tests:
            repo.record({test: 1})
            repo.commit(
                f"Step\n\nMetric Increase: {test}\n", {f"perf-allow/{test}": "Metric Increase: x\n", test: ""}
            )
        repo.record(dict.fromkeys(tests, 10**6) | {"steady": 1})
        log.write_text("")
        report = repo.check(env={"PATH": f"{wrapper.parent}:{repo.env['PATH']}"})
        assert (
            len({result["baseline_commit"] for result in report["results"] if result["allowed"]}) == commits
        )
        return len(log.read_text().splitlines())

    assert calls_after(2) == calls_after(12) <= 9
