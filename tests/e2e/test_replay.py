"""perfward replay."""

import json
import random
import re

import pytest
from histories import grow, load, row

FIELDS = ("env", "test", "verdict", "actual", "expected", "lower", "upper", "baseline_commit")
AWKWARD = ["a*", "a?", "ab", "[a]", "a ;b", "#a", '"a"', "'a", "a\\", "a\\*", "a\nb", "a\x01b", "axb"]
AWKWARD += ["a\u00a0b", "é=ü:", "a\n[window]", "*" * 3000]


def replay(place, *words, **options):
    return json.loads(place.perfward("replay", "--format", "json", *words, **options).stdout)


def failed(place, *words, **options):
    return [failure["commit"] for failure in replay(place, *words, **options)["failures"]]


def make_rough_history(repo):
    """Noise that tests share, steps, gaps, repeats, failed runs, two envs, and allowances of each kind."""
    chance = random.Random(6)
    commits = grow(repo, range(14))
    commits.append(repo.commit("Allow\n\nMetric Increase:\n    t0\n"))
    commits += grow(repo, range(20, 26))
    commits.append(repo.commit("File", {"perf-allow/a": "Metric Increase (up_to='30%'):\n    t1\n    t2\n"}))
    repo.git("checkout", "-qb", "side")
    repo.commit("Side\n\nMetric Increase:\n    t3\n")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "side")
    commits += [repo.head(), *grow(repo, range(30, 45))]

    steps = {0: (14, 1.2), 1: (21, 1.2), 2: (21, 1.6), 3: (22, 1.2), 4: (30, 0.8), 5: (10, 1.2)}
    rows = []
    for i, commit in enumerate(commits):
        machine = chance.gauss(1, 0.01)
        for test, (at, factor) in steps.items():
            for env in ["local", "arm"][: 1 + (i % 3 == 0)]:
                if chance.random() < 0.1 or i == 5:
                    continue
                level = 1e6 * machine * (factor if i >= at else 1)
                fields = {"env": env, "status": int(i == 27 and test > 3)}
                for _ in range(chance.choice([1, 2])):
                    rows.append(row(commit, round(chance.gauss(level, 3000)), f"t{test}", **fields))
    load(repo, rows)
    return commits


def compare_with_check(repo, commits, *words):
    """Asserts that replay fails at each commit what check fails there, and returns the replay."""

    def essence(results):
        return [[result[field] for field in FIELDS] for result in results]

    found = replay(repo, *words)
    replayed = {failure["commit"]: essence(failure["results"]) for failure in found["failures"]}
    for commit in commits:
        repo.git("checkout", "-q", commit)
        checked = [result for result in repo.check(*words, status=None)["results"] if not result["pass"]]
        assert sorted(replayed.get(commit, [])) == sorted(essence(checked)), commits.index(commit)
    return found


@pytest.mark.parametrize(
    "words", [["--window=2%", "--strict"], ["--window=learned"], ["--window=abs=9000", "--ignore=decreases"]]
)
def test_replay_agrees_with_check_at_every_commit(repo, words):
    found = compare_with_check(repo, make_rough_history(repo), *words)
    assert found["failures"] and found["allowed"] >= 3


def test_replay_judges_drift_as_check_does(repo):
    commits = make_rough_history(repo)
    repo.write("perfward.ini", "[settings]\ndrift = 10%\ndrift-span = 12\n[window]\nwindow = 25%\n")
    found = compare_with_check(repo, commits)
    assert "drift" in {result["verdict"] for failure in found["failures"] for result in failure["results"]}
    assert re.search(r"t5: runtime/instructions:u drifted by \+[12]\d\.\d\d%", repo.perfward("replay").stdout)


def test_replay_agrees_with_check_on_borrowed_runs_changed_forms_and_removed_files(repo):
    (side,) = grow(repo, "s", branch="side")
    commits = grow(repo, [*range(10), "s", "s", 3, *range(20, 32)])
    repo.commit("Allow", {"perf-allow/a": "Metric Increase: t\n"})
    repo.git("rm", "-q", "perf-allow/a")
    commits.append(repo.commit("Regret"))
    rows = [row(side, 1500), row(commits[-1], 9000)]
    for i, commit in enumerate(commits[:-1]):
        if i not in (10, 11, 12):
            rows.append(row(commit, 1000 + i % 3))
            rows.append(row(commit, 1000 + 30 * (i == 9) + i % 2, "narrowed", user_only=str(i > 15).lower()))
    load(repo, rows)
    found = compare_with_check(repo, commits[:11] + commits[12:], "--window=learned")
    assert {commits[9], commits[10], commits[-1]} <= {failure["commit"] for failure in found["failures"]}


def test_windows_come_from_flags_then_the_variable_then_the_file(repo):
    commits = grow(repo, range(3))
    load(repo, [row(commit, value) for commit, value in zip(commits, [1000, 1030, 1100], strict=True)])
    repo.write("perfward.ini", "[window]\nwindow = 1%\n")
    variable = {"PERFWARD_WINDOW": "5%"}
    assert failed(repo) == commits[1:]
    assert failed(repo, "--last", "1") == failed(repo, env=variable) == commits[2:]
    assert failed(repo, "--window", "9%", env=variable) == []


def test_pasted_suggestions_are_quiet_whatever_the_names(repo):
    chance = random.Random(2)
    widths = {name: chance.uniform(0.001, 0.3) for name in AWKWARD}
    rows = []
    for commit in grow(repo, range(6)):
        rows += [row(commit, chance.gauss(5, width), name, way=name[:9]) for name, width in widths.items()]
        rows.append(row(commit, chance.choice([0, -3, 12]), "zero", metric="runtime/a [b]"))
    load(repo, rows)
    repo.write("perfward.ini", "[window]\nwindow = 0%\n")
    assert len(failed(repo)) == 5

    repo.write("perfward.ini", "[window]\nwindow = 0%\n" + repo.perfward("replay").stdout)
    after = replay(repo)
    assert after["failures"] == []
    assert after["gated"] == 5 * (len(AWKWARD) + 1)
    plain = [s for s in after["suggestions"] if s["test"].isprintable() and len(s["test"]) < 99]
    assert [s["replayed_window"] for s in plain] == [s["window"] for s in plain]


def test_real_steps_are_named_and_set_aside_on_request(repo):
    commits = grow(repo, range(24))
    load(repo, [row(c, (1_200_000 if i >= 12 else 1_000_000) + i % 2 * 4000) for i, c in enumerate(commits)])
    text = repo.perfward("replay").stdout
    assert f"window = +20%,floor=10000\n# lets through a real step: +19.52% at {commits[12][:10]}" in text
    assert "# 1 commit would have failed." in text

    config = replay(repo, "--catch-steps")["config"]
    assert "window = +0.4%,floor=10000\n# sets aside" in config
    repo.write("perfward.ini", config)
    assert failed(repo) == [commits[12]]
    assert len(failed(repo, "--window", "+0.39%")) > 1


def test_a_policy_that_cannot_fail_says_so(place):
    load(place, [row(label, 5, metric="runtime/wall-time") for label in "ab"])
    assert "No commit could have failed" in place.perfward("replay").stdout


def test_window_that_matches_no_metric_is_pointed_out(place):
    load(place, [row(label, 5) for label in "ab"])
    assert (
        "# The window 'cycels=1%' matched no metric"
        in place.perfward("replay", "--window", "cycels=1%").stdout
    )
    assert "matched no" not in place.perfward("replay", "--window", "instr*=1%").stdout
