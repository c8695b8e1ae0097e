"""Judging, explain and bisect by case, on a program that names its cases by the protocol itself."""

import json
import subprocess

import pytest
from support import needs, needs_exact

pytestmark = needs_exact

# Each line of the file "cases" is ROUNDS TRAITS NAME. A case with the trait l uses a table that the first
# such case fills, and one with u fills it anew. If no case ran before it, one with n fails, and one with s
# does half its rounds. One with b or B is a benchmark.
PROGRAM = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int control = -1, ack;
static volatile long sink;

static int say(const char *word, const char *name)
{
	char line[256], answer[5] = "ack";
	if (control >= 0 && write(control, line, sprintf(line, "%s%s\n", word, name)) > 0)
		(void)!read(ack, answer, sizeof(answer));
	return *answer == 'a';
}

__attribute__((noinline)) static void work(long rounds) { while (rounds--) sink++; }
__attribute__((noinline)) static void fill_table(void) { for (long i = 0; i < 2000000; i++) sink--; }

int main(void)
{
	char traits[8], name[200];
	int has_table = 0, n_run = 0, status = 0;
	FILE *cases = fopen("cases", "r");

	if (getenv("PERFWARD_CASE_CTL")) {
		control = open(getenv("PERFWARD_CASE_CTL"), O_WRONLY);
		ack = open(getenv("PERFWARD_CASE_ACK"), O_RDONLY);
	}
	say("case", "");
	for (long rounds; fscanf(cases, "%ld %7s %199[^\n]", &rounds, traits, name) == 3;) {
		int fails = strchr(traits, 'n') && n_run == 0, fills = strchr(traits, 'l') && !has_table;
		int times = strchr(traits, 'b') ? 100000 : strchr(traits, 'B') ? 10000 : 1;
		if (!say("case ", name))
			continue;
		say("enable", "");
		if (fills || strchr(traits, 'u'))
			fill_table();
		for (int i = 0; i < times; i++)
			work(strchr(traits, 's') && n_run == 0 ? rounds / 2 : rounds);
		say("disable", "");
		if (times > 1)
			say("iterations ", times > 10000 ? "100000" : "10000");
		say(fails ? "failed" : "passed", "");
		has_table |= fills;
		status |= fails;
		n_run++;
	}
	return status;
}
"""

THREE = ["20000 - a", "20000 l b", "20000 - c d"]


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("cases") / "program"
    subprocess.run(["cc", "-O1", "-static", "-o", path, "-xc", "-"], input=PROGRAM, text=True, check=True)
    return path


class Suite:
    """A repository with the one test t, whose build leaves a mark."""

    def __init__(self, repo, program):
        self.repo, self.program = repo, program
        repo.env["PERFWARD_COUNTER"] = "exact"

    def ini(self, more="", test="t"):
        return f'[settings]\nbuild = echo >> "$HOME/built"\n[test {test}]\nrun = {self.program}\n{more}'

    def commit(self, cases, message="Change", **ini):
        files = {"cases": "\n".join(cases) + "\n", "perfward.ini": self.ini(**ini)}
        return self.repo.commit(message, files)

    def gate(self, *words, status=0, cases=True):
        words = ["gate", "--format", "json", *["--cases"] * cases, *words]
        return Report(json.loads(self.repo.perfward(*words, status=status).stdout))

    def check(self, *words, status=0):
        return Report(self.repo.check(*words, status=status))

    def start(self, cases=THREE):
        self.commit(cases)
        self.gate()
        self.builds()

    def builds(self):
        """Since the last call."""
        marks = self.repo.sandbox / "home/built"
        count = len(marks.read_text())
        marks.unlink()
        return count


class Report:
    def __init__(self, document):
        self.document = document
        self.results = {r["test"]: r for r in document["results"] if "instructions" in r["metric"]}
        self.verdicts = {test: result["verdict"] for test, result in self.results.items()}
        self.failed = sorted(test for test, result in self.results.items() if not result["pass"])
        self.notices = {notice["kind"]: notice["text"] for notice in document["notices"]}


def import_again(repo, *rows):
    """Stores exported rows for HEAD."""
    moved = [row | {"commit": repo.head(), "tree": repo.git("rev-parse", "HEAD^{tree}")} for row in rows]
    repo.perfward("import", repo.write("../rows.json", json.dumps(moved)))


@pytest.fixture
def suite(repo, program):
    return Suite(repo, program)


def test_the_name_of_a_test_stands_for_its_cases(suite):
    suite.start()
    suite.commit(["30000 - a", *THREE[1:]])
    assert suite.gate("--test", "t", status=1).failed == ["t :: a"]
    assert list(suite.gate("--strict", "--test", "t :: c*").verdicts) == ["t :: c d"]
    assert len(suite.check("t", status=1).results) == 3
    assert "t :: c d" in suite.repo.perfward("log", "t").stdout

    allowance = suite.repo.write("../allowance", "Metric Increase:\n    t\n")
    assert suite.check("--allow-file", allowance).results["t :: a"]["allowed"]
    rules = "[window]\ntest = t :: a\nwindow = 1%\n[window]\ntest = t\nwindow = 60%\n"
    report = suite.check("--config", suite.repo.write("../other.ini", rules))
    assert report.results["t :: a"]["window"] == "60%"
    assert "unmatched-window" not in report.notices


def test_run_checks_the_cases(suite):
    words = ["run", "--cases", "--check", "-n", "t", "--", suite.program]
    suite.commit(THREE)
    suite.repo.perfward(*words)
    suite.commit(["30000 - a", *THREE[1:]])
    assert "FAIL t :: a" in suite.repo.perfward(*words, status=1).stderr


def test_a_new_case_that_moves_nothing_costs_no_build(suite):
    suite.start()
    suite.commit(["9000 - new", *THREE])
    report = suite.gate()
    assert report.verdicts["t :: new"] == "new"
    assert not {"same-company", "other-company"} & set(report.notices)
    assert suite.builds() == 1


def test_a_first_use_that_moves_to_a_case_does_not_fail_it(suite):
    suite.start(["20000 l first", *THREE])
    suite.commit(THREE)
    assert "other-company" in suite.gate("--measure-base", "never", status=1).notices
    assert "other-company" in suite.check(status=1).notices

    report = suite.gate()
    assert report.verdicts["t :: b"] == "unchanged"
    assert report.verdicts["t :: first"] == "missing"
    assert "t :: b" in report.notices["same-company"]
    assert suite.check().verdicts == report.verdicts

    # Neither the next gate nor the drift takes anything from the runs in other company.
    suite.builds()
    suite.repo.commit()
    report = suite.gate("--drift", "2%")
    assert set(report.verdicts.values()) == {"unchanged"}
    assert not {"disputed-baseline", "unsteady", "same-company"} & set(report.notices)
    assert suite.builds() == 1


def test_a_first_use_that_moves_away_hides_no_regression(suite):
    suite.start()
    suite.commit(["10 l new", "20000 - a", "200000 l b", "20000 - c d"])
    assert suite.gate("--retry", "2", status=1).failed == ["t :: b"]
    assert suite.check(status=1).results["t :: b"]["attempts"] == 3


def test_a_first_use_that_a_case_pays_only_alone_hides_no_regression(suite):
    suite.start(["20000 l first", *THREE])
    before = suite.check().results["t :: b"]["actual"]
    suite.commit(["20000 l first", "10 - new", "20000 - a", "24000 l b", "20000 - c d"])
    report = suite.gate(status=1)
    assert report.failed == ["t :: b"]
    assert report.results["t :: b"]["expected"] == before


def test_a_cost_that_a_predecessor_stops_paying_fails_no_case(suite):
    suite.start(["20000 l first", *THREE])
    suite.commit(["20000 - first", *THREE])
    assert "shifted-cost" in suite.gate("--measure-base", "never", status=1).notices
    assert suite.gate().verdicts["t :: b"] == "unchanged"


def test_cases_in_another_order_are_compared_alone(suite):
    suite.start(["20000 l a", "20000 l b"])
    suite.commit(["20000 l b", "20000 l a"])
    assert set(suite.gate().verdicts.values()) == {"unchanged"}


def test_a_case_that_fails_alone_is_compared_among_the_shared_cases(suite):
    suite.start(["10 l first", "20000 - a", "20000 ln b"])
    suite.commit(["20000 - a", "20000 ln b"])
    assert suite.gate().verdicts["t :: b"] == "unchanged"
    assert not suite.check().failed


@pytest.mark.parametrize("first", [["20000 - a", "10 l new"], ["20000 - a"]], ids=["new case", "fall"])
def test_a_rise_that_shows_only_among_other_cases_fails(suite, first):
    suite.start(["20000 - a" if len(first) > 1 else "90000 - a", "20000 - b"])
    suite.commit([*first, "40000 s b"])
    assert suite.gate(status=1).failed == ["t :: b"]


def test_a_new_case_hides_no_cache_that_has_stopped_working(suite):
    suite.start(["20000 l a", "20000 l b"])
    suite.commit(["10 - new", "20000 u a", "20000 u b"])
    assert suite.gate(status=1).failed == ["t :: b"]
    assert suite.check(status=1).failed == ["t :: b"]


def test_a_rematch_keeps_the_runs_that_the_base_borrows(suite):
    suite.start(["20000 l first", *THREE])
    suite.repo.git("commit", "--amend", "-m", "The same files")
    suite.commit(THREE)
    assert [suite.gate().verdicts[f"t :: {name}"] for name in "ab"] == ["unchanged"] * 2


@pytest.mark.parametrize("words", [[], ["--test", "t :: [fb]*"]])
def test_a_retry_runs_in_the_company_of_the_first_attempt(suite, words):
    suite.commit(["20000 l first", *THREE])
    suite.gate(*words)
    suite.commit(["20000 l first", "20000 - a", "30000 l b", "20000 - c d"])
    report = suite.gate("--retry", "2", *words, status=1)
    assert report.results["t :: b"]["attempts"] == 3
    assert report.results["t :: b"]["actual"] < 1e6
    assert "same-company" not in report.notices


def test_a_filter_compares_like_with_like_and_makes_nothing_missing(suite):
    suite.start(["20000 l first", *THREE])
    suite.repo.commit()
    assert suite.gate("--strict", "--test", "t :: b").verdicts == {"t :: b": "unchanged"}


def test_the_floor_of_a_benchmark_is_for_one_iteration(suite):
    suite.start(["20 b small", "20 b other"])
    suite.commit(["24 b small", "20 b other"])
    report = suite.gate(status=1)
    assert report.failed == ["t :: small"]
    assert report.results["t :: small"]["window"] == "+1%,floor=0.1"
    assert "other-iterations" not in report.notices
    suite.commit(["30 B small", "20 b other"])
    assert "t :: small" in suite.gate(status=1).notices["other-iterations"]


@pytest.mark.parametrize("by_flag", [False, True])
def test_a_section_keeps_its_test_whole(suite, by_flag):
    ini = suite.ini(f"cases = no\n[test u]\nrun = {suite.program}\n")
    ini = ini if by_flag else ini.replace("[settings]\n", "[settings]\ncases = yes\n")
    suite.repo.commit(files={"cases": THREE[0] + "\n", "perfward.ini": ini})
    assert set(suite.gate(cases=by_flag).verdicts) == {"t", "u :: a"}


@pytest.mark.parametrize("by_section", [False, True])
def test_switching_cases_on_and_off_turns_nothing_red(suite, by_section):
    def switch(cases, is_on, *words, **options):
        suite.commit(cases, more="cases = yes\n" if is_on and by_section else f"# {is_on}\n")
        return suite.gate("--strict", *words, cases=is_on and not by_section, **options)

    suite.commit(THREE)
    suite.gate(cases=False)
    report = switch(THREE, True, "--measure-base", "never")
    assert set(report.verdicts.values()) == {"new"}
    assert "regrouped-test" in report.notices

    # The whole test has grown since it was last measured as a whole.
    suite.commit([*THREE, "900000 - new"], more="cases = yes\n" * by_section)
    suite.gate(cases=not by_section)
    assert switch([*THREE, "900000 - new"], False).verdicts == {"t": "unchanged"}
    suite.repo.commit()
    suite.gate(cases=False)
    assert switch(["30000 - a", *THREE[1:], "900000 - new"], True, status=1).failed == ["t :: a"]


@pytest.mark.parametrize("declared", ["", "[rename]\nfrom = t\nto = u\n"])
def test_a_renamed_test_takes_its_cases_along(suite, declared):
    suite.start()
    suite.commit(["30000 - a", *THREE[1:]], test="u", more=declared)
    report = suite.gate(status=1)
    assert report.verdicts == {"u :: a": "increase", "u :: b": "unchanged", "u :: c d": "unchanged"}


def test_a_case_is_compared_with_another_only_if_it_is_declared_renamed(suite):
    suite.start()
    suite.commit(["30000 - z", *THREE[1:]])
    report = suite.gate()
    assert (report.verdicts["t :: a"], report.verdicts["t :: z"]) == ("missing", "new")
    assert "t :: z" in report.notices["traded-cases"]

    suite.repo.git("reset", "--hard", "HEAD~")
    suite.commit(["30000 - z", *THREE[1:]], more="[rename]\nfrom = t :: a\nto = t :: z\n")
    report = suite.gate(status=1)
    assert report.failed == ["t :: z"]
    assert "same-company" in report.notices


@needs("valgrind")
def test_explain_profiles_one_case_on_both_sides(suite):
    suite.start(["20000 l first", *THREE])
    suite.commit(["20000 - a", "220000 l b", "20000 - c d"])
    counted = suite.gate(status=1).results["t :: b"]
    explanation = json.loads(suite.repo.perfward("explain", "--format", "json", "b").stdout)
    assert explanation["test"] == "t :: b"
    assert [row["function"] for row in explanation["functions"] if abs(row["change"]) > 1e5] == ["work"]
    assert (explanation["before"], explanation["after"]) == (counted["expected"], counted["actual"])


def test_bisect_passes_over_a_step_of_the_company_and_keeps_the_values(suite):
    suite.start(["20000 l first", *THREE])
    good = suite.repo.head()
    suite.commit(THREE)
    suite.gate()
    culprit = suite.commit(["20000 - a", "220000 l b", "20000 - c d"])
    suite.commit(["20000 l first", "20000 - a", "220000 l b", "20000 - c d"])
    value = suite.gate("--measure-base", "never").results["t :: b"]["actual"]

    # A store that has only pulled the runs has no recipe.
    rows = suite.repo.write("../rows.json", suite.repo.perfward("export", "--format", "json").stdout)
    suite.repo.env["PERFWARD_DB"] = str(suite.repo.sandbox / "pulled.db")
    suite.repo.perfward("import", rows)
    found = json.loads(suite.repo.perfward("bisect", "t :: b", "--good", good, "--format", "json").stdout)
    assert found["commit"] == culprit
    series = json.loads(suite.repo.perfward("log", "t :: b", "--format", "json").stdout)["series"]
    assert series[0]["values"][-1] == value
    assert series[0]["values"][-2] is None


def test_paired_timing_is_by_case(suite):
    suite.commit(["10 l first", "3000000 l a", "3000000 - b"])
    suite.commit(["3000000 l a", "15000000 - b", "3000000 - new"])
    report = suite.gate(
        "--against", "HEAD~", "--paired", "--budget", "5", "--window", "*paired=+60%", status=1
    )
    times = {r["test"]: r for r in report.document["results"] if "cpu-time" in r["metric"]}
    assert {test: result["pass"] for test, result in times.items()} == {"t :: a": True, "t :: b": False}


def test_a_thousand_failing_cases_give_a_short_report_and_allowance(suite):
    suite.start([f"10000 - case {i}" for i in range(1000)])
    suite.commit([f"15000 - case {i}" for i in range(1000)])
    text = suite.repo.perfward("gate", "--cases", status=1).stdout
    assert len(text.splitlines()) < 160
    suite.repo.perfward("accept", "--amend")
    assert suite.repo.git("log", "-1", "--format=%b").splitlines()[1:] == ["    t"]
    assert not suite.check().failed


@pytest.mark.parametrize(
    ("tags", "window", "notice"),
    [
        ("#case=x|#slack=50000", "+1%,floor=50000", None),
        ("#case=x|#slack=500", "+1%,floor=10000", None),
        ("#case=x|#iterations=5000", "+1%,floor=2", None),
        ("#benchmarks=x", "+1%,floor=10000", "whole-benchmarks"),
    ],
)
def test_the_tags_of_a_harness_reach_the_judgement(suite, tags, window, notice):
    suite.start(["20000 - a"])
    [row] = suite.repo.samples()
    suite.repo.commit()
    import_again(suite.repo, row | {"conditions": tags})
    report = suite.check()
    assert report.results["t :: a"]["window"] == window
    assert notice in report.notices if notice else "whole-benchmarks" not in report.notices


def test_a_case_that_its_harness_could_not_measure_is_named(suite):
    suite.start(["20000 - a", "20000 - b"])
    good, bad = suite.repo.samples()
    suite.repo.commit()
    import_again(suite.repo, good, bad | {"value": None, "state": "unavailable", "why": "it fails alone"})
    notices = suite.check().notices
    assert f"(it fails alone): '{bad['test']}'" in notices["case-not-measured"]
    assert "event-unavailable" not in notices


def test_doctor_measures_a_command_as_a_whole(suite):
    suite.commit(THREE)
    done = suite.repo.perfward(
        "doctor", "-r", "2", "--format", "json", "--", suite.program, env={"PERFWARD_CASES": "1"}
    )
    assert 'unsteady": true' not in done.stdout
