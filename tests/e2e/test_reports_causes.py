"""Reports of suites with many metrics and cases: one line for a test, each cause once, and one allowance."""

import json
import re
import xml.etree.ElementTree as ET

import jsonschema
import pytest
from histories import load, row
from sharing import Server
from support import ROOT, needs

COUNT, ALLOCATIONS, CALLS = (f"runtime/{name}:exact" for name in ("instructions", "allocations", "syscalls"))
METRICS = [COUNT, ALLOCATIONS, CALLS]
LEVEL = 1_000_000


def cause(function="scan", **fields):
    return {"function": function, "change": 90_000, "file": "src/lex.c", "line": 12, "touched": True} | fields


def change(repo, rises, causes=None, remark=None, baseline=None):
    """Two commits. rises has each test's rise in percent for some metrics, and causes its functions."""
    before, after = repo.commit(), repo.commit()
    rows = []
    for test, percents in rises.items():
        found = {
            metric: {"unit": "instructions", "change": 100_000, "remark": remark, "functions": functions}
            | {"baseline": baseline or before}
            for metric, functions in (causes or {}).get(test, {}).items()
        }
        tags = ["#case=pytest"] if " :: " in test else []
        tag = ["#causes=" + json.dumps(found).replace("|", "\\u007c")] if found else []
        for commit, entries, rise in ((before, tags, {}), (after, tags + tag, percents)):
            run = row(commit, 0, test, conditions="|".join(entries))
            rows += [run | {"metric": m, "value": LEVEL + LEVEL * rise.get(m, 0) // 100} for m in METRICS]
    load(repo, rows)


def report(repo, name="text", *words, status=1):
    return repo.perfward("check", "--format", name, *words, status=status).stdout


def rows_of(text):
    return re.findall(r"^FAIL increase +(.+?)  ", text, re.M)


def errors_of(repo):
    """The properties and message of each error, read as GitHub's runner does."""
    found = re.findall(r"^::error (.*?)::(.*)$", report(repo, "github"), re.M)
    return [(dict(pair.split("=", 1) for pair in head.split(",")), message) for head, message in found]


def cases(count, rise):
    return {f"suite :: case{number:03}": rise(number) for number in range(count)}


@pytest.fixture
def explained(repo):
    functions = [
        cause("memcpy", file="/usr/src/memcpy.S", touched=False, change=60_000),
        cause("scan", change=40_000, through="strlen", caller="parse_all"),
    ]
    change(repo, {"parse": {COUNT: 10}, "same": {}}, {"parse": {COUNT: functions}}, remark="Mind the gap.")
    return repo


@pytest.mark.parametrize("name", ["text", "markdown", "junit", "github", "gitlab"])
def test_every_format_tells_the_causes_and_does_not_send_the_reader_to_explain(explained, name):
    text = report(explained, name).replace("`", "").replace("%25", "%")
    assert "memcpy at /usr/src/memcpy.S:12: +60,000 instructions (60% of the rise)" in text
    assert (
        "scan at src/lex.c:12, which this change edits: +40,000 instructions (40% of the rise), "
        "mostly in strlen; called by parse_all"
    ) in text
    assert "Mind the gap." in text
    assert "perfward explain" not in text


def test_json_has_the_causes_as_its_schema_says(explained):
    document = json.loads(report(explained, "json"))
    jsonschema.validate(document, json.loads((ROOT / "schema/check.schema.json").read_text()))
    (causes,) = (result["causes"] for result in document["results"] if result["causes"])
    assert [function["function"] for function in causes["functions"]] == ["memcpy", "scan"]


def test_each_service_gets_the_line_that_the_change_touched(explained):
    ((properties, _),) = errors_of(explained)
    assert (properties["file"], properties["line"]) == ("src/lex.c", "12")
    (case,) = ET.fromstring(report(explained, "junit")).iterfind(".//testcase[failure]")
    assert (case.get("file"), case.get("line")) == ("src/lex.c", "12")
    (finding,) = json.loads(report(explained, "gitlab"))
    assert finding["location"] == {"path": "src/lex.c", "lines": {"begin": 12}}
    assert set(finding) == {"description", "check_name", "fingerprint", "severity", "location"}


def test_causes_that_were_found_against_another_baseline_are_not_shown(repo):
    change(repo, {"parse": {COUNT: 10}}, {"parse": {COUNT: [cause()]}}, baseline="0" * 40)
    text = report(repo)
    assert "scan" not in text and "perfward explain" in text


def test_a_path_outside_the_repository_is_no_place(repo):
    paths = ["/etc/a.c", "../a.c", "a/../../b.c", "a\n::error::b", "", None]
    tests = {f"t{number}": {COUNT: [cause(f"f{number}", file=path)]} for number, path in enumerate(paths)}
    change(repo, {test: {COUNT: 10} for test in tests}, tests)
    assert [set(properties) for properties, _ in errors_of(repo)] == [{"title"}] * len(paths)
    findings = json.loads(report(repo, "gitlab"))
    assert {finding["location"]["path"] for finding in findings} == {".gitlab-ci.yml"}
    assert len({finding["fingerprint"] for finding in findings}) == len(paths)


def test_a_small_cause_that_the_change_left_alone_is_no_place(repo):
    functions = [cause("memcpy", file=None, touched=False), cause(touched=False, change=3000)]
    change(repo, {"t": {COUNT: 10}}, {"t": {COUNT: functions}})
    assert [set(properties) for properties, _ in errors_of(repo)] == [{"title"}]


@needs("cmark-gfm")
def test_the_names_in_a_cause_stay_text(repo):
    name = "operator|<a>(`b`) [c](http://d) @e ##[error]"
    function = cause(name, file="a,b::c%.c", through=name, caller=name)
    change(repo, {"t": {COUNT: 10}}, {"t": {COUNT: [function]}}, remark="<img src=x> www.a.b\n::error::c")
    assert errors_of(repo)[0][0]["file"] == "a%2Cb%3A%3Ac%25.c"
    assert ET.fromstring(report(repo, "junit")).find(".//testcase[failure]").get("file") == "a,b::c%.c"
    assert not re.search(r"^\s*::|##\[", report(repo) + report(repo, "markdown"), re.M)

    markdown = report(repo, "markdown")
    html = repo.call("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", input=markdown).stdout
    page = ET.fromstring(f"<page>{html}</page>")
    assert not {"a", "img"} & {element.tag for element in page.iter()}
    assert [code.text.replace("\u200b", "") for code in page.iter("code")].count(name) == 4


@pytest.mark.parametrize("road", ["notes", "csv", "json"])
def test_a_large_tag_of_causes_travels_with_its_run(place, road):
    server = Server(place.sandbox)
    functions = [cause(f'std::map<"é|{number}\\">' * 200) for number in range(5)]
    change(server.author, {"t": {COUNT: 10}}, {"t": {COUNT: functions}})
    server.publish()
    clone = server.checkout(depth=0)
    if road == "notes":
        server.author.perfward("push")
        clone.perfward("pull")
    else:
        exported = server.author.perfward("export", "--format", road).stdout
        clone.perfward("import", clone.write(f"../runs.{road}", exported))
    results = clone.check("--baseline", "HEAD~", status=1)["results"]
    (causes,) = (result["causes"] for result in results if result["causes"])
    assert [found["function"] for found in causes["functions"]] == [f["function"] for f in functions]


def test_a_test_has_one_row_and_one_paragraph_however_many_metrics_moved(repo):
    change(repo, {"lex": dict.fromkeys(METRICS, 5), "parse": {COUNT: 3, ALLOCATIONS: 50, CALLS: 20}})
    text = report(repo)
    assert rows_of(text) == ["parse", "lex"]
    assert re.search(r"parse +allocations:exact .* \+50.00% +syscalls \+20.00%, instructions \+3.00%\n", text)
    assert text.count("  Expected  ") == 3  # two paragraphs, and the table's head
    assert re.findall(r"^\|.*FAIL.*?`(\w+)`", report(repo, "markdown"), re.M) == ["parse", "lex"]
    assert len(errors_of(repo)) == 2

    assert len(rows_of(report(repo, "text", "--verbose"))) == 6
    assert len(ET.fromstring(report(repo, "junit")).findall(".//failure")) == 6


def test_many_cases_with_one_cause_tell_it_once_and_hide_no_other(repo):
    rises = cases(200, lambda number: {COUNT: 210 - number, ALLOCATIONS: 5})
    causes = {test: {COUNT: [cause()], ALLOCATIONS: [cause()]} for test in rises}
    causes["suite :: case199"][ALLOCATIONS] = [cause("grow", line=80)]
    change(repo, rises | {"other": {COUNT: 2}}, causes)

    text = report(repo)
    assert len(text.splitlines()) < 70
    assert "the same cause fails 198 more: case001, " in text
    assert "cause: grow at src/lex.c:80" in text
    assert rows_of(text) == [*list(rises)[:10], "other"]
    assert "190 more tests and cases, of which 190 fail" in text
    assert [properties.get("line") for properties, _ in errors_of(repo)] == ["12", "80", None]
    assert "the same cause fails 199 more" in errors_of(repo)[0][1]


def test_a_green_report_is_a_few_lines(repo):
    change(repo, cases(300, lambda number: {ALLOCATIONS: number % 2}))
    assert len(report(repo, status=0).splitlines()) < 12
    assert len(report(repo, "markdown", status=0).split("<details>")[0].splitlines()) < 12
    assert json.loads(report(repo, "gitlab", status=0)) == []


def accepted(repo):
    """The allowance, once it is known to be the same from accept, and to make the check pass."""
    allowance = repo.check(status=1)["allowance"]
    assert repo.perfward("accept").stdout == allowance
    after = repo.check("--allow-file", repo.write("../allowance", allowance))
    assert not [notice for notice in after["notices"] if "allowance" in notice["kind"]]
    return allowance


def test_metrics_share_a_block_only_where_that_allows_little_more(repo):
    change(repo, {test: {COUNT: 10, ALLOCATIONS: 12, CALLS: 400} for test in ("a", "b")})
    assert accepted(repo) == (
        f"Metric Increase ['{ALLOCATIONS}', '{COUNT}'] (up_to='16%'):\n    a\n    b\n"
        f"Metric Increase '{CALLS}' (up_to='501%'):\n    a\n    b\n"
    )


def test_an_allowance_does_not_free_the_many_cases_that_stayed(repo):
    change(repo, cases(100, lambda number: {COUNT: 4} if number < 30 else {}))
    assert re.findall(r"case(\d+)", accepted(repo)) == [f"{number:03}" for number in range(30)]


def test_a_test_stands_for_its_cases_without_the_ceiling_of_the_worst(repo):
    change(repo, cases(100, lambda number: {COUNT: 4 if number else 800}))
    assert accepted(repo) == (
        f"Metric Increase '{COUNT}' (up_to='1001%'):\n    'suite :: case000'\n"
        f"Metric Increase '{COUNT}' (up_to='6%'):\n    suite\n"
    )


def test_a_test_that_fails_as_a_whole_too_is_named_once(repo):
    change(repo, cases(2, lambda number: {COUNT: 4}) | {"suite": {COUNT: 12}})
    assert accepted(repo) == f"Metric Increase '{COUNT}' (up_to='16%'):\n    suite\n"
    assert rows_of(report(repo)) == ["suite", "suite :: case000", "suite :: case001"]
