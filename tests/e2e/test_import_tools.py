"""import: the results of other tools, each recognised by its content."""

import ast
import json

import pytest
from support import SHARED, TESTDATA, needs, needs_shared

RECORDED = TESTDATA / "tools"


def load(place, name, content, *words, **options):
    text = content if isinstance(content, str) else json.dumps(content, indent=2)
    return place.perfward("import", *words, place.write(name, text).name, **options)


def found(place):
    return sorted((row["test"], row["metric"], row["value"], row["unit"]) for row in place.samples())


def test_perf_runs_are_repeats(place):
    run = "# started on x\n\n{};msec;task-clock;1;50.00;;\n<not supported>;;cycles;0;100.00;;\n"
    load(place, "lex.comp.perf.csv", run.format("1.50") + run.format("2.50"), "-w", "opt", "--env", "ci")
    assert found(place) == [("lex", "compile_time/task-clock", value, "ns") for value in (1500000, 2500000)]
    row = place.samples()[0]
    assert (row["way"], row["env"], row["state"], row["counter"]) == ("opt", "ci", "scaled", "perf")
    assert [(gap["metric"], gap["state"]) for gap in row["not_measured"]] == [
        ("compile_time/cycles", "unmeasured")
    ]


def test_recorded_perf_files_are_recognised(place):
    for file in (TESTDATA / "perf").glob("*.want"):
        [counts] = set(file.parent.glob(f"{file.stem}.*")) - {file}
        place.perfward("import", "-n", file.stem, counts)
    wanted = [
        (file.stem, f"runtime/{event}", int(value), "ns" if event == "task-clock" else None)
        for file in (TESTDATA / "perf").glob("*.want")
        for event, value, _ in (line.split("\t") for line in file.read_text().splitlines())
        if value != "-"
    ]
    assert wanted and found(place) == sorted(wanted)


def test_a_stream_of_counts_needs_a_name(place):
    counts = "5\t\tpage-faults\t1\t100.00\n"
    assert "-n NAME" in place.perfward("import", "-", input=counts, status=125).stderr
    assert "more than once" in place.perfward("import", "-nt", "-", input=counts * 2, status=125).stderr
    place.perfward("import", "-nt", "--compile", "-", input=counts)
    assert found(place) == [("t", "compile_time/page-faults", 5, None)]


def test_the_env_comes_from_the_configuration(place):
    place.write("perfward.ini", "[settings]\nenv = lab\n")
    load(place, "t.csv", "5;;page-faults;1;100.00;;\n")
    load(place, "t.csv", "5;;page-faults;1;100.00;;\n", env={"TEST_ENV": "ghc"})
    assert sorted(row["env"] for row in place.samples()) == ["ghc", "lab"]


RTS = (
    "'./sum' '[1]' +RTS '-tsum.stats' '--machine-readable'\n"
    ' [("bytes allocated", "4096")\n ,("sparks_dud ", "2")\n ,("work_balance", "-nan")\n'
    ' ,("GC_cpu_seconds", "0.250000")\n ]\n'
)


def test_rts_statistics(place):
    assert (
        "sum.stats:5: the list of statistics is cut off"
        in load(place, "sum.stats", RTS[:-3], status=125).stderr
    )
    assert "sum.stats:5: not a whole pair" in load(place, "sum.stats", RTS[:-9], status=125).stderr
    load(place, "sum.stats", RTS)
    assert found(place) == [
        ("sum", "runtime/GC_cpu_seconds", 0.25, "s"),
        ("sum", "runtime/bytes allocated", 4096, "bytes"),
        ("sum", "runtime/sparks_dud", 2, None),
    ]


@pytest.mark.parametrize(
    ("name", "phase"), [("digits.stats", "runtime"), ("digits.comp.stats", "compile_time")]
)
def test_recorded_rts_statistics(place, name, phase):
    # After the command line comes a Haskell list of pairs, which is also one in Python.
    pairs = ast.literal_eval((RECORDED / name).read_text().partition("\n")[2].strip())
    place.perfward("import", RECORDED / name)
    assert [row[:3] for row in found(place)] == sorted(
        ("digits", f"{phase}/{key.strip()}", float(value)) for key, value in pairs
    )
    assert ("digits", f"{phase}/bytes allocated", int(dict(pairs)["bytes allocated"]), "bytes") in found(
        place
    )


def test_a_note_in_the_format_of_ghc(place):
    note = TESTDATA / "ghc/note.tsv"
    place.perfward("import", note)
    fields = ("env", "test", "way", "metric", "value")
    lines = ["\t".join(str(row[field]) for field in fields) for row in place.samples()]
    assert sorted(lines) == sorted(note.read_text().splitlines())


@needs_shared
def test_files_of_ghc_itself(place):
    place.perfward("import", *(SHARED / "ghc/rts").iterdir())
    assert ("tally", "compile_time/bytes allocated", 98002176, "bytes") in found(place)
    assert place.perfward("import", SHARED / "ghc/notes/sample.tsv").stdout.startswith("Imported 13 samples")


PAIRS = [
    [["a//b", "run", "perf", "cpu/event=1/"], 10.0],
    [["a//b", "run", "perf", "cpu/event=1/"], 10.0],
    [["a//b", "run", "perf", "task-clock"], 2.0],
    [["a//b", "run", "rts", "max_bytes_used"], 64],
]


@pytest.mark.parametrize(
    "content", [PAIRS, "".join(f"{'//'.join(label)}\t{value}\n" for label, value in PAIRS)]
)
def test_ghc_perf(place, content):
    load(place, "results", content)
    assert found(place) == [
        *[("a//b", "runtime/cpu/event=1/", 10, None)] * 2,
        ("a//b", "runtime/max_bytes_used", 64, "bytes"),
        ("a//b", "runtime/task-clock", 2000000, "ns"),
    ]


@needs("hyperfine")
def test_real_hyperfine(place):
    place.call(
        "hyperfine",
        "-N",
        "-i",
        "-r3",
        "--export-json",
        "times.json",
        "-n",
        "good",
        "true",
        "-n",
        "bad",
        "false",
    )
    assert "'bad' failed" in place.perfward("import", "times.json").stderr

    times = json.loads((place.path / "times.json").read_text())["results"][0]["times"]
    rows = [row for row in place.samples() if row["metric"] == "runtime/wall-time"]
    assert [row["value"] for row in rows if row["test"] == "good"] == pytest.approx(
        [t * 1e9 for t in times], abs=1
    )
    assert {(row["test"], row["failed"], row["exit_status"], row["unit"]) for row in rows} == {
        ("good", False, 0, "ns"),
        ("bad", True, 1, "ns"),
    }


def test_recorded_hyperfine(place):
    place.perfward("import", RECORDED / "hyperfine.json")
    wanted = [
        (result["command"], f"runtime/{metric}-time", pytest.approx(seconds * 1e9, abs=1), "ns")
        for result in json.loads((RECORDED / "hyperfine.json").read_text())["results"]
        for metric, times in {
            "system": [result["system"]],
            "user": [result["user"]],
            "wall": result["times"],
        }.items()
        for seconds in sorted(times)
    ]
    assert found(place) == wanted


def test_hyperfine_names(place):
    result = {"command": "./app", "median": 0.5}
    assert "results[1]: an earlier result" in load(place, "h", {"results": [result] * 2}, status=125).stderr
    load(place, "h", {"results": [result]}, "-n", "one")
    load(place, "h", {"results": [result, result | {"command": "./old"}]}, "-n", "two")
    assert found(place) == [
        (test, "runtime/wall-time", 500000000, "ns") for test in ("one", "two/./app", "two/./old")
    ]


def test_hyperfine_is_recognised_whatever_its_parameters_are_called(place):
    result = {"command": "c", "times": [1], "exit_codes": [0.0], "parameters": {"metric": "a", "value": "1"}}
    load(place, "h", {"results": [result]})
    assert [(row["value"], row["failed"]) for row in place.samples()] == [(1e9, False)]


def entry(name, time, aggregate=None, **more):
    kind = {"run_type": "aggregate", "aggregate_name": aggregate} if aggregate else {"run_type": "iteration"}
    full_name = f"{name}_{aggregate}" if aggregate else name
    return (
        {"name": full_name, "run_name": name, "iterations": 9, "real_time": time, "time_unit": "us"}
        | kind
        | more
    )


def test_google_benchmark_never_mixes_aggregates_with_iterations(place):
    benchmarks = [
        entry("sort/8", 1.5, bytes_per_second=100),
        entry("sort/8", 2.5),
        *(entry("sort/8", 2, kind) for kind in ("mean", "median", "stddev")),
        entry("sort/8", float("nan"), "cv"),
        entry("hash", 7, "mean"),
        entry("hash", 6, "median"),
        entry("broken", 0, error_occurred=True, error_message="no disk"),
        {"name": "sort_BigO", "run_name": "sort", "run_type": "aggregate", "aggregate_name": "BigO"},
    ]
    done = load(place, "g", {"context": {"num_cpus": 2}, "benchmarks": benchmarks})
    assert "skipped 'broken', which failed: no disk" in done.stderr
    assert found(place) == [
        ("hash", "runtime/real_time", 6, "us"),
        ("sort/8", "runtime/bytes_per_second", 100, "bytes/s"),
        ("sort/8", "runtime/real_time", 1.5, "us"),
        ("sort/8", "runtime/real_time", 2.5, "us"),
    ]
    assert "no benchmark has a result" in load(place, "g", {"benchmarks": benchmarks[-2:]}, status=125).stderr


@pytest.mark.parametrize(
    ("name", "suffix"), [("google-benchmark", ""), ("google-benchmark-aggregates", "_median")]
)
def test_recorded_google_benchmark(place, name, suffix):
    file = RECORDED / f"{name}.json"
    assert "skipped 'broken', which failed: no input" in place.perfward("import", file).stderr
    units = {"real_time": "us", "cpu_time": "us", "bytes_per_second": "bytes/s", "cells": None}
    assert found(place) == sorted(
        (row["run_name"], f"runtime/{metric}", row[metric], unit)
        for row in json.loads(file.read_text())["benchmarks"]
        if row["name"] in (f"fill/64{suffix}", f"fill/4096{suffix}")
        for metric, unit in units.items()
    )


BENCHES = [
    {"name": "start-up", "unit": "ms", "value": 1.25, "range": "± 3"},
    {"name": "n", "unit": "", "value": "7"},
]


def test_github_action_benchmark(place):
    bad = [*BENCHES, {"name": "x", "value": None}]
    assert (
        'b: benchmark 3: "value" is missing, or is not a number' in load(place, "b", bad, status=125).stderr
    )
    load(place, "b", BENCHES)
    assert found(place) == [("n", "runtime/value", 7, None), ("start-up", "runtime/value", 1.25, "ms")]


def test_github_action_benchmark_history(repo):
    history = {
        "entries": {"Suite": [{"commit": {"id": repo.head()}, "date": 1700000000000, "benches": BENCHES}]}
    }
    first = repo.head()
    repo.commit()
    load(repo, "data.js", "window.BENCHMARK_DATA = " + json.dumps(history))
    assert [(row["commit"], row["time_ms"]) for row in repo.samples()] == [(first, 1700000000000)] * 2


def test_format_overrides_recognition(place):
    assert (
        'b: the list "results" is missing'
        in load(place, "b", BENCHES, "--format=hyperfine", status=125).stderr
    )


def test_a_change_of_unit_is_no_regression(repo):
    load(repo, "b", [{"name": "t", "unit": "ms", "value": 1500}])
    repo.commit()
    load(repo, "b", [{"name": "t", "unit": "s", "value": 1.5}])
    assert [result["verdict"] for result in repo.check("--window", "1%")["results"]] == ["unchanged"]
