"""The report formats, read back as a person, a program or a CI service would."""

import json
import os
import pty
import re
import xml.etree.ElementTree as ET
from contextlib import suppress

import jsonschema
import pytest
from histories import load, row
from support import PATIENCE_S, ROOT, needs

FORMATS = ["text", "json", "markdown", "junit", "github", "gitlab"]
SCHEMA = json.loads((ROOT / "schema/check.schema.json").read_text())
HOSTILE = [
    "<script>alert(1)</script>",
    "a|b \\| `c` ``` **d** [e](http://f) www.g.h",
    "]]> &amp; \"q\" 'r'",
    "x\n::error::injected\r::stop-commands::y",
    "::set-output name=a::b",
    "##[error]old 100%0A",
    "\x1b[31mred\x07\x9b",
    "@someone #1 $x$ <!--",
    "日本語 \ufffe",
]


def history(repo, before, after, message="Change", **options):
    repo.record(before, **options)
    repo.commit(message)
    repo.record(after, **options)


def report(repo, name, *words, status=1, **options):
    return repo.perfward("check", "--format", name, "--window", "2%", *words, status=status, **options).stdout


def spelled(name):
    """As the reports spell what a terminal or XML would not take."""
    return re.sub(
        "[\x00-\x1f\x7f-\x9f\ufffe]", lambda m: "".join(f"\\x{byte:02x}" for byte in m[0].encode()), name
    )


@pytest.fixture
def regressed(repo):
    history(
        repo,
        {"parse": 1_000_000, "lex": 1_000_000, "link": 4_000_000, "same": 700, "gone": 1},
        {"parse": 1_200_000, "lex": 2_000_000, "link": 1_000_000, "same": 700, "fresh": 1},
    )
    return repo


@pytest.fixture
def hostile(repo):
    for value in (1000, 2000):
        commit = repo.commit()
        load(repo, [row(commit, value, name, metric="runtime/n") for name in HOSTILE])
    return repo


def hostile_report(repo, name):
    return repo.perfward("check", "--format", name, "--window", "n=2%", status=1, text=False).stdout.decode()


@pytest.fixture
def large(repo):
    names = [f"suite/a-rather-long-name-{number}" for number in range(5000)]
    history(repo, dict.fromkeys(names, 1000), {name: 2000 + number for number, name in enumerate(names)})
    return repo


def test_text_gives_the_figures_then_the_summary_then_the_allowance(regressed):
    text = report(regressed, "text")
    assert re.search(
        r"FAIL parse: runtime/instructions:u increased by 20.00%\n +Expected +1,000,000\n"
        r" +Lower bound +980,000\n +Upper bound +1,020,000\n +Actual +1,200,000\n +Deviation +\+20.00%\n",
        text,
    )
    # The fourth root of 1.2 * 2 * 0.25 * 1.
    assert re.search(r"4 +runtime/instructions:u +-11.99% +-75.00% +\+100.00%\n", text)
    marks = [
        "FAIL lex",
        "FAIL parse",
        "FAIL link",
        "Geometric mean",
        "\nMetric Increase",
        "3 of 6 series failed",
    ]
    assert sorted(marks, key=text.index) == marks
    assert "\x1b" not in text


def test_a_change_from_zero_is_not_a_percentage(repo):
    history(repo, {"a": 0}, {"a": 5})
    text = report(repo, "text")
    assert "increased from zero" in text
    assert not re.search(r"100(\.0+)?%|inf|nan", text)
    assert json.loads(report(repo, "json"))["results"][0]["deviation"] is None


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_but_not_in_the_allowance(regressed, env, coloured):
    allowance = regressed.check("--window", "2%", status=1)["allowance"]
    ours, theirs = pty.openpty()
    child = regressed.start("check", "--window", "2%", stdout=theirs, env={"COLUMNS": "30"} | env)
    os.close(theirs)
    text = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # EIO is its end
        while more := terminal.read(4096):
            text += more
    assert child.wait(PATIENCE_S) == 1
    assert (b"\x1b[1;31m" in text) == (b"\x1b" in text) == coloured
    assert f"\n\n{allowance}" in text.decode().replace("\r\n", "\n")


def test_text_stays_short_until_asked_for_everything(large):
    figures, allowance = report(large, "text").split("Metric Increase", 1)
    assert len(figures.splitlines()) < 160
    assert "4,950 more series, of which 4,950 fail" in figures
    assert figures.startswith("FAIL suite/a-rather-long-name-4999:")
    assert len(re.findall(r"name-\d+", allowance)) == 5000
    assert report(large, "text", "--verbose").count("  Expected  ") >= 5000


def test_a_pass_says_when_nothing_could_have_failed(repo):
    history(repo, {"a": 1}, {"a": 9}, metric="runtime/page-faults")
    assert "passed, but none was held to a window (1 not gated)" in repo.perfward("check").stdout


@pytest.mark.parametrize("name", ["text", "markdown"])
def test_a_passing_series_says_what_allowed_it(repo, name):
    history(repo, {"a": 1000}, {"a": 2000}, "Slow down\n\nMetric Increase:\n    a\n")
    out = report(repo, name, status=0)
    assert f"allowed by commit {repo.head()[:10]}" in out
    assert "1 increased; 1 allowed" in out


def test_the_counter_is_named(repo):
    repo.perfward("run", "--counter", "native", "--", "true")
    assert "counter native" in report(repo, "text", status=0)


def test_json_follows_the_schema_with_nulls_for_what_is_absent(regressed):
    document = json.loads(report(regressed, "json"))
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    jsonschema.validate(document, SCHEMA)
    assert set(document) == set(SCHEMA["properties"])
    assert set(document["results"][0]) == set(SCHEMA["definitions"]["result"]["properties"])

    fresh = next(result for result in document["results"] if result["test"] == "fresh")
    assert [fresh[key] for key in ("expected", "lower", "upper", "baseline_commit")] == [None] * 4
    assert document["counts"]["failed"] == 3


def test_json_counts_are_exact_to_64_bits(repo):
    history(repo, {"a": 2**53 + 1}, {"a": 2**64 - 1})
    result = json.loads(report(repo, "json"))["results"][0]
    assert (result["expected"], result["actual"]) == (2**53 + 1, 2**64 - 1)


def test_markdown_is_worst_first_and_fits_a_comment(large):
    markdown = report(large, "markdown")
    assert len(markdown.encode()) <= 65_536
    assert re.findall(r"^\|.*name-(\d+)", markdown, re.M)[:3] == ["4999", "4998", "4997"]
    assert "4,900 more series" in markdown
    assert "`perfward accept` prints it" in markdown


def test_junit_has_a_case_for_each_series(regressed):
    suite = ET.fromstring(report(regressed, "junit")).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["6", "3", "0", "2"]
    outcomes = {
        case.get("name").split(":")[0]: [child.tag for child in case] for case in suite.iter("testcase")
    }
    assert outcomes == {"same": [], "fresh": ["skipped"], "gone": ["skipped"]} | {
        name: ["failure"] for name in ("parse", "lex", "link")
    }


def test_junit_names_are_unique_where_series_are_spelled_alike(repo):
    repo.record({"a": 1}, way="b")
    repo.record({"a (b)": 1, "\x01": 1, "\\x01": 1})
    names = [case.get("name") for case in ET.fromstring(report(repo, "junit", status=0)).iter("testcase")]
    assert len(set(names)) == 4


def test_github_gets_ten_errors_and_a_summary_within_its_limit(large):
    summary = large.write("../summary.md", "earlier " * 120_000)
    lines = report(large, "github", "--verbose", env={"GITHUB_STEP_SUMMARY": str(summary)}).splitlines()
    errors = [line for line in lines if line.startswith("::error ")]
    assert len(errors) == 10
    assert "name-4999" in errors[0]
    assert "%25%0AExpected" in errors[0]
    assert "4,991 more" in errors[-1]
    assert summary.read_text().startswith("earlier " * 120_000 + "\n\n### ")
    assert summary.stat().st_size <= 2**20


def test_a_summary_that_cannot_be_written_is_an_error(regressed):
    done = regressed.perfward(
        "check", "--format", "github", env={"GITHUB_STEP_SUMMARY": "no/file"}, status=125
    )
    assert "cannot append to 'no/file'" in done.stderr


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("json", '"pass": false'),
        ("markdown", "❌"),
        ("junit", "<error "),
        ("github", "::error "),
        ("gitlab", "nothing was measured"),
    ],
)
def test_no_report_is_green_when_nothing_was_measured(repo, name, sign):
    repo.record({"a": 1})
    repo.commit()
    assert sign in report(repo, name, status=125)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_renders_compare(regressed, name):
    out = regressed.perfward("compare", "--format", name, "--window", "2%", "HEAD~", "HEAD", status=1).stdout
    assert "parse" in out
    assert {"json": "1200000", "gitlab": "20.00%"}.get(name, "1,200,000") in out
    if name == "json":
        jsonschema.validate(json.loads(out), SCHEMA)


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_passes_on_control_characters(hostile, name):
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", hostile_report(hostile, name))


def test_hostile_names_come_back_from_json_and_junit(hostile):
    assert {result["test"] for result in json.loads(hostile_report(hostile, "json"))["results"]} == set(
        HOSTILE
    )
    cases = ET.fromstring(hostile_report(hostile, "junit")).iter("testcase")
    assert {case.get("classname") for case in cases} == {f"perfward.{spelled(name)}" for name in HOSTILE}


def test_bytes_that_are_not_utf8_leave_json_and_junit_valid(repo):
    repo.perfward("run", "--counter", "native", "-n", os.fsdecode(b"caf\xe9"), "--", "true")
    assert json.loads(report(repo, "json", status=0))["results"][0]["test"] == "caf\\xe9"
    assert (
        ET.fromstring(report(repo, "junit", status=0)).find(".//testcase").get("name").startswith("caf\\xe9")
    )


def test_no_name_starts_a_workflow_command(hostile):
    *commands, last = hostile_report(hostile, "github").rstrip("\n").split("\n")
    assert all(re.match(r"::(error|warning|notice) title=[^:,]+::", line) for line in commands)
    assert sum(line.startswith("::error") for line in commands) == len(HOSTILE)
    assert any("100%250A" in line for line in commands)
    assert last == "perfward: 9 of 9 series failed"


@pytest.mark.parametrize("words", [["check", "-v"], ["check", "--format=markdown"], ["accept"]])
def test_what_people_read_in_a_ci_log_holds_no_workflow_command(hostile, words):
    printed = hostile.perfward(*words, "--window", "2%", status=(0, 1)).stdout
    assert "old 100" in printed
    assert not re.search(r"^\s*::|##\[", printed, re.MULTILINE)


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_explain_command_holds_no_workflow_command(repo, form):
    history(repo, {"##[error]a": 1_000_000}, {"##[error]a": 2_000_000})
    printed = repo.perfward("check", "--format", form, status=1).stdout
    assert "perfward explain '\\x23#[error]a'" in printed
    assert "##[" not in printed


def test_a_line_break_in_the_explain_command_starts_no_workflow_command(repo):
    for cost in (1_000_000, 2_000_000):
        repo.commit()
        repo.perfward("run", "--counter=native", "-n", "a\n::error::b", "--stat", f"cost={cost}", "true")
    printed = repo.perfward("check", "--format=markdown", "--window=cost=1%", status=1).stdout
    assert "\n\\x3a:error::b" in printed
    assert not re.search(r"^\s*::", printed, re.MULTILINE)


@pytest.mark.parametrize("words", [[], ["::error::a"], ["--changes"]])
def test_no_line_of_log_starts_a_workflow_command(place, words):
    load(place, [row(f"::warning::{n}", 1 + n // 6, test) for n in range(12) for test in ("::error::a", "b")])
    printed = place.perfward("log", *words).stdout
    assert ":error::a" in printed
    assert not re.search(r"^\s*::", printed, re.MULTILINE)


def test_an_allowance_for_such_a_name_still_works(hostile):
    hostile.perfward("accept", "--amend", "--window", "2%")
    assert hostile.check("--window", "2%")["pass"]


def test_a_failed_command_under_no_window_is_told_once_and_in_the_outcome(repo):
    for name, status in (("good", 0), ("bad", 1)):
        repo.perfward(
            "run", "--counter", "native", "-n", name, "--", "test", name, "=", "good", status=status
        )
    text = repo.perfward("check", "--window", "always").stdout
    assert text.count("· the command failed with status 1") == 1
    assert re.search(r"^PASS no series failed, but \d+ of \d+ could not be measured", text, re.MULTILINE)


@needs("cmark-gfm")
def test_hostile_names_stay_text_through_githubs_renderer(hostile):
    extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough"]
    html = hostile.call(
        "cmark-gfm", "--unsafe", *extensions, input=hostile_report(hostile, "markdown")
    ).stdout
    page = ET.fromstring(f"<page>{html}</page>")
    assert not {"a", "script", "img", "em", "del"} & {element.tag for element in page.iter()}
    names = {"".join(line[1].itertext()).replace("\u200b", "") for line in page.find("table/tbody")}
    assert names == {spelled(name) for name in HOSTILE}
