"""A change of counter never lets a suite pass as new: gate measures the base again, and else it fails."""

import itertools
import json

import pytest
from checking import said, verdicts
from comparing import INI, judge, loop, start_loop
from pmu import pretend_pmu
from support import needs, needs_exact, needs_perf

NAMES = [f"runtime/instructions:{name}" for name in ("exact", "cachegrind", "u")]
EXACT, CACHEGRIND, _ = NAMES
SLOWER = {"loop.c": loop(1_200_000)}


def both_valgrinds(test):
    """Runs a test with each of Valgrind's counters as `old`, and the other as `new`."""
    orders = pytest.mark.parametrize(("old", "new"), [("cachegrind", "exact"), ("exact", "cachegrind")])
    return needs_exact(needs("valgrind")(orders(test)))


def change_counter(repo, before, after, old=CACHEGRIND, new=EXACT):
    repo.record(before, metric=old)
    repo.commit()
    repo.record(after, metric=new)


def of_metric(report, metric):
    return verdicts({"results": [result for result in report["results"] if result["metric"] == metric]})


@pytest.mark.parametrize(("old", "new"), itertools.permutations(NAMES, 2))
def test_check_fails_once_and_only_for_tests_that_the_baseline_had(repo, old, new):
    change_counter(repo, {"old": 10**6}, {"old": 10**6, "added": 10**6}, old, new)
    report = repo.check(status=1)
    assert of_metric(report, new) == {"old": ("new", False), "added": ("new", True)}
    assert f"{new} here but {old} at its baseline" in said(report, "other-counter")[0]
    assert f"has only {old}, which cannot be compared" in repo.perfward("check", status=1).stdout
    repo.perfward("check", "added")
    repo.perfward("check", "--window", "always")
    repo.perfward("compare", "HEAD~", "HEAD", status=1)
    repo.perfward("replay")

    repo.commit()
    repo.record({"old": 10**6, "added": 10**6}, metric=new)
    repo.perfward("check", "--strict")


def test_the_other_count_is_found_behind_commits_that_lack_the_test(repo):
    repo.record({"t": 10**6}, metric=CACHEGRIND)
    repo.commit()
    change_counter(repo, {"other": 10**6}, {"t": 10**6})
    assert of_metric(repo.check(status=1), EXACT) == {"t": ("new", False)}


def test_a_second_counter_beside_the_first_is_only_new(repo):
    change_counter(repo, {"t": 10**6}, {"t": 10**6})
    repo.record({"t": 10**6}, metric=CACHEGRIND)
    assert of_metric(repo.check(), EXACT) == {"t": ("new", True)}


@pytest.mark.parametrize("new", ["compile_time/instructions:exact", "runtime/instructions:exact@region"])
def test_another_part_of_a_test_is_only_new(repo, new):
    change_counter(repo, {"t": 10**6}, {"t": 10**6}, new=new)
    assert of_metric(repo.check(), new) == {"t": ("new", True)}


@pytest.mark.parametrize("value", [900_000, 1_000_000, 1_100_000])
def test_accept_starts_afresh_but_allows_no_larger_change(repo, value):
    change_counter(repo, {"t": 10**6}, {"t": value})
    assert "will still fail" not in repo.perfward("accept", "--amend").stderr
    assert of_metric(repo.check(), EXACT) == {"t": ("new", True)}
    repo.record({"t": 2 * 10**6}, metric=EXACT)
    assert "allows only up to" in repo.perfward("check", status=1).stdout


def test_outside_git_accept_pins_the_new_counters_values(place):
    place.record({"t": 10**6}, metric=CACHEGRIND)
    place.perfward("accept")
    place.record({"t": 10**6}, "--commit", "later", metric=EXACT)
    place.perfward("check", "--commit", "later", status=1)
    place.perfward("accept", "--commit", "later")
    place.perfward("check", "--commit", "later")


@both_valgrinds
@pytest.mark.parametrize("is_slower", [False, True])
def test_gate_measures_the_base_with_the_new_counter(repo, old, new, is_slower):
    start_loop(repo, INI + "stat = size=1\n")
    judge(repo, "gate", "--counter", old)
    repo.commit(files=SLOWER if is_slower else None)
    report = judge(repo, "gate", "--counter", new, status=int(is_slower))
    assert of_metric(report, f"runtime/instructions:{new}") == {
        "loop": ("increase", False) if is_slower else ("unchanged", True)
    }
    assert report.said("base-measured") and not report.said("other-counter")


@both_valgrinds
@pytest.mark.parametrize("words", [[], ["--against", "HEAD~"]])
def test_a_commit_that_names_another_counter_is_compared_under_that(repo, old, new, words):
    start_loop(repo, f"[settings]\ncounter = {old}\n{INI}")
    repo.commit(files=SLOWER | {"perfward.ini": f"[settings]\ncounter = {new}\n{INI}"})
    report = json.loads(repo.perfward("gate", *words, "--format", "json", status=1).stdout)
    assert of_metric(report, f"runtime/instructions:{new}") == {"loop": ("increase", False)}


@both_valgrinds
@pytest.mark.parametrize("may_measure", [False, True])
def test_gate_fails_where_the_base_cannot_be_measured_again(repo, old, new, may_measure):
    needing = INI.replace("setup = ", "setup = test ! -e $HOME/gone && ")
    start_loop(repo, needing)
    judge(repo, "gate", "--counter", old)
    repo.write("../home/gone", "")
    repo.commit(files={"perfward.ini": INI})
    words = [] if may_measure else ["--measure-base", "never"]
    report = judge(repo, "gate", "--counter", new, *words, status=1)
    assert of_metric(report, f"runtime/instructions:{new}") == {"loop": ("new", False)}
    assert "other-counter" in report.warnings and ("base-failed" in report.warnings) == may_measure


@needs_exact
@needs_perf
def test_a_runner_that_loses_its_pmu_measures_the_base_again(repo):
    start_loop(repo)
    pretend_pmu(repo, present=True)
    assert judge(repo, "gate", "--counter", "auto").only["metric"] == "runtime/instructions:u"
    repo.commit(files=SLOWER)
    del repo.env["LD_PRELOAD"]
    assert of_metric(judge(repo, "gate", status=1), EXACT) == {"loop": ("increase", False)}


@both_valgrinds
@pytest.mark.parametrize(("when", "verdict"), [("never", "new"), ("auto", "increase")])
def test_no_shard_passes(repo, old, new, when, verdict):
    start_loop(repo, INI + INI.replace("[test loop]", "[test second]"))
    for shard in ("1/2", "2/2"):
        judge(repo, "gate", "--counter", old, "--shard", shard)
    repo.commit(files=SLOWER)
    found = {}
    for shard in ("1/2", "2/2"):
        report = judge(repo, "gate", "--counter", new, "--shard", shard, "--measure-base", when, status=1)
        found |= of_metric(report, f"runtime/instructions:{new}")
    assert found == {"loop": (verdict, False), "second": (verdict, False)}
    repo.perfward("check", status=1)
