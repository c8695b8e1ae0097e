"""import: the results of cargo bench, Criterion, go test, pytest-benchmark and JMH, and namesakes."""

import json
import os
import re
import shutil

import pytest
from support import TESTDATA, needs

RECORDED = TESTDATA / "tools"


def load(place, text, *words, **options):
    text = text if isinstance(text, (str, bytes)) else json.dumps(text)
    return place.perfward("import", *words, place.write("results", text).name, **options)


def found(place, *words):
    """{(test, metric): ([samples], unit)}"""
    series = {}
    for row in place.samples(*words):
        key = row["test"], row["metric"].removeprefix("runtime/")
        series.setdefault(key, ([], row["unit"]))[0].append(row["value"])
    return series


def test_libtest(place):
    done = place.perfward("import", RECORDED / "libtest.txt")
    assert "numbered in their order, as in 'sums (1 of 2)'" in done.stderr
    assert found(place) == {
        ("one_copies", "time"): ([292.64], "ns/iter"),
        ("one_copies", "throughput"): ([14027], "MB/s"),
        ("sums (1 of 2)", "time"): ([1303.7], "ns/iter"),
        ("sums (2 of 2)", "time"): ([12211.04], "ns/iter"),
        ("two_copies", "time"): ([307.03], "ns/iter"),
        ("two_copies", "throughput"): ([13342], "MB/s"),
    }


def test_a_program_that_cargo_ran_twice_gives_repeats(place):
    run = "  Running benches/a.rs (target/release/deps/a-12)\ntest old ... noise\nbench: {} ns/iter (+/- 5)\n"
    assert not load(place, run.format("1,234") + run.format("1,234,567")).stderr
    assert found(place) == {("old", "time"): ([1234, 1234567], "ns/iter")}


def test_criterion_prints_what_its_folder_holds(place):
    place.perfward("import", "--env", "terminal", RECORDED / "criterion-terminal.txt")
    place.perfward("import", "--env", "folder", RECORDED / "criterion")
    place.perfward("import", "--env", "samples", *RECORDED.glob("criterion/**/sample.json"))
    printed = found(place, "--env", "terminal")
    assert len(printed) == 7
    assert printed["a name that is too long for its column", "time"] == ([38716], "ns")
    assert printed["sizes/items/50", "throughput"] == ([74712000], "elements/s")
    for env, count in (("folder", 5), ("samples", 4)):
        saved = found(place, "--env", env)
        assert len(saved) == count
        for key, (values, unit) in saved.items():
            assert (pytest.approx(values, rel=1e-4), unit) == printed[key]


def test_libtest_and_criterion_in_one_output(place):
    load(
        place, b"".join((RECORDED / name).read_bytes() for name in ("libtest.txt", "criterion-terminal.txt"))
    )
    assert len(found(place)) == 13


def test_criterion_as_bencher(place):
    place.perfward("import", "--format", "criterion", RECORDED / "criterion-bencher.txt")
    assert found(place)["sum 20 #2", "time"] == ([8478], "ns/iter")


def test_criterion_files_that_name_nothing_or_hold_a_change(place):
    estimates = (RECORDED / "criterion/sum_20/new/estimates.json").read_text()
    assert "no benchmark.json beside" in load(place, estimates, status=125).stderr
    change = RECORDED / "criterion/sum_20/change/estimates.json"
    assert "those of a change" in place.perfward("import", "-n", "t", change, status=125).stderr
    load(place, estimates, "-n", "t")
    assert found(place) == {("t", "time"): ([pytest.approx(322.49, rel=1e-4)], "ns")}


def test_a_folder_that_is_older_than_the_commit_draws_a_warning(repo):
    folder = shutil.copytree(RECORDED / "criterion", repo.path / "target", copy_function=shutil.copy)
    assert not repo.perfward("import", "target").stderr
    os.utime(folder / "sum_20/new/estimates.json", (1, 1))
    assert "sum_20/new/estimates.json is older than the commit" in repo.perfward("import", "target").stderr


def test_cargo_criterion(place):
    """The messages are written from cargo-criterion's manual."""
    done = {
        "reason": "benchmark-complete",
        "id": "norm",
        "throughput": [{"per_iteration": 1024, "unit": "elements"}],
        "typical": {"estimate": 512.0, "unit": "ns"},
    }
    load(place, json.dumps(done) + '\n{"reason": "group-complete", "benchmarks": ["norm"]}\n')
    assert found(place) == {("norm", "time"): ([512], "ns"), ("norm", "throughput"): ([2e9], "elements/s")}


GO_SOURCE = """package p
import ("fmt"; "testing")
func BenchmarkWork(b *testing.B) {
    fmt.Println("BenchmarkWork is starting")
    b.SetBytes(8)
    b.ReportAllocs()
    b.ReportMetric(NUMBER, "hits/op")
}
"""


@needs("go")
def test_real_go(place):
    place.write("go.mod", "module example.invalid/m\ngo 1.19\n")
    place.write("a/a_test.go", GO_SOURCE.replace("NUMBER", "2.5"))
    place.write("b/b_test.go", GO_SOURCE.replace("NUMBER", "7"))
    cache = os.environ.get("GOCACHE") or os.path.expanduser("~/.cache/go-build")
    words = ["-vet=off", "-bench=.", "-benchtime=9x", "-count=3", "-cpu=1,2", "./..."]
    for env, flags in {"text": [], "json": ["-json"]}.items():
        output = place.call("go", "test", *flags, *words, env={"GOCACHE": cache}).stdout
        assert not load(place, output, "--env", env).stderr
        series = found(place, "--env", env)
        assert {test: values for (test, metric), (values, _) in series.items() if metric == "hits/op"} == {
            f"example.invalid/m/{package}.BenchmarkWork{suffix}": [hits] * 3
            for package, hits in (("a", 2.5), ("b", 7))
            for suffix in ("", "-2")
        }
        assert {(metric, unit) for (_, metric), (_, unit) in series.items()} == {
            ("time", "ns/op"),
            ("throughput", "MB/s"),
            *((unit, unit) for unit in ("hits/op", "B/op", "allocs/op")),
        }


def go_output(*results, cpu="one"):
    lines = [f"Benchmark{name} \t 10\t {time} ns/op\n" for name, time in results]
    return f"goos: linux\npkg: p\ncpu: {cpu}\n{''.join(lines)}PASS\n"


def test_go_runs_in_a_row_are_repeats_and_namesakes_are_not(place):
    load(place, go_output(("A", 1), ("B", 2), ("A", 30)) + go_output(("A", 4), ("B", 5), ("A", 60)))
    assert {test: values for (test, _), (values, _) in found(place).items()} == {
        "p.BenchmarkA (1 of 2)": [1, 4],
        "p.BenchmarkA (2 of 2)": [30, 60],
        "p.BenchmarkB": [2, 5],
    }
    assert "has 2 results in a row" in load(place, go_output(("C", 1), ("D", 2), ("D", 30))).stderr


@pytest.mark.parametrize(("before", "after"), [("A-4", "A-8"), ("A/n-16", "A/n-16-2"), ("A-2", "A")])
def test_another_gomaxprocs_is_not_compared_and_says_so(repo, before, after):
    load(repo, go_output((before, 1)))
    repo.commit()
    load(repo, go_output((after, 9)))
    assert "other-gomaxprocs" in [notice["kind"] for notice in repo.check("--window", "+5%")["notices"]]


@needs("pytest-3")
def test_real_pytest_benchmark(place):
    pytest.importorskip("pytest_benchmark")
    body = "def test_sum(benchmark): benchmark.pedantic(sum, (range(9),), rounds=3)\n"
    place.write("test_a.py", body)
    place.write("test_b.py", body)
    place.call("pytest-3", "--benchmark-json", "out.json")
    place.perfward("import", "out.json")
    assert found(place) == {
        (row["fullname"], "time"): ([pytest.approx(row["stats"]["median"] * 1e9)], "ns")
        for row in json.loads((place.path / "out.json").read_text())["benchmarks"]
    }
    assert len(found(place)) == 2


def test_pytest_benchmark_of_another_commit_draws_a_warning(repo):
    saved = {"commit_info": {"id": repo.head()}, "benchmarks": [{"fullname": "t", "stats": {"median": 1}}]}
    assert not load(repo, saved).stderr
    repo.commit()
    assert "it was measured at" in load(repo, saved).stderr


@pytest.mark.parametrize(("exact", "table"), [("jmh.json", "jmh.txt"), ("jmh-german.csv", "jmh-german.txt")])
def test_the_formats_of_jmh_agree(place, exact, table):
    place.perfward("import", "--env", "exact", RECORDED / exact)
    place.perfward("import", "--env", "table", RECORDED / table)
    assert found(place, "--env", "exact") == {
        ("demo." + test, metric): (pytest.approx(values, abs=0.0006), unit)
        for (test, metric), (values, unit) in found(place, "--env", "table").items()
    }


def test_jmh_keeps_modes_parameters_and_threads_apart(place):
    place.perfward("import", RECORDED / "jmh-german.csv")
    load(place, (RECORDED / "jmh.json").read_text().replace('"threads" : 1', '"threads" : 4'))
    series = found(place)
    assert series["demo.Sums.fill (thrpt, size=10)", "throughput"] == ([10.989731], "ops/us")
    assert series["demo.Sums.Plain.now (sample)", "p0.50"] == ([0.06], "us/op")
    assert series["demo.Sums.fill (avgt, 4 threads, size=1000)", "gc.alloc.rate.norm"][1] == "B/op"
    assert all(len(values) == 1 for values, _ in series.values())


JMH_CSV = '"Benchmark","Mode","Threads","Samples","Score","Score Error (99.9%)","Unit"\n'
JMH_TABLE = "Benchmark  (n)  Mode  Cnt  Score  Error  Units\n"


def test_an_old_jmh_table_under_sbt(place):
    lines = [JMH_TABLE, "a.b  1  avgt  3  1,500 ± 0,1  ns/op\n", "a.b:·gc.count  1  avgt  3  ≈ 0  counts\n"]
    load(place, "".join("[info] " + line for line in lines))
    assert found(place) == {
        ("a.b (avgt, n=1)", "time"): ([1.5], "ns/op"),
        ("a.b (avgt, n=1)", "gc.count"): ([0], "counts"),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("test a ... bench: 5 ns/iter (+/- 1)\ntest b ... bench: 1,2", "2: the result is cut off"),
        ("test a ... bench: 5 ns/iter (+/- 1) = 14", "1: the result is cut off"),
        ("test a ... bench: 1,23 ns/iter (+/- 1)\n", "1: the value '1,23' does not fit"),
        ("a  time:   [1 ns 2 ns 3 ns]\nb  time:   [1 ns 2", "2: the time is cut off"),
        ("  time:   [1 ns 2 ns 3 ns]\n", "1: no name comes before"),
        (go_output(("A", 1), ("B", "1,5")), "5: the value '1,5' is not a number"),
        ("BenchmarkA \t 1\t 5 ns/op\t 16", "1: the file is cut off"),
        ("BenchmarkA \t 1\t 5 ns/op\t 16\n", "1: the value '16' has no unit"),
        ("goarch: amd64\nPASS\n", " no benchmark has a result"),
        ('{"Time":"","Action":"start","Package":"p"}\n{"Time":"20', "2: bad JSON"),
        (JMH_CSV + '"a.b","avgt",1,3,1,500000,0,100000,"us/op"\n', "2: the row has 9 cells"),
        (JMH_CSV + '"a.b","avgt",1,3,0.000000,NaN,"s/op"\n', "2: the score of 'a.b .avgt.' is rounded away"),
        (JMH_CSV + '"a.b","fast",1,3,1.5,NaN,"s/op"\n', "2: the mode 'fast' is none of"),
        (JMH_TABLE + "a.b  1  avgt  3  ≈ 10⁻⁸  s/op\n", "2: the score .* is rounded away"),
        (JMH_TABLE + "a.b  two words  avgt  3  1.000  s/op\n", "2: the words before the mode"),
        (JMH_TABLE + "a.b  1  avgt  3  1.000 ± 0.1  us/", "2: the unit 'us/' is neither"),
        ({"machine_info": {}, "benchmarks": [{"name": "t"}]}, ' benchmarks.0.: "median" is missing'),
        (
            '{"benchmarks": [{"name": "a", "name": "b", "real_time": 1}]}',
            ' benchmarks.0.: "name" is given twice',
        ),
        (go_output(("A", 1)).encode("utf-16"), "1: a NUL byte"),
    ],
)
def test_bad_input_is_named_and_nothing_is_stored(place, text, message):
    place.record({"earlier": 1})
    done = load(place, text, RECORDED / "jmh.json", status=125)
    assert re.search("results:" + message, done.stderr), done.stderr
    assert [row["test"] for row in place.samples()] == ["earlier"]


def test_a_namesake_that_regresses_fails(repo):
    for last, status in ((9000, 0), (27000, 1)):
        repo.commit()
        load(repo, [{"name": name, "value": value} for name, value in (("a", 100), (" a", 110), ("a", last))])
        report = repo.check("--window", "+10%", status=status)
    assert [row["test"] for row in report["results"] if not row["pass"]] == ["a (3 of 3)"]


def google(*families, program="./a"):
    entries = [
        {"name": "BM", "family_index": family, "repetition_index": families[:i].count(family), "real_time": i}
        for i, family in enumerate(families)
    ]
    return json.dumps({"context": {"executable": program}, "benchmarks": entries})


def test_google_benchmark_tells_repetitions_from_namesakes(place):
    load(place, google(0, 0, 1, 1))
    assert found(place) == {
        ("BM (1 of 2)", "real_time"): ([0, 1], "ns"),
        ("BM (2 of 2)", "real_time"): ([2, 3], "ns"),
    }


@pytest.mark.parametrize(
    ("first", "second", "status", "message"),
    [
        (google(0), google(0, 0), 0, "^$"),
        (google(0), google(0, program="./b"), 125, "'BM' is also in first, and is no repeat"),
        (go_output(("A", 1)), go_output(("A", 2)), 0, "^$"),
        (go_output(("A", 1)), go_output(("A", 2), cpu="two"), 125, "no repeat"),
        ('[{"name": "a", "value": 1}]', '[{"name": "a", "value": 2}]', 0, "taken for repeats"),
    ],
)
def test_one_name_in_two_files(place, first, second, status, message):
    place.write("first", first)
    assert re.search(message, load(place, second, "first", status=status).stderr)


def test_google_benchmark_counters_may_be_named_like_its_own_fields(place):
    load(place, '{"benchmarks": [{"name": "a", "threads": 1, "real_time": 2, "threads": 7, "real_time": 5}]}')
    assert found(place) == {
        ("a", "real_time"): ([2], "ns"),
        ("a", "real_time (second)"): ([5], None),
        ("a", "threads"): ([7], None),
    }


def test_only_the_first_command_of_hyperfine_has_its_own_memory(place):
    results = [{"command": name, "times": [1], "memory_usage_byte": [214e6]} for name in ("big", "true")]
    assert "only the first command" in load(place, {"results": results}).stderr
    assert [test for test, metric in found(place) if metric == "max-rss"] == ["big"]


def test_names_in_json_lose_their_blanks(place):
    row = {"commit": "v1 ", "env": " ci", "test": " t ", "way": "w\t", "metric": " m ", "unit": " ms "}
    load(place, [row | {"value": 1}])
    assert [[row[key] for key in ("env", "test", "way", "metric", "unit")] for row in place.samples()] == [
        ["ci", "t", "w", "m", "ms"]
    ]
