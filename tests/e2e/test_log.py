"""perfward log."""

import json

import pytest
from histories import grow, load, row


def log(place, *words):
    return json.loads(place.perfward("log", "--format", "json", *words).stdout)


@pytest.fixture
def commits(repo):
    """Twenty commits. At the eleventh, which allows it, 'up' rises by 20%; at the sixteenth 'down' halves."""
    made = grow(repo, range(10))
    made.append(repo.commit("Check bounds\n\nMetric Increase:\n    up\n"))
    made += grow(repo, range(10, 19))
    rows = []
    for i, commit in enumerate(made):
        rows += [row(commit, 1200 if i >= 10 else 1000, "up"), row(commit, 400 if i >= 15 else 800, "down")]
        rows.append(row(commit, 7, "flat", metric="runtime/page-faults", way="fast", env="arm"))
    load(repo, rows)
    return made


def test_many_series_get_a_sparkline_each(repo, commits):
    lines = {line.split()[0]: line for line in repo.perfward("log").stdout.splitlines() if line}
    assert "▁" * 10 + "█" * 10 in repo.perfward("log", env={"COLUMNS": "150"}).stdout
    assert lines["up"].split()[-5:-3] == ["1,200", "+20.00%"]
    assert lines["up"].endswith("1▲ 1◆")
    assert lines["down"].endswith("1▼")


def test_one_test_gets_a_plot_with_its_steps_and_allowances(repo, commits):
    text = repo.perfward("log", "up").stdout
    assert text.count("●") == 20
    assert f"▲ {commits[10][:10]}  Check bounds: +20.00%, 1,000 to 1,200, allowed" in text
    assert f"allowance in commit {commits[10][:10]}" in text


def test_changes_are_listed_by_commit_with_improvements(repo, commits):
    changes = log(repo, "--changes")["changes"]
    assert [(c["commit"], c["test"], round(c["percent"]), c["allowed_by"]) for c in changes] == [
        (commits[10], "up", 20, f"commit {commits[10][:10]}"),
        (commits[15], "down", -50, None),
    ]
    assert "-50.00%" in repo.perfward("log", "--changes").stdout


def test_a_step_across_unmeasured_commits_is_laid_at_none_of_them(repo):
    made = [
        *grow(repo, range(6)),
        repo.commit("Check bounds\n\nMetric Increase:\n    t\n"),
        *grow(repo, range(6, 13)),
    ]
    load(
        repo, [row(commit, 10**6 if i < 6 else 2 * 10**6) for i, commit in enumerate(made) if i not in (6, 7)]
    )
    (series,) = log(repo)["series"]
    (step,) = series["changes"]
    assert (step["since"], step["commit"], step["span"], step["own_percent"]) == (made[5], made[8], 3, None)
    assert series["allowances"][0]["added_in"] == {"commit": made[6], "subject": "Check bounds"}
    for words in ["t"], ["--changes"]:
        text = repo.perfward("log", *words).stdout
        assert f"{made[5][:10]}..{made[8][:10]}  somewhere in 3 commits" in text
        assert f"    {made[6][:10]}  Check bounds\n" in text
        assert "with 2 unmeasured between them" in text
    assert f"allowed by commit {made[6][:10]}" in text
    assert f"◆ {made[6][:10]}  Check bounds: allowance" in repo.perfward("log", "t").stdout


def test_a_step_beside_the_end_of_history_goes_to_the_commit_that_made_it(repo):
    values = [
        1154730,
        1154730,
        1156000,
        1156000,
        1156506,
        1156506,
        1158000,
        1156600,
        1156600,
        1173585,
        5419237,
        5461852,
    ]
    made = grow(repo, range(len(values)))
    load(repo, [row(commit, value) for commit, value in zip(made, values, strict=True)])
    assert [step["commit"] for step in log(repo, "--changes")["changes"] if step["percent"] > 100] == [
        made[10]
    ]


def test_a_step_that_several_commits_made_says_how_much_was_its_own(repo):
    values = [1000] * 10 + [1100] + [1200] * 10
    load(repo, [row(commit, value) for commit, value in zip(grow(repo, range(21)), values, strict=True)])
    (step,) = log(repo, "--changes")["changes"]
    assert (round(step["percent"]), step["own_percent"]) == (20, pytest.approx(9.5, abs=0.51))
    assert f"only +{step['own_percent']:.2f}% here" in repo.perfward("log", "--changes").stdout


def test_steps_are_no_noise_in_a_short_history(repo):
    values = [10**7] * 4 + [5 * 10**6] * 6 + [56 * 10**5] * 5 + [74 * 10**5]
    made = grow(repo, range(len(values)))
    load(repo, [row(commit, value) for commit, value in zip(made, values, strict=True)])
    assert log(repo)["series"][0]["noise_percent"] < 0.1


@pytest.mark.parametrize("words", [["-m", "page-*"], ["--way", "fast"], ["--env", "arm"], ["f*"]])
def test_filters_choose_series(repo, commits, words):
    assert [series["test"] for series in log(repo, *words)["series"]] == ["flat"]


def test_last_counts_measured_commits_when_head_has_no_run(repo, commits):
    repo.commit()
    found = log(repo, "--last", "6", "down")
    assert [commit["commit"] for commit in found["commits"]] == commits[-6:]
    assert found["series"][0]["values"] == [800] + [400] * 5
    assert "HEAD itself has no run" in repo.perfward("log").stdout


def test_outside_git_labels_come_in_order_of_time(place):
    load(place, [row("v9", 1), row("v10", 2), row("v1\x1b[2J", 3)])
    assert log(place)["series"][0]["values"] == [1, 2, 3]
    assert "\x1b" not in place.perfward("log").stdout


def test_nothing_to_show_is_an_error(repo):
    assert "nothing was measured" in repo.perfward("log", status=125).stderr
    repo.record({"parse": 1})
    assert "the nearest is 'parse'" in repo.perfward("log", "prase", status=125).stderr
    assert "no series" in repo.perfward("log", "-m", "cycles", status=125).stderr


@pytest.mark.parametrize("words", [["log"], ["replay", "--window", "learned"]])
def test_git_calls_do_not_grow_with_history(repo, commits, words):
    def count_calls(last):
        trace = repo.sandbox / f"trace-{last}"
        repo.perfward(*words, "--last", last, env={"GIT_TRACE": str(trace)})
        return trace.read_text().count("built-in: git")

    repo.perfward("log")  # the first look at imported commits asks for their trees
    assert 0 < count_calls(20) == count_calls(3)
