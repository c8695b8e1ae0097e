"""What every verb and report makes of paired runs. The runs are imported, so each figure is known."""

import json
import xml.etree.ElementTree as ET

import pytest
from pairing import CPU, WALL, record_pairs, report_of
from sharing import Server

COUNT = "runtime/instructions:u"


def change(repo, ratio, counts=(10**8, 10**8), message="Change", **options):
    """A measured commit, and one after it that was timed against it."""
    base = repo.commit()
    repo.record({"t": counts[0]})
    repo.commit(message)
    repo.record({"t": counts[1]})
    record_pairs(repo, base, ratio, **options)
    return base


@pytest.mark.parametrize("form", ["text", "markdown", "junit", "github"])
def test_every_report_has_the_interval_beside_the_instructions(repo, form):
    change(repo, 1.124, spread=0.004)
    text = repo.perfward("check", "--format", form, status=1).stdout.replace("\\", "").replace("%25", "%")
    assert "is 12.4% slower (11.2% to 13.6%, 10 pairs)" in text
    assert "its instructions moved by 0.00%" in text.replace("+0.00", "0.00")
    assert "time and instructions disagree for" in text.replace("&apos;", "'")


def test_what_is_inconclusive_passes_with_a_warning_and_is_skipped_in_junit(repo):
    change(repo, 1.02, spread=0.01, wall=1)
    report = report_of(repo, "check")
    assert (report.of(CPU)["verdict"], report["counts"]["inconclusive"]) == ("inconclusive", 1)
    assert report.warnings == {"inconclusive"}
    (skipped,) = ET.fromstring(repo.perfward("check", "--format", "junit").stdout).iter("skipped")
    assert "is inconclusive at +2.0% (-0.7% to +4.7%, 10 pairs)" in skipped.get("message")
    assert not report_of(repo, "check", "--strict", status=1).of(CPU)["pass"]


@pytest.mark.parametrize(
    "window, verdict",
    [
        ("cpu-time*=+20%", "unchanged"),
        ("+5%,floor=2e7", "unchanged"),
        ("abs=5e6", "increase"),
        ("learned", None),
    ],
)
def test_a_window_rule_applies_to_the_base_s_time(repo, window, verdict):
    change(repo, 1.1, wall=1)
    result = report_of(repo, "check", "--window", window, "--drift", "1%", status=(0, 1)).of(CPU)
    assert result["expected"] == 1e8 and result["lower"] < 1e8 < result["upper"]
    assert verdict in (None, result["verdict"])


@pytest.mark.parametrize("ceiling, allowed", [("9%", True), ("8%", False)])
def test_an_allowance_falls_short_only_of_what_is_sure(repo, ceiling, allowed):
    change(repo, 1.1, spread=0.004, message=f"Slower\n\nMetric Increase (up_to='{ceiling}'):\n    t\n")
    assert report_of(repo, "check", status=int(not allowed)).of(CPU)["allowed"] == allowed


@pytest.mark.parametrize("metric, passes", [("", True), ("metric = *:paired\n", False)])
def test_an_amount_in_the_file_is_a_time_only_if_its_rule_names_the_metric(repo, metric, passes):
    repo.commit(files={"perfward.ini": f"[window]\n{metric}window = max=5e6\n"})
    change(repo, 1, (10**6, 10**6))
    assert report_of(repo, "check", status=int(not passes)).of(CPU)["pass"] == passes


def test_the_allowance_for_instructions_covers_a_time_that_has_risen_with_them(repo):
    change(repo, 1.02, (10**8, 103 * 10**6), spread=0.01, wall=1)
    assert report_of(repo, "check", status=1).of(CPU)["verdict"] == "inconclusive"
    repo.perfward("accept", "--amend")
    assert report_of(repo, "check", "--strict").of(CPU)["allowed"]


def test_the_allowance_to_paste_covers_the_time_that_may_fail_next(repo):
    change(repo, 1.05)
    assert report_of(repo, "check", status=1).of(WALL)["verdict"] == "inconclusive"
    repo.perfward("accept", "--amend")
    report = report_of(repo, "check", "--strict")
    assert report.of(CPU)["allowed"] and report.of(WALL)["allowed"] and not report.warnings


@pytest.mark.parametrize(
    "ratio, words, options, passes",
    [
        (1, [], {}, True),
        (1, ["--window", "instructions*=+1%"], {}, False),
        (1, ["--drift", "5%"], {}, False),
        (1, ["--window", "*:paired=always"], {}, False),
        (1, ["--window", "*:paired=+90%"], {"base_ms": 5}, False),
        (1.02, [], {"spread": 0.01}, False),
        (1.3, ["--window", "*:paired=+50%"], {}, False),
    ],
    ids=["default", "own-window", "drift", "time-not-gated", "short", "inconclusive", "time-follows"],
)
def test_more_instructions_pass_only_if_time_shows_that_they_cost_nothing(
    repo, ratio, words, options, passes
):
    change(repo, ratio, (10**8, 133 * 10**6), **options)
    result = report_of(repo, "check", *words, status=int(not passes)).of(COUNT)
    assert (result["verdict"], result["pass"], result["overruled"]) == ("increase", passes, passes)


def test_time_that_cannot_hold_the_counted_work_overrules_nothing(repo):
    change(repo, 1, (10**11, 2 * 10**11))
    assert "unlike-repeats" in report_of(repo, "check", status=1).warnings


@pytest.mark.parametrize(
    "whole, added_ms, passes", [(1.2, 0, True), (3, 0, False), (3, 200, True), (3, 20, False)]
)
def test_cases_excuse_only_as_much_time_of_their_whole_as_they_took(repo, whole, added_ms, passes):
    base = change(repo, whole, more_tags=f"#added cases={added_ms * 10**6}|")
    record_pairs(repo, base, 3, base_ms=10, test="t :: a", more_tags="#case=pytest|")
    assert report_of(repo, "check", status=1).of(WALL, "t")["pass"] == passes


def test_a_ratio_means_nothing_against_another_base(repo):
    start = repo.head()
    repo.record({"t": 10**8})
    base = change(repo, 2)
    result = report_of(repo, "check", "--baseline", start).of(CPU)
    assert (result["verdict"], result["deviation"]) == ("inconclusive", None)
    assert f"timed against {base[:10]}, which is not the base" in result["why"]

    assert report_of(repo, "compare", start, "HEAD").verdicts() == {}
    assert report_of(repo, "compare", base, "HEAD", status=1).verdicts() == {"t": "increase"}


def test_an_earlier_ratio_is_no_baseline_and_is_not_missed(repo):
    change(repo, 2)
    slow = repo.head()
    repo.commit()
    repo.record({"t": 10**8})
    assert [r["metric"] for r in report_of(repo, "check", "--strict")["results"]] == [COUNT]
    record_pairs(repo, slow, 1)
    assert report_of(repo, "check").of(CPU)["deviation"] == pytest.approx(0, abs=1e-5)


def test_history_multiplies_the_ratios_into_a_level(repo):
    commits = [repo.commit()]
    repo.record({"t": 10**8})
    for ratio, base, spread in [
        (1, -1, 0.002),
        (2, -1, 0.002),
        (1.05, -1, 0.05),
        (1.5, -1, 0.002),
        (1.5, -2, 0.002),
    ]:
        against = commits[base]
        commits.append(repo.commit("Slower\n\nMetric Increase:\n    t\n" if ratio == 2 else "Change"))
        record_pairs(repo, against, ratio, spread=spread, base_ms=210)

    log = json.loads(repo.perfward("log", "--format", "json", "--metric", "cpu-time*").stdout)
    (series,) = log["series"]
    assert series["unit"] == "ns"
    assert series["values"] == pytest.approx([n * 1e6 for n in (100, 100, 200, 210, 315, 315)], rel=1e-4)
    steps = [(s["commit"], round(s["percent"]), bool(s["allowed_by"])) for s in series["changes"]]
    assert steps == [(commits[2], 100, True), (commits[4], 50, False)]
    assert "+100.00%" in repo.perfward("log", "--changes").stdout

    failures = json.loads(repo.perfward("replay", "--format", "json", status=None).stdout)["failures"]
    assert [failure["commit"] for failure in failures] == commits[4:]


def test_a_paired_run_survives_the_notes_and_an_export(tmp_path):
    server = Server(tmp_path)
    change(server.author, 1.5)
    result = report_of(server.author, "check", status=1).of(CPU)
    server.publish()
    server.author.perfward("push")
    assert report_of(server.checkout(), "check", "--pull", status=1).of(CPU) == result

    other = server.checkout(depth=0)
    other.perfward("import", other.write("../all.csv", server.author.perfward("export").stdout))
    assert report_of(other, "check", status=1).of(CPU) == result
