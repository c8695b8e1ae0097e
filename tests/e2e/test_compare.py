"""compare: two commits, ways or envs side by side."""

import json

import pytest
from checking import by_test, change, said, verdicts


def compare(place, *words, status=0):
    return json.loads(place.perfward("compare", "--format", "json", *words, status=status).stdout)


def test_any_two_commits_in_either_order(repo):
    first = change(repo, {"t": 10**6, "gone": 1}, {"t": 2 * 10**6, "fresh": 1})
    repo.commit()
    report = compare(repo, "HEAD~2", "HEAD~1", status=1)
    assert verdicts(report) == {"t": ("increase", False), "gone": ("missing", True), "fresh": ("new", True)}
    assert by_test(report)["t"]["baseline_commit"] == first
    assert verdicts(compare(repo, "HEAD~1", first, "t")) == {"t": ("decrease", True)}
    assert verdicts(compare(repo, first, first, "--window", "0%", "t")) == {"t": ("unchanged", True)}


def test_allowances_between_the_commits_count(repo):
    change(repo, {"t": 10**6}, {"t": 2 * 10**6}, "Go\n\nMetric Increase: t\n")
    assert compare(repo, "HEAD~1", "HEAD")["results"][0]["allowed"]


@pytest.mark.parametrize("axis", ["way", "env"])
def test_ways_and_envs(repo, axis):
    for name, value in (("slow", 200), ("fast", 100), ("other", 1)):
        repo.record({"t": value}, **{axis: name})
    for by in ((), ("--by", axis)):
        [result] = compare(repo, *by, "slow", "fast", "--window", "5%", status=1)["results"]
        assert (result[axis], result["expected"], result["actual"]) == ("fast", 200, 100)
    assert f"no run of {axis} 'fsat'" in repo.perfward("compare", "slow", "fsat", status=125).stderr


def test_env_comes_from_where_check_takes_it(repo):
    repo.record({"t": 1}, env="arm")
    change(repo, {"t": 1}, {"t": 1})
    repo.record({"t": 10**6}, env="arm")
    compare(repo, "HEAD~", "HEAD", status=1)
    repo.perfward("compare", "HEAD~", "HEAD", env={"TEST_ENV": "local"})


def test_labels_outside_git(place):
    place.record({"t": 5}, "--commit", "old")
    place.record({"t": 6}, "--commit", "new")
    assert verdicts(compare(place, "old", "new", "--window", "0%", status=1)) == {"t": ("increase", False)}
    compare(place, "old", "new", "--config", place.write("other.ini", "[window]\nwindow = 0%\n"), status=1)


def test_side_without_runs_cannot_be_judged(repo):
    repo.commit()
    repo.record({"t": 1})
    for sides in (("HEAD~1", "HEAD"), ("HEAD", "HEAD~1")):
        assert "no run of commit 'HEAD~1'" in repo.perfward("compare", *sides, status=125).stderr


def test_sides_without_a_series_in_common_are_judged_with_a_warning(repo):
    change(repo, {"old": 1}, {"fresh": 9})
    report = compare(repo, "HEAD~", "HEAD")
    assert verdicts(report) == {"old": ("missing", True), "fresh": ("new", True)}
    assert "'HEAD~' has no value for these series" in said(report, "no-baseline")[0]
    assert verdicts(compare(repo, "HEAD~", "HEAD", "fresh")) == {"fresh": ("new", True)}
    compare(repo, "HEAD~", "HEAD", "--strict", status=1)
    compare(repo, "HEAD~", "HEAD", "--window", "max=8", status=1)


def test_side_whose_runs_all_failed_cannot_be_judged(place):
    for label, command, status in [("old", "false", 1), ("new", "true", 0)]:
        place.perfward("run", "-n", "t", "--counter=native", "--commit", label, "--", command, status=status)
    assert "no run of 'old' has a value" in place.perfward("compare", "old", "new", status=125).stderr
