"""What perfward comment makes of reports: reading them back, merging shards, and distrusting their text."""

import json
import re
from html.parser import HTMLParser

import pytest
from sharing import Server
from support import needs

TESTS = ["a", "b", "c"]


def dry_run(place, *words, **options):
    """The comment without its marker."""
    return place.perfward("comment", "--dry-run", *words, **options).stdout.split("\n", 1)[1].strip()


def without_notices(markdown):
    """Shards that share a store remark on each other's runs."""
    return [line for line in markdown.splitlines() if not line.startswith(">")]


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def author(tmp_path):
    server = Server(tmp_path)
    server.add_suite(*TESTS)
    server.author.perfward("gate")
    server.author.commit()
    return server.author


def gate_in_shards(repo, *words, count=4, env="local"):
    """Gives the folder of their reports. The fourth shard has no test."""
    folder = repo.sandbox / "reports"
    for shard in range(1, count + 1):
        (folder / f"{env}-{shard}").mkdir(parents=True, exist_ok=True)
        output = f"json={folder}/{env}-{shard}/report.json"
        repo.perfward("gate", "--env", env, "--shard", f"{shard}/{count}", "-o", output, *words, status=None)
    return folder


def test_a_report_reads_back_as_check_would_write_it(repo):
    repo.record({"slower": 10**6, "faster": 10**6, "allowed": 10**6, "gone": 5, "huge": 2**64 - 2})
    repo.record({"slower": 0.25}, metric="runtime/size")
    repo.commit("Change\n\nMetric Increase:\n    allowed\n")
    repo.record({"slower": 2 * 10**6, "faster": 10**5, "allowed": 2 * 10**6, "new": 1, "huge": 2**64 - 1})
    repo.record({"slower": 0.5}, metric="runtime/size")
    written = repo.perfward("check", "--format", "markdown", "-o", "json=../a.json", status=1).stdout.strip()
    assert "18,446,744,073,709,551,615" in written
    assert dry_run(repo, "../a.json") == dry_run(repo) == written
    assert dry_run(repo, "-", input=(repo.sandbox / "a.json").read_text()) == written


def test_without_a_report_or_a_run_the_comment_is_red(repo):
    assert dry_run(repo, status=125).startswith("### ❌")


def test_shards_merge_into_the_report_of_the_whole_with_one_allowance(author):
    author.commit(files={"cost": "1200\n"})
    folder = gate_in_shards(author, "--measure-base", "never")
    merged = dry_run(author, folder)
    whole = author.perfward("check", "--format", "markdown", status=1).stdout.strip()
    assert without_notices(merged) == without_notices(whole)
    assert merged.count("Metric Increase") == 1
    files = sorted(folder.glob("*/*"))
    assert dry_run(author, *files, files[0]) == merged
    assert dry_run(author, "-", input="".join(file.read_text() for file in files)) == merged

    author.commit("Allow\n\n" + re.findall(r"Metric Increase[^`]*", merged)[0])
    assert dry_run(author, gate_in_shards(author, "--measure-base", "never")).startswith("### ✅")


def test_no_flaw_of_a_shard_leaves_the_whole_green(author):
    folder = gate_in_shards(author)
    second = folder / "local-2/report.json"
    good = second.read_text()
    assert dry_run(author, folder).startswith("### ✅")

    def flaw(*words):
        done = author.perfward("comment", "--dry-run", *(words or [folder]), status=125)
        assert "### ❌" in done.stdout and "Warning" in done.stdout and "passed" not in done.stdout
        second.write_text(good)
        return done.stderr

    second.unlink()
    assert "no report of shard 2 of 4" in flaw()
    second.write_text("")
    assert "local-2/report.json: it is empty" in flaw()
    second.write_text(good[:400])
    assert "local-2/report.json:2: cut-off JSON" in flaw()
    second.write_text("[1]")
    assert "it is not a report" in flaw()
    edit(second, commit="3" * 40)
    assert "it is of 3333333333" in flaw()
    edit(second, results=[], nothing_measured=True)
    assert "has measured nothing" in flaw()
    edit(second, results=[], shard=None)
    assert "has measured nothing" in flaw(second, folder)
    edit(second, shard="5/4")
    assert "is not I/N" in flaw()
    assert "only 4 of 5" in flaw(folder, "--reports", "5")
    assert "not of 4444" in flaw(folder, "--commit", "4" * 40)
    assert "no report of shards 1, 2, 3 of 4" in flaw(folder / "local-4")
    assert "no JSON report in" in flaw(author.scratch)
    (folder / "link.json").symlink_to(second)
    assert "not a regular file" in flaw()


def test_a_shard_of_one_env_does_not_stand_in_for_anothers(author):
    gate_in_shards(author, count=2, env="gcc")
    folder = gate_in_shards(author, count=2, env="clang")
    assert dry_run(author, folder).startswith("### ✅")
    shown = dry_run(author, folder / "gcc-1", folder / "clang-2", status=125)
    assert "shard 2 of 2, in env gcc" in shown and "shard 1 of 2, in env clang" in shown


def test_the_reports_must_be_of_the_jobs_commit(author):
    folder = gate_in_shards(author, count=1)
    job = {"CI_MERGE_REQUEST_IID": "7"}
    assert dry_run(author, folder, env=job | {"CI_COMMIT_SHA": author.head()}).startswith("### ✅")
    assert dry_run(author, folder, env=job | {"CI_COMMIT_SHA": "5" * 40}, status=125).startswith("### ❌")


def test_a_gate_that_fails_for_a_test_is_red_though_no_series_fails(author):
    author.commit(
        files={"perfward.ini": (author.path / "perfward.ini").read_text() + "[test d]\nrun = false\n"}
    )
    shown = dry_run(author, gate_in_shards(author, count=1))
    assert shown.startswith("### ❌") and "a test failed" in shown


def report(**result):
    series = {"env": "ci", "test": "a", "way": "normal", "metric": "runtime/size"}
    failure = {"verdict": "increase", "pass": False, "actual": 2, "expected": 1, "upper": 1.5}
    return {"pass": True, "results": [series | failure | result]}


def test_a_shard_without_tests_counts_for_one_env_and_still_needs_its_fellows(place):
    def merged(*shards, status):
        passing = {"verdict": "unchanged", "pass": True}
        reports = [
            (report(env=env, **passing) if env else {"pass": True, "results": []}) | {"shard": shard}
            for shard, env in shards
        ]
        done = place.perfward("comment", "-n", "-", input="".join(map(json.dumps, reports)), status=status)
        return done.stdout

    assert "✅" in merged(("1/2", "gcc"), ("2/2", None), ("1/2", "clang"), ("2/2", None), status=0)
    assert "✅" in merged(("1/2", "gcc"), ("2/2", None), ("1/2", "gcc"), ("2/2", None), status=0)
    assert "no report has measured" in merged(("1/2", None), ("2/2", None), status=125)
    assert "shard 2 of 2, in env" in merged(("1/2", "gcc"), ("2/2", None), ("1/2", "clang"), status=125)
    assert "shards 2, 3 of 3" in merged((None, "gcc"), ("1/3", None), status=125)


def test_a_report_cannot_pass_with_a_failure_or_dictate_the_advice(place):
    advice = {"allowance": "Metric Increase:\n    '*'\n/merge\n", "explain_command": "perfward explain a; id"}
    shown = dry_run(place, "-", input=json.dumps(report() | advice))
    assert shown.startswith("### ❌") and "up_to='126%'" in shown
    assert not re.search(r"'\*'|merge|; id", shown)


class Page(HTMLParser):
    """The tags of some HTML, and its text outside code, in which the forges look for mentions."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.prose, self.in_code = set(), "", False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.in_code |= tag == "code"

    def handle_endtag(self, tag):
        self.in_code &= tag != "code"

    def handle_data(self, data):
        self.prose += "" if self.in_code else data

    def handle_comment(self, data):
        self.tags.add("comment")


@needs("cmark-gfm")
@pytest.mark.parametrize("start", ["", "/merge ", "`", "```\n"])
def test_no_text_of_a_report_is_markup_a_mention_or_a_quick_action(place, start):
    text = (
        f"{start}@all #1 !2 [a](b) ![a](b) <img src=a> <!-- a --> http://a.invalid | _a_\n/close\r/lock\n# a"
    )
    names = ["env", "test", "way", "metric", "unit", "counter", "window", "baseline_commit", "allowed_by"]
    names += ["why", "former_name", "command", "baseline_command", "owner"]
    cause = dict.fromkeys(["function", "object", "through", "caller", "file"], text) | {
        "change": 1,
        "line": 1,
    }
    hostile = report(
        **dict.fromkeys(names, text),
        conditions=[dict.fromkeys(["name", "baseline", "actual"], text)],
        calls=[{"name": text, "baseline": 1, "actual": 2}],
        drift={"since_commit": text, "fraction": 1, "contributors": [{"commit": text, "subject": text}]},
        unsteady={"cause": text, "cure": text, "outweighed": True},
        causes={"unit": text, "remark": text, "change": 1, "functions": [cause]},
    )
    whole = ["commit", "base", "base_why", "trouble", "allowance", "expected_label", "actual_label"]
    hostile |= dict.fromkeys(whole, text) | {"notices": [{"text": text, "hint": text}]}
    hostile["explain_command"] = f"perfward explain '{text}'"
    done = place.perfward("comment", "--dry-run", "-", input=json.dumps(hostile).encode(), text=False)
    marker, shown = done.stdout.decode().split("\n", 1)
    assert marker == "<!-- perfward comment key=default head= pipeline=0 -->"
    assert "\n/" not in shown and "\r" not in shown

    html = place.call("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", input=shown).stdout
    page = Page(html)
    assert not page.tags & {"a", "img", "comment", "h1", "em"}
    assert "all" in page.prose and not re.search(r"@\w|[#!]\d", page.prose)


def test_a_large_report_fits_a_comment(place):
    results = [report(test=f"{n}{'é' * 200}", why="<" * 900)["results"][0] for n in range(2000)]
    large = json.dumps({"pass": False, "results": results, "allowance": "x", "commit": "1" * 40})
    job = {"CI_MERGE_REQUEST_IID": "7", "CI_PIPELINE_URL": "https://" + "a" * 150, "CI_COMMIT_SHA": "1" * 40}
    done = place.perfward("comment", "--dry-run", "--key", "k" * 64, "-", input=large, env=job)
    assert 10000 < len(done.stdout.encode()) <= 65536 and "2,000" in done.stdout


def test_a_report_past_a_limit_is_refused(place):
    def refusal(path):
        return place.perfward("comment", "--dry-run", path, status=125).stderr

    assert "deep.json:2: the JSON is nested over" in refusal(place.write("deep.json", "\n" + "[" * 100000))
    assert "5000000 parts" in refusal(place.write("wide.json", "[" + "," * 5000000))
    assert "limit of 1000" in refusal(place.write("many.json", json.dumps(report()) * 1001))
    with place.write("large.json", "").open("w") as sparse:
        sparse.truncate(1 << 30)
    assert "limit of 128 MiB" in refusal("large.json")
