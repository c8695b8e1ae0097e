"""Which runs are the actual value, and which the baseline."""

import json
import random

import pytest
from checking import said
from histories import METRIC, grow, load, results, row

FAILED = {"failed": "true", "exit_status": 1}
CI = {"counter": "ghc-ci-notes"}


def only(place, *words):
    (result,) = results(place, *words).values()
    return result


def found(place, *words):
    result = only(place, *words)
    return result["expected"], result["baseline_commit"]


def test_both_sides_are_the_median_of_their_newest_run(repo):
    base = repo.head()
    repo.record({"t": 600})
    repo.record({"t": [100, 110, 400]})
    repo.commit()
    repo.record({"t": 7})
    repo.record({"t": [1, 300, 9000]})
    assert (only(repo)["actual"], *found(repo)) == (300, 110, base)


def random_runs(dice, commit, factor):
    """Rows of a few runs, each of a few attempts, each of a few skewed samples."""
    rows = []
    for _ in range(dice.randint(1, 3)):
        for attempt in range(dice.choice([1, 1, 2, 3, 4])):
            run = row(commit, 0, attempt=attempt)
            rows += [
                run | {"value": factor * int(1000 * dice.paretovariate(2))} for _ in range(dice.randint(1, 6))
            ]
    return rows


@pytest.mark.parametrize("seed", range(3))
def test_every_verb_sees_no_change_in_the_same_samples_and_20_percent_in_samples_20_percent_higher(
    repo, seed
):
    def output(*words):
        return json.loads(repo.perfward(*words, "--format", "json", status=(0, 1)).stdout)

    first, same, higher = grow(repo, "abc")
    tests = [f"t{n:02}" for n in range(40)]
    rows = [
        fields | {"test": test}
        for commit, factor in ((first, 5), (same, 5), (higher, 6))
        for test in tests
        for fields in random_runs(random.Random(f"{seed}{test}"), commit, factor)
    ]
    load(repo, rows)

    values = {series["test"]: series["values"] for series in output("log")["series"]}
    assert [(b / a, c / a) for a, b, c in values.values()] == [(1, pytest.approx(1.2))] * len(tests)
    unchanged = [(test, a, a) for test, (a, _, _) in values.items()]
    risen = [(test, a, c) for test, (a, _, c) in values.items()]
    (replayed,) = output("replay", "--window=0%")["failures"]
    for report, wanted in [
        (output("check", "--commit", same), unchanged),
        (output("compare", first, same), unchanged),
        (output("check"), risen),
        (output("compare", first, higher), risen),
        (replayed, risen),
    ]:
        assert [(r["test"], r["expected"], r["actual"]) for r in report["results"]] == wanted
    bisected = output("bisect", "t00", "--good", first)
    assert (bisected["test"], bisected["before"], bisected["after"]) == risen[0]


def test_the_pin_is_the_value_that_was_accepted(place):
    dice = random.Random(1)
    rows = [fields | {"test": f"whole{n}"} for n in range(20) for fields in random_runs(dice, "work", 1)]
    rows += [fields | {"test": f"part{n}"} for n in range(20) for fields in random_runs(dice, "work", 0.1)]
    load(place, rows)
    place.perfward("accept")
    for window in ("0%", "10%"):
        pinned = place.check("--window", window, status=0)["results"]
        assert pinned == place.check("--window", window, "--baseline", "work")["results"]


def test_a_whole_median_of_fractions_is_pinned_without_the_rounding_of_counts(place):
    place.record({"t": [2.5, 5, 7.5]}, metric="runtime/score")
    place.perfward("accept")
    place.record({"t": [3, 6, 9]}, metric="runtime/score")
    (result,) = place.check("--window", "1%", status=1)["results"]
    assert (result["expected"], result["upper"]) == (5, 5.05)


def test_a_failed_run_takes_no_value_from_a_baseline(repo):
    old, base, head = grow(repo, "abc")
    load(repo, [row(old, 1), row(base, 5), row(base, 9, **FAILED), row(head, 5)])
    assert found(repo) == (5, base)


def test_lines_of_ghcs_notes_are_samples_whenever_they_were_pulled(repo):
    base, head = grow(repo, "ab")
    load(repo, [*(row(base, value, counter="ghc-notes") for value in (10, 20, 90)), row(head, 20)])
    assert found(repo) == (20, base)


def test_repeats_that_did_unlike_work_draw_a_warning(repo):
    repo.record(
        {"cached": [9000, 100, 100], "pair": [9000, 100], "even": [190, 100, 100], "late": [100, 100, 9000]}
    )
    repo.record({"cached": [9000, 100, 100]}, metric="runtime/wall-time")
    (notice,) = said(repo.check(), "unlike-repeats")
    assert "the median of 2 series hides a first repeat" in notice and "of 'cached'" in notice


def test_a_new_import_is_newest_even_with_an_earlier_value(repo):
    for values in ({"a": 100}, {"a": 150}, {"a": 100, "b": 1}):
        repo.record(values)
    assert results(repo)["local", "a", METRIC]["actual"] == 100


def test_the_largest_counts_stay_exact(repo):
    count = 2**63 - 25
    repo.record({"t": [count] * 7})
    repo.commit()
    repo.record({"t": count - 1})
    assert (only(repo)["expected"], only(repo)["actual"]) == (count, count - 1)


@pytest.mark.parametrize(("back", "expected"), [(1000, 5), (1001, None)])
def test_the_search_goes_a_thousand_back(repo, back, expected):
    commits = grow(repo, range(back + 1))
    load(repo, [row(commits[0], 5), row(commits[-1], 5)])
    assert only(repo)["expected"] == expected


def test_a_failed_run_hides_older_values_of_its_phase_only(repo):
    base, head = grow(repo, "ab")
    metrics = [METRIC, "runtime/earlier", "compile_time/instructions:u"]
    load(repo, [row(commit, 5, metric=metric) for commit in (base, head) for metric in metrics])
    load(repo, [row(base, 5, metric="runtime/never-reached"), row(head, 5, **FAILED)])
    assert {metric: result["verdict"] for (_, _, metric), result in results(repo).items()} == {
        METRIC: "unmeasured",
        "runtime/earlier": "unmeasured",
        "runtime/never-reached": "unmeasured",
        "compile_time/instructions:u": "unchanged",
    }


@pytest.mark.parametrize(
    ("attempts", "actual"),
    [([120, 100], 100), ([120, 100, 101], 101), ([120, 100, 119], 119), ([130, 100, 121, 122], 121)],
)
def test_retries_give_the_median_of_an_odd_number_of_attempts(repo, attempts, actual):
    base, head = grow(repo, "ab")
    load(
        repo,
        [row(base, 100), row(head, 1), *(row(head, value, attempt=n) for n, value in enumerate(attempts))],
    )
    assert (only(repo)["actual"], only(repo)["attempts"]) == (actual, len(attempts))


def test_units_are_converted_and_what_cannot_be_compared_is_passed_over(repo):
    good, other_unit, narrowed, head = grow(repo, "abcd")
    load(repo, [row(good, 4000, unit="ms"), row(good, 3, unit="s"), row(other_unit, 9, unit="bytes")])
    load(repo, [row(narrowed, 9, unit="ms", user_only="true"), row(head, 3000, unit="ms")])
    assert found(repo) == (3000, good)


def test_missing_is_of_the_nearest_commit_in_envs_that_were_measured(repo):
    old, base, head = grow(repo, "abc")
    load(
        repo,
        [row(old, 1, "retired"), row(base, 1), row(base, 1, "gone"), row(base, 1, env="arm"), row(head, 1)],
    )
    assert {key[:2]: result["verdict"] for key, result in results(repo).items()} == {
        ("local", "t"): "unchanged",
        ("local", "gone"): "missing",
    }


def test_modified_files_start_at_head_and_count_only_their_own_runs(repo):
    head = repo.commit(files={"code": "1"})
    repo.record({"t": 100})
    repo.write("code", "2")
    repo.record({"t": 200})
    assert (only(repo)["actual"], *found(repo)) == (200, 100, head)
    repo.write("code", "3")
    repo.perfward("check", status=125)
    repo.commit(files={"code": "4"})
    repo.record({"t": 100})
    assert found(repo) == (100, head)


@pytest.mark.parametrize("files", [None, {}], ids=["changes", "empty commits"])
def test_an_amended_commit_keeps_its_runs(repo, files):
    repo.record({"t": 100})
    repo.commit(files=files)
    repo.record({"t": 120})
    repo.git("commit", "-q", "--amend", "--allow-empty", "-m", "Reworded")
    amended = repo.head()
    assert (only(repo)["actual"], only(repo)["expected"]) == (120, 100)
    repo.commit(files=files)
    repo.record({"t": 121})
    assert found(repo) == (120, amended)


def test_an_ancestor_never_borrows_the_runs_being_judged(repo):
    *_, head = grow(repo, "aba")
    load(repo, [row(head, 5)])
    assert only(repo)["verdict"] == "new"


def test_empty_commits_report_the_ancestor_that_was_measured(repo):
    measured, *_, head = grow(repo, "aaab")
    load(repo, [row(measured, 5), row(head, 5)])
    assert found(repo) == (5, measured)


def test_trees_are_found_for_a_store_that_cannot_note_them(repo):
    (topic,) = grow(repo, "a", branch="topic")
    squashed, head = grow(repo, "ab")
    load(repo, [row(topic, 5), row(head, 5)])
    (repo.path / ".git/perfward/store.db").chmod(0o444)
    assert found(repo) == (5, squashed)


def test_ci_notes_count_only_where_there_is_nothing_else(repo):
    old, base, head = grow(repo, "abc")
    load(
        repo, [row(base, 1, "both"), row(base, 9, "both", **CI), row(old, 1, "ci"), row(base, 9, "ci", **CI)]
    )
    load(repo, [row(head, 1, "both"), row(head, 9, "both", **CI), row(head, 9, "ci")])
    assert {key[1]: (r["actual"], r["expected"]) for key, r in results(repo).items()} == {
        "both": (1, 1),
        "ci": (9, 9),
    }


def test_later_runs_do_not_alter_the_pin(place):
    place.record({"t": 50})
    place.record({"t": 100})
    place.perfward("accept")
    place.record({"t": 200})
    assert (only(place)["actual"], only(place)["expected"]) == (200, 100)
    assert [sample["value"] for sample in place.samples()] == [50, 100, 200]
    place.perfward("accept")
    assert only(place)["expected"] == 200


def test_pinning_keeps_the_baseline_of_a_test_that_fails(place):
    load(place, [row("work", 1, "a"), row("work", 2, "b")])
    place.perfward("accept")
    load(place, [row("work", 9, "b", **FAILED)])
    place.perfward("accept", status=None)
    load(place, [row("work", 3, "b")])
    assert results(place)["local", "b", METRIC]["expected"] == 2


def naive_baseline(key, ancestors, trees, rows, judged):
    """The value at the nearest ancestor that has one, by the rules as the manual words them."""
    for place, commit in enumerate(ancestors):
        source = commit
        if not any(r["commit"] == commit for r in rows):
            lent = [r for r in rows if trees[r["commit"]] == trees[commit] and r["commit"] != judged]
            source = max(lent, key=lambda r: r["time_ms"])["commit"] if lent else None
            rest = ancestors[place:]
            in_a_row = rest[: next((n for n, c in enumerate(rest) if trees[c] != trees[commit]), len(rest))]
            if source in in_a_row:
                continue
        values = [
            r["value"]
            for r in rows
            if r["commit"] == source and (r["env"], r["test"], r["metric"]) == key and not r.get("failed")
        ]
        if values:
            return values[-1]
    return None


@pytest.mark.parametrize("seed", range(12))
def test_the_baseline_equals_a_naive_walk(repo, seed):
    dice = random.Random(seed)
    contents = [dice.randrange(dice.choice([4, 40, 4000])) for _ in range(60)]
    side = grow(repo, contents[:20], branch="side")
    line = grow(repo, contents[20:])
    trees = dict(zip(side + line, contents, strict=True))
    keys = [(env, f"t{n}", f"runtime/m{m}") for env in "xy" for n in range(8) for m in range(2)]
    heads = dice.sample(line[10:], 3)

    rows = []
    for commit in dice.sample(list(trees), 30) + heads:
        for env, test, metric in dice.choices(keys, k=60 if commit in heads else dice.choice([1, 3, 12])):
            outcome = FAILED if dice.random() < 0.1 else {}
            rows.append(row(commit, dice.randrange(1, 99) * 840, test, env=env, metric=metric, **outcome))
    load(repo, dice.sample(rows, len(rows)))

    for head in heads:
        repo.git("checkout", "-q", head)
        ancestors = line[: line.index(head)][::-1]
        got = results(repo)
        assert {(r["env"], r["test"], r["metric"]) for r in rows if r["commit"] == head} <= set(got)
        for key, result in got.items():
            if result["verdict"] != "missing":
                assert result["expected"] == naive_baseline(key, ancestors, trees, rows, head), key
