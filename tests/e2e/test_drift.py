"""check --drift: slow decay in steps that each pass."""

import random

import pytest
from checking import INSTRUCTIONS, import_rows, said, verdicts

DRIFT = ("--window", "2%", "--drift", "3%")


def walk(repo, *steps, level=1_000_000):
    """Commits each step: a rise in percent, or that and a message. Gives the commits and the last value."""
    rows = []
    for step in steps:
        percent, message = step if isinstance(step, tuple) else (step, "Step")
        level = round(level * (1 + percent / 100))
        rows.append((repo.commit(message), "local", "t", "normal", INSTRUCTIONS, level))
    import_rows(repo, "", *rows)
    return [row[0] for row in rows], level


def test_creep_past_the_budget_fails_and_names_its_commits(repo):
    commits, _ = walk(repo, 0, 0.5, (1.8, "The big one"), 1, 0.5)
    repo.check("--window", "2%")
    repo.check("--window", "2%", "--drift", "4%")
    report = repo.check(*DRIFT, "--ignore", "all", status=1)
    assert verdicts(report) == {"t": ("drift", False)}
    assert [step["commit"] for step in report["results"][0]["drift"]["contributors"][:2]] == commits[2:4]
    assert "The big one" in repo.perfward("check", *DRIFT, status=1).stdout


def test_span_and_budget_are_settings(repo):
    walk(repo, 0, 1, 1, 1, 1)
    repo.write("perfward.ini", "[settings]\ndrift = 3%\n[window]\nwindow = 2%\n")
    repo.check(status=1)
    repo.check("--drift", "off")
    repo.check("--drift-span", "2")
    assert "'3'" in repo.perfward("check", "--drift", "3", status=125).stderr


def test_drift_follows_the_sides_of_the_window(repo):
    walk(repo, 0, -1, -1, -1, -1)
    repo.check(*DRIFT, status=1)
    repo.check("--window", "+2%", "--drift", "3%")
    repo.check("--window", "always", "--drift", "3%")
    repo.check("--window", "2%,floor=50000", "--drift", "3%")


def test_allowed_step_does_not_count_but_the_creep_around_it_does(repo):
    _, level = walk(repo, 0, 1, (20, "Feature\n\nMetric Increase: t\n"), 1)
    repo.check(*DRIFT)
    walk(repo, 1.5, level=level)
    result = repo.check(*DRIFT, status=1)["results"][0]
    assert result["verdict"] == "drift"


def test_step_allowed_by_a_file_stays_allowed_after_the_file_is_removed(repo):
    _, level = walk(repo, 0, 0)
    repo.commit("Allow", {"perf-allow/a": "Metric Increase: t\n", "code": ""})
    _, level = walk(repo, 20, 0, level=level)
    repo.git("rm", "-q", "perf-allow/a")
    walk(repo, 0, level=level)
    repo.check(*DRIFT)


def test_printed_allowance_clears_the_drift_for_good(repo):
    _, level = walk(repo, 0, 1, 1, 1, 1)
    assert "drift='reset'" in repo.perfward("accept", "--amend", *DRIFT).stdout
    assert verdicts(repo.check(*DRIFT)) == {"t": ("unchanged", True)}
    _, level = walk(repo, 1, 1, level=level)
    repo.check(*DRIFT)
    walk(repo, 1, 1, level=level)
    repo.check(*DRIFT, status=1)


def test_plain_allowance_clears_it_too(repo):
    walk(repo, 0, 1.5, 1.5, 1.5, (0, "Accept\n\nMetric Increase: t\n"))
    repo.check(*DRIFT)


def test_noise_is_not_drift(repo):
    noise = random.Random(7)
    commits = [repo.commit() for _ in range(30)]
    rows = [
        (commit, "local", f"t{test}", "normal", INSTRUCTIONS, round(noise.gauss(1e6, 2e4)))
        for commit in commits
        for test in range(100)
    ]
    import_rows(repo, "", *rows)
    results = repo.check("--window", "20%", "--drift", "3%", status=None)["results"]
    assert sum(result["verdict"] == "drift" for result in results) <= 1


@pytest.mark.parametrize("depth", [1, 3])
def test_shallow_clone_that_hides_the_creep_says_so(repo, tmp_path, depth):
    walk(repo, 0, 1, 1, 1, 1)
    assert not said(repo.check(*DRIFT, status=1), "short-drift")
    words = (*DRIFT, "--db", repo.path / ".git/perfward/store.db")
    repo.git("clone", "-q", f"--depth={depth}", f"file://{repo.path}", tmp_path / "shallow")
    repo.path = tmp_path / "shallow"
    [notice] = said(repo.check(*words), "short-drift")
    assert f"over {depth - 1} of 50 commits, as the clone is shallow" in notice
    assert bool(said(repo.check(*words, "--drift-span", "2"), "short-drift")) == (depth == 1)


def test_span_without_a_measured_commit_says_so(repo):
    walk(repo, 0)
    for _ in range(3):
        repo.commit()
    walk(repo, 0)
    assert "drift was not judged" in said(repo.check(*DRIFT, "--drift-span", "2"), "short-drift")[0]
    assert not said(repo.check(*DRIFT), "short-drift")
