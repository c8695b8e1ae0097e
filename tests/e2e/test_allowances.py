"""Allowances in their three places, and accept."""

import json

import pytest
from checking import by_test, change, said
from support import ours_and_shared

BLOCK = "Metric Increase:\n    t\n"
BEFORE, AFTER = {"t": 1_000_000}, {"t": 1_200_000}
METRICS = ("compile_time/bytes allocated", "compile_time/max_bytes_used", "runtime/bytes allocated")
ENVS, WAYS = ("x86_64-linux", "x86_64-darwin"), ("normal", "optasm")


def cases(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def judge_with(place, tests):
    """Gives a function from a text to the changes that it allows, and the notices of malformed blocks."""
    series = [
        (env, test, way, metric) for env in ENVS for test in tests for way in WAYS for metric in METRICS
    ]
    for label, value in (("base", 100), ("increase", 200), ("decrease", 50)):
        rows = "".join("\t".join(key) + f"\t{value}\n" for key in series)
        place.perfward("import", "--commit", label, place.write("rows.tsv", rows))

    def judge(text):
        words = ("--baseline", "base", "--window", "1%", "--allow-file", place.write("message", text))
        reports = [place.check("--commit", label, *words, status=None) for label in ("increase", "decrease")]
        fields = ("verdict", "env", "test", "way", "metric")
        allowed = {
            tuple(r[f] for f in fields) for report in reports for r in report["results"] if r["allowed"]
        }
        return allowed, said(reports[0], "malformed-allowance")

    return judge


def expand(test, direction, metrics=(), options=None):
    options = options or {}
    return {
        (direction, env, test, way, metric)
        for env in ENVS
        for way in WAYS
        for metric in metrics or METRICS
        if options.get("test_env", env) == env and options.get("way", way) == way
    }


@ours_and_shared("ghc")
def test_well_formed_directives_of_ghc(place, folder):
    judge = judge_with(place, ["T1", "T2", "T3", "docs.base", "big-record_2"])
    for case in cases(folder / "directives.jsonl"):
        wanted = set().union(*(expand(**allows) for allows in case["allows"]))
        assert judge(case["message"]) == (wanted, []), case["id"]


@ours_and_shared("ghc")
def test_misread_directives_of_ghc_are_read_as_meant_or_reported(place, folder):
    judge = judge_with(place, ["T1969", "T783", "T3064", "T3294"])
    meant = {
        "comma-separated-tests": [("T1969", "decrease"), ("T3064", "decrease"), ("T783", "decrease")],
        "indented-blocks-adjacent": [("T3064", "decrease"), ("T3294", "increase")],
        "empty-block-then-block": [("T3294", "increase")],
        "indented-dashes": [("T1969", "increase")],
        "whitespace-only-line": [("T1969", "increase")],
        "crlf-blank-line": [("T1969", "increase")],
    }
    for case in cases(folder / "directives-bad.jsonl"):
        allowed, malformed = judge(case["message"])
        assert allowed == set().union(*(expand(*allows) for allows in meant.get(case["id"], []))), case["id"]
        assert malformed or case["id"] in meant, case["id"]


def test_texts_as_people_save_them(place):
    judge = judge_with(place, ["t", "u"])
    for text in (
        "\ufeff" + BLOCK,
        BLOCK.replace("\n", "\r"),
        f"<!--\nMetric Increase: u\n-->\n{BLOCK}",
    ):
        assert judge(text) == (expand("t", "increase"), []), text
    for text in (BLOCK.encode("utf-16"), "Metric Increase:\n  * t\n", "- Metric Increase: t\n"):
        allowed, malformed = judge(text)
        assert not allowed
        assert "is malformed and allows nothing" in malformed[0]


@pytest.mark.parametrize("where", ["message", "file", "option"])
def test_quoted_allowance_is_passed_over_with_a_warning(repo, where):
    text = f"Document the syntax\n\n```\n{BLOCK}```\n\n~~~\n{BLOCK}~~~\n\n"
    text += f"> Metric Increase: t\n\n<!--\n{BLOCK}-->\n"
    change(repo, BEFORE, AFTER, text if where == "message" else "Change")
    if where == "file":
        repo.write("perf-allow/example", text)
    report = repo.check(*(["--allow-file", "-"] if where == "option" else []), input=text, status=1)
    warnings = [notice.split(", line ")[1].split(" / ")[0] for notice in said(report, "quoted-allowance")]
    assert warnings == [
        "4, was passed over, as it stands in a code fence",
        "9, was passed over, as it stands in a code fence",
        "13, was passed over, as it stands in a block quote",
    ]


def test_commit_message_allows_only_what_it_names(repo):
    tests = ("lexer-a", "lexer-b", "parse")
    change(
        repo,
        dict.fromkeys(tests, 10**6),
        dict.fromkeys(tests, 2 * 10**6),
        "Go\n\nMetric Increase:\n    lexer-*\n",
    )
    results = repo.check(status=1)["results"]
    assert [(result["verdict"], result["allowed"], result["pass"]) for result in results] == [
        ("increase", True, True),
        ("increase", True, True),
        ("increase", False, False),
    ]


def test_ceiling_is_inclusive(repo):
    message = "Go\n\nMetric Increase (up_to='7%'): on over\n"
    change(repo, {"on": 10**6, "over": 10**6}, {"on": 1_070_000, "over": 1_070_001}, message)
    results = by_test(repo.check(status=1))
    assert (results["on"]["allowed"], results["over"]["allowed"]) == (True, False)
    assert "allows only up to 7%" in repo.perfward("check", status=1).stdout


def test_allowance_counts_only_after_each_series_own_baseline(repo):
    repo.record({"stale": 10**6})
    repo.commit("Earlier\n\nMetric Increase: stale recent\n")
    change(repo, {"recent": 10**6}, {"stale": 2 * 10**6, "recent": 2 * 10**6})
    report = repo.check(status=1)
    assert {test: result["allowed"] for test, result in by_test(report).items()} == {
        "stale": True,
        "recent": False,
    }
    assert not said(report, "unmatched-allowance")


def test_merged_side_branch_counts_until_the_merge_is_a_baseline(repo):
    repo.git("checkout", "-q", "-b", "side")
    repo.commit(f"Side\n\n{BLOCK}")
    repo.git("checkout", "-q", "main")
    repo.commit()
    repo.record(BEFORE)
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    repo.record(AFTER)
    assert repo.check()["results"][0]["allowed"]
    repo.commit()
    repo.record({"t": 2_000_000})
    repo.check(status=1)


def test_squash_merge_keeps_the_allowance(repo):
    repo.record(BEFORE)
    repo.git("checkout", "-q", "-b", "side")
    repo.commit(f"Side\n\n{BLOCK}")
    repo.commit("More")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--squash", "side")
    repo.git("commit", "-q", "--no-edit")
    repo.record(AFTER)
    assert repo.check()["results"][0]["allowed"]


def test_baseline_on_another_branch_lends_no_allowance(repo):
    repo.git("branch", "topic")
    repo.record(BEFORE)
    repo.commit(f"Upstream\n\n{BLOCK}", {"perf-allow/upstream": BLOCK, "code": ""})
    repo.git("checkout", "-q", "topic")
    repo.commit()
    repo.record(AFTER)
    repo.check("--baseline", "main", status=1)
    repo.git("commit", "-q", "--amend", "-m", f"Topic\n\n{BLOCK}")
    repo.check("--baseline", repo.git("rev-parse", "--short", "main"))


def test_unmatched_allowance_is_pointed_out(repo):
    change(repo, {"parse": 1, "t": 1}, {"parse": 1, "t": 1}, "Go\n\nMetric Increase: prase t\n")
    misspelt, needless = said(repo.check(), "unmatched-allowance")
    assert "'prase'" in misspelt
    assert "nearest test is 'parse'" in misspelt
    assert "left its window" in needless


def test_only_files_that_the_change_adds_count(repo):
    repo.commit("Old", {"perf-allow/old": BLOCK})
    change(repo, BEFORE, AFTER)
    repo.check(status=1)
    repo.write("perf-allow/old", f"Edited\n\n{BLOCK}")
    repo.check(status=1)
    repo.git("checkout", "perf-allow")
    repo.git("mv", "perf-allow/old", "perf-allow/renamed")
    repo.check(status=1)
    repo.commit("Rename", {})
    repo.record(AFTER)
    repo.check("--baseline", "HEAD~2", status=1)

    repo.write("perf-allow/sub/new one", f"Why\n\n{BLOCK}")
    repo.check("--baseline", "HEAD~2")
    repo.git("add", "perf-allow")
    repo.check("--baseline", "HEAD~2")
    repo.commit("Allow", {})
    repo.record(AFTER)
    repo.check("--baseline", "HEAD~3")
    repo.check("--baseline", "HEAD~3", env={"PERFWARD_COMMIT": repo.head()})
    repo.git("rm", "-q", "perf-allow/sub/new one")
    repo.check("--baseline", "HEAD~3", status=1)


def test_allow_file_that_is_absent_cannot_be_judged(repo):
    change(repo, BEFORE, AFTER)
    assert "absent.md" in repo.perfward("check", "--allow-file", "absent.md", status=125).stderr
    repo.check("--allow-file", "-", input=BLOCK)


def test_accept_prints_a_tight_block(repo):
    repo.record(BEFORE, way="fast")
    change(repo, BEFORE | {"u": 5}, AFTER | {"u": 5})
    repo.record(BEFORE, way="fast")
    assert repo.perfward("accept").stdout == (
        "Metric Increase 'runtime/instructions:u' (way='normal', up_to='26%'):\n    t\n"
    )


def test_any_name_round_trips_and_allows_no_other(repo):
    names = [
        "a b",
        "t[1]",
        "t*",
        "it's",
        'q"',
        "c::d:",
        "back\\x41",
        "(x)",
        "#1",
        "a,",
        "-",
        "Metric",
        "é\x1b[0m",
    ]
    others = ["a", "b", "t1", "tt", "backA"]
    change(repo, dict.fromkeys(names + others, 10**6), dict.fromkeys(names + others, 2 * 10**6))
    literal = [name.replace("\\", "\\\\").replace("[", "\\[").replace("*", "\\*") for name in names]
    repo.perfward("accept", "--amend", "--", *literal)
    report = repo.check(status=1)
    assert {result["test"] for result in report["results"] if result["allowed"]} == set(names)


def test_amend_changes_the_message_alone_and_once(repo):
    repo.record(BEFORE)
    repo.env["GIT_AUTHOR_NAME"] = "author"
    repo.commit("Slow down\n\n# not a comment\n\nSigned-off-by: test <test@example.invalid>\n")
    repo.env["GIT_AUTHOR_NAME"] = "other"
    repo.record(AFTER)
    repo.write("perf-allow/staged", "")
    repo.git("add", "perf-allow")
    before = repo.git("log", "-1", "--format=%T %P %an %ad")

    block = repo.perfward("accept", "--amend").stdout
    assert repo.git("log", "-1", "--format=%T %P %an %ad") == before
    assert repo.git("log", "-1", "--format=%B") == (
        f"Slow down\n\n# not a comment\n\n{block}\nSigned-off-by: test <test@example.invalid>"
    )
    assert repo.git("status", "--porcelain") == "A  perf-allow/staged"
    assert [(r["actual"], r["allowed"]) for r in repo.check()["results"]] == [(1_200_000, True)]
    amended = repo.head()
    assert "nothing to accept" in repo.perfward("accept", "--amend").stderr
    assert repo.head() == amended


def test_amend_is_refused_where_it_would_not_count(repo):
    head = repo.commit(files={"code": "1"})
    repo.record(BEFORE)
    repo.write("code", "2")
    repo.record(AFTER)
    assert "--file" in repo.perfward("accept", "--amend", status=125).stderr
    assert repo.head() == head


def test_amend_is_refused_where_the_message_would_quote_the_allowance(repo):
    change(repo, BEFORE, AFTER, "Slow down\n\n```\nthe log\n")
    head = repo.head()
    assert "leaves a code fence" in repo.perfward("accept", "--amend", status=125).stderr
    assert repo.head() == head


@pytest.mark.parametrize("given", [False, True])
def test_accept_file_counts_at_once(repo, given):
    change(repo, BEFORE, AFTER)
    env = {"PERFWARD_COMMIT": repo.head()} if given else {}
    repo.perfward("accept", "--file", env=env)
    repo.perfward("accept", "--file", env=env)
    assert len(list((repo.path / "perf-allow").iterdir())) == 1
    assert repo.check(env=env)["results"][0]["allowed"]


def test_outside_git_accept_pins_the_baseline(place):
    assert "nothing was measured" in place.perfward("accept", status=125).stderr
    place.record(BEFORE)
    assert "perfward accept" in said(place.check(), "no-baseline")[0]
    assert "Pinned 1 series" in place.perfward("accept").stdout
    place.record(AFTER)
    assert place.check(status=1)["results"][0]["expected"] == 1_000_000
    place.perfward("accept", "--amend", status=125)
    place.perfward("accept")
    place.check()
