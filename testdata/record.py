#!/usr/bin/env python3
"""Records the output of the real perf, GHC, hyperfine and Google Benchmark, for the tests of their readers.

It rewrites perf/ and tools/ beside this file, and never runs perfward. Run it as root, which perf needs to
count on every CPU. README.md lists the packages.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

HERE = Path(__file__).resolve().parent
RAW_EVENT = "software/config=2,config1=0/u"
EVENTS = ["task-clock", "page-faults", "page-faults:u", "cycles", RAW_EVENT]
# The pause leaves whole intervals in which the command does not run, so that nothing is counted in them.
COMMAND = ["sh", "-c", "ls /usr/bin; sleep 0.25; ls /usr/lib"]

# The name of each file, its separator (None for JSON), and perf's other options.
PERF_FILES: list[tuple[str, str | None, str]] = [
    ("comma", ",", ""),
    ("semicolon", ";", ""),
    ("bar", "|", ""),
    ("tab", "\t", ""),
    ("two-colons", "::", ""),
    ("decimal-comma-comma", ",", ""),
    ("decimal-comma-semicolon", ";", "-r 2"),
    ("appended", ";", "--append"),
    ("repeats", ",", "-r 3"),
    ("intervals", ",", "-I 100"),
    ("intervals-summary", ";", "-I 100 --summary"),
    ("intervals-unmarked-summary", ";", "-I 100 --summary --no-csv-summary"),
    ("per-cpu", ",", "-a -A"),
    ("per-cpu-intervals", ";", "-a -A -I 100 --summary"),
    ("per-core", ",", "-a --per-core"),
    ("per-die", ";", "-a --per-die"),
    ("per-socket", "|", "-a --per-socket"),
    ("per-node", ",", "-a --per-node"),
    ("per-thread", ",", "--per-thread -p {pid}"),
    ("cgroup", ";", "-a -G /"),
    ("json", None, ""),
    ("json-repeats", None, "-r 2"),
    ("json-intervals", None, "-I 100"),
    ("json-per-cpu", None, "-a -A"),
    ("json-per-core", None, "-a --per-core"),
]

HASKELL = "main = print (length (show (product [1 .. 5000 :: Integer])))\n"
BENCHMARK = """
#include <benchmark/benchmark.h>
#include <vector>
static void fill(benchmark::State &state) {
    for (auto _ : state) benchmark::DoNotOptimize(std::vector<char>(state.range(0), 1).data());
    state.SetBytesProcessed(state.iterations() * state.range(0));
    state.counters["cells"] = state.range(0);
    state.SetComplexityN(state.range(0));
}
static void broken(benchmark::State &state) { state.SkipWithError("no input"); }
BENCHMARK(fill)->Arg(64)->Arg(4096)->Unit(benchmark::kMicrosecond)->Complexity(benchmark::oN);
BENCHMARK(broken);
BENCHMARK_MAIN();
"""


def call(*argv: str | Path, **variables: str) -> None:
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C"} | variables
    subprocess.run(argv, check=True, env=env, stdout=subprocess.DEVNULL)


def perf_rows(run: str, separator: str | None, has_intervals: bool) -> Iterator[tuple[str, str, str]]:
    """The value, unit and event of each row. Unlike perfward, this is told the separator and the events."""
    for line in filter(None, run.splitlines()):
        if separator is None:
            pattern = r'"counter-value" : "(.*?)", "unit" : "(.*?)", "event" : "(.*?)"'
        elif has_intervals and not re.match(r" *\d+\.\d{9}", line):
            continue  # a row of the summary, which repeats the intervals
        else:
            mark = r"\." if "100.00" in run else ","
            names = "|".join(map(re.escape, EVENTS))
            cells = [rf"(<not \w+>|\d+(?:{mark}\d+)?)", "(msec|)", f"({names})", ""]
            pattern = re.escape(separator).join(cells)
        [(value, unit, event)] = re.findall(pattern, line)
        assert value.startswith("<") or re.search(r"\b100[.,]00\b", line), f"a scaled row: {line}"
        yield value.replace(",", "."), unit, event


def perf_totals(text: str, separator: str | None, has_intervals: bool) -> str:
    """What `perfward parse` must print, by the rules in docs/formats.md."""
    lines = []
    for run in re.split(r"# started on .*\n", text):
        counts: dict[str, list[Decimal]] = defaultdict(list)
        excuses: dict[str, set[str]] = defaultdict(set)
        for value, unit, event in perf_rows(run, separator, has_intervals):
            if value.startswith("<"):
                excuses[event].add(value)
            else:
                counts[event].append(Decimal(value) * (1_000_000 if unit == "msec" else 1))
        lines += [f"{event}\t{sum(values):.0f}\tcounted\n" for event, values in counts.items()]
        for event in excuses.keys() - counts.keys():
            status = "not-counted" if "<not counted>" in excuses[event] else "not-supported"
            lines.append(f"{event}\t-\t{status}\n")
    return "".join(sorted(lines))


def record_perf(folder: Path) -> None:
    call("localedef", "-i", "de_DE", "-f", "UTF-8", "./de_DE.UTF-8")
    # perf names a thread after its program, and does not quote the comma.
    busy = subprocess.Popen([shutil.copy("/bin/sh", "./busy,loop"), "-c", "while :; do /bin/true; done"])
    try:
        for name, separator, options in PERF_FILES:
            locale = {"LC_ALL": "de_DE.UTF-8", "LOCPATH": os.getcwd()} if "decimal-comma" in name else {}
            words = ["-e", ",".join(EVENTS), *options.format(pid=busy.pid).split()]
            for _ in range(3 if "--append" in words else 1):
                form = f"-x{separator}" if separator else "-j"
                call("perf", "stat", form, "-o", name, *words, "--", *COMMAND, **locale)
            text = re.sub("started on .*", "started on Mon Jan  5 10:00:00 2026", Path(name).read_text())
            text = text.replace(f"loop-{busy.pid}", "loop-4242")
            (folder / f"{name}.{'csv' if separator else 'json'}").write_text(text)
            (folder / f"{name}.want").write_text(perf_totals(text, separator, "-I" in words))
    finally:
        busy.kill()


def record_ghc(folder: Path) -> None:
    Path("digits.hs").write_text(HASKELL)
    statistics = ["+RTS", "--machine-readable"]
    call("ghc", "-v0", "-threaded", "-rtsopts", "digits.hs", *statistics, "-tdigits.comp.stats")
    call("./digits", *statistics, "-tdigits.stats")
    for name in ("digits.comp.stats", "digits.stats"):
        shutil.copy(name, folder)


def record_hyperfine(folder: Path) -> None:
    commands = ["--parameter-list", "pause", "0.01,0.02", "sleep {pause}"]
    call("hyperfine", "--shell=none", "--runs=3", "--export-json", folder / "hyperfine.json", *commands)


def record_google_benchmark(folder: Path) -> None:
    Path("fill.cc").write_text(BENCHMARK)
    call("c++", "-O1", "fill.cc", "-o", "fill", "-lbenchmark", "-pthread")
    for name, only in (("google-benchmark", "false"), ("google-benchmark-aggregates", "true")):
        options = ["min_time=0.01", "repetitions=2", f"report_aggregates_only={only}", "out=out.json"]
        call("./fill", *(f"--benchmark_{option}" for option in options))
        # The text is edited in place, because writing it as JSON again would change how numbers are spelled.
        text = Path("out.json").read_text()
        for key, value in {"date": "2026-01-05T10:00:00+00:00", "host_name": "example"}.items():
            text = text.replace(json.loads(text)["context"][key], value, 1)
        text = re.sub(r'("caches"|"load_avg"): \[.*?\]', r"\1: []", text, flags=re.DOTALL)
        (folder / f"{name}.json").write_text(re.sub(r'("mhz_per_cpu"): \d+', r"\1: 1000", text))


def main() -> None:
    for name in ("perf", "tools"):
        shutil.rmtree(HERE / name, ignore_errors=True)
        (HERE / name).mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        record_perf(HERE / "perf")
        for record in (record_ghc, record_hyperfine, record_google_benchmark):
            record(HERE / "tools")


if __name__ == "__main__":
    main()
