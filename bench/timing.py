"""The targets of paired timing that docs/timing.md states, on an idle machine and beside a varying load."""

import argparse
import itertools
import json
import math
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import BUILD, GIT, PERFWARD, ROOT, output_of, report, scratch_repository
from timing_work import WORK, line_of, units_for, varying_load

SLOWDOWNS = ROOT.parent / "shared/slowdowns"
SAMPLE = ["gzip", "python", "sqlite3", "xz", "perl", "lua", "zstd", "bzip2", "awk", "cc"]
USUAL_S, SUITE_S, WIDTH_S = 0.1, 0.025, 8

Result = dict[str, Any]


def paired_results(folder: Path, *words: str) -> list[Result]:
    argv = [PERFWARD, *words, "--format", "json"]
    done = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr.decode(errors="replace"))
    return [result for result in json.loads(done.stdout)["results"] if result["pairs"] is not None]


def timed(folder: Path, before: str, after: str, *words: str) -> list[Result]:
    """The result for CPU time, and that for wall time."""
    return paired_results(folder, "time", "--before", before, "--after", after, *words)


def fails(results: list[Result]) -> bool:
    return not all(result["pass"] for result in results)


def report_share(
    what: str, flags: list[bool], *, at_least: float | None = None, at_most: float | None = None
) -> None:
    detail = f"{sum(flags)} of {len(flags)}"
    report(what, 100 * statistics.mean(flags), "%", at_least=at_least, at_most=at_most, detail=detail)


def report_caught(what: str, trials: list[list[Result]], at_least: float | None = None) -> None:
    report_share(what, list(map(fails, trials)), at_least=at_least)
    for name, trial in zip(itertools.cycle(SAMPLE), trials):
        if not fails(trial):
            low, high = trial[0]["interval"]
            print(f"  missed for {name}: {low:+.1%} to {high:+.1%}, {trial[0]['pairs']} pairs")


def methods(folder: Path, _: argparse.Namespace) -> None:
    print("deviation of one pair's ratio in %: in turns, on two cores, on one core, in slices")
    for name in SAMPLE[:3] + SAMPLE[-1:]:
        line = line_of(name, units_for(name, USUAL_S, folder), folder)
        print(f"  {name:<10}", output_of([str(BUILD / "bench-pairing"), "25", *shlex.split(line)], folder))


def slowdowns(folder: Path, options: argparse.Namespace) -> None:
    if not SLOWDOWNS.is_dir():
        print("skipped: the reference data in ../shared is absent")
    for source in sorted(SLOWDOWNS.glob("*.c")):
        for slow in "01":
            output_of(["cc", "-O2", "-pthread", f"-DSLOW={slow}", str(source), "-o", slow], folder)
        trials = [timed(folder, "./0", "./1") for _ in range(max(1, options.trials // 4))]
        if source.stem.startswith("harmless"):
            flags = [all(result["verdict"] == "unchanged" for result in trial) for trial in trials]
            report_share(f"{source.stem} passes", flags, at_least=100)
        else:
            report_share(f"{source.stem} fails", [fails(trial) for trial in trials], at_least=100)


def same_build(folder: Path, options: argparse.Namespace) -> None:
    with scratch_repository() as repository:
        lines = {name: line_of(name, units_for(name, SUITE_S, folder), repository) for name in WORK}
        for name, line in lines.items():
            # Each checkout gets a copy of the program, as from a build. cc finds its parts by its path.
            program, _, rest = line.partition(" ")
            if name != "cc":
                lines[name] = (
                    f"./{Path(shutil.copy(shutil.which(program) or program, repository)).name} {rest}"
                )
        ini = "".join(f"[test {name}]\nrun = {line}\n" for name, line in lines.items())
        (repository / "perfward.ini").write_text(ini)
        output_of([*GIT, "add", "."], repository)
        output_of([*GIT, "commit", "-qm", "Add the suite"], repository)
        words = ["gate", "--paired", "--baseline", "HEAD", "--counter", "native", "-e", "page-faults"]
        started = time.monotonic()
        gates = [paired_results(repository, *words) for _ in range(options.gates)]

    results = [result for gate in gates for result in gate]
    report_share("gates of 20 commands that fail with the same build", list(map(fails, gates)), at_most=1)
    report_share("  their series that are inconclusive", [r["verdict"] == "inconclusive" for r in results])
    held = [result["interval"][0] <= 0 <= result["interval"][1] for result in results]
    report_share("  intervals that hold the truth", held, at_least=95)
    report_share("  series that pass within 10 pairs", [result["pairs"] <= 10 for result in results])
    report("  a gate takes", (time.monotonic() - started) / options.gates, "s")


def more_work(folder: Path, factor: float, trials: int, *words: str) -> list[list[Result]]:
    units = {name: units_for(name, USUAL_S, folder) for name in SAMPLE}
    names = [SAMPLE[trial % len(SAMPLE)] for trial in range(trials)]
    lines = [[line_of(name, round(units[name] * f), folder) for f in (1, factor)] for name in names]
    return [timed(folder, before, after, *words) for before, after in lines]


def three_percent(folder: Path, options: argparse.Namespace) -> None:
    trials = more_work(folder, 1.03, options.trials, "--window", "+1%", "--budget", "30")
    report_caught("3% more work is caught, window +1%, 30 s", trials, at_least=95)


def one_percent(folder: Path, options: argparse.Namespace) -> None:
    words = ["--window", "always", "--window", "cpu-time*=+0%", "--budget", "30"]
    trials = more_work(folder, 1.01, options.trials // 2, *words)
    report_caught("1% more work is caught, window +0%, 30 s", trials)


def clear_cases(folder: Path, options: argparse.Namespace) -> None:
    trials = more_work(folder, 2.2, options.trials)  # a little more than twice, as start-up does not grow
    flags = [any(not result["pass"] and result["pairs"] <= 10 for result in trial) for trial in trials]
    report_share("a twofold slowdown fails within 10 pairs", flags, at_least=100)
    trials = more_work(folder, 0.9, options.trials)
    flags = [all(r["verdict"] != "inconclusive" and r["pairs"] <= 10 for r in trial) for trial in trials]
    report_share("a tenth less work passes within 10 pairs", flags, at_least=100)


def hyperfine_interval(folder: Path, line: str, runs: int) -> tuple[float, float]:
    """The centre and the width of the 95% interval for the ratio of its two means."""
    argv = [
        "hyperfine",
        "-N",
        "--style=none",
        "--warmup=1",
        f"--runs={runs}",
        "--export-json=times",
        line,
        line,
    ]
    subprocess.run(argv, cwd=folder, check=True, stderr=subprocess.DEVNULL)
    before, after = json.loads((folder / "times").read_text())["results"]
    error = math.hypot(before["stddev"] / before["mean"], after["stddev"] / after["mean"]) / math.sqrt(runs)
    return after["mean"] / before["mean"] - 1, 2 * 1.96 * error


def width(folder: Path, _: argparse.Namespace) -> None:
    ratios: list[list[float]] = [[], []]
    held = []
    for name in SAMPLE:
        line = line_of(name, units_for(name, USUAL_S, folder), folder)
        started = time.monotonic()
        results = timed(folder, line, line, "--window", "0%", "--budget", str(WIDTH_S))
        centre, theirs = hyperfine_interval(folder, line, round((time.monotonic() - started) / 2 / USUAL_S))
        held.append(abs(centre) <= theirs / 2)
        for clock, result in zip(ratios, results, strict=True):
            clock.append((result["interval"][1] - result["interval"][0]) / theirs)
    for what, clock in zip(("CPU", "wall"), ratios, strict=True):
        detail = " ".join(f"{name} {ratio:.2f}" for name, ratio in zip(SAMPLE, clock, strict=True))
        report(
            f"interval of {what} time / hyperfine's, median",
            statistics.median(clock),
            at_most=0.33,
            detail=detail,
        )
    report_share("  hyperfine's intervals that hold the truth", held)


PARTS: list[Callable[[Path, argparse.Namespace], None]] = [
    methods,
    slowdowns,
    three_percent,
    one_percent,
    clear_cases,
    width,
    same_build,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=[part.__name__ for part in PARTS])
    parser.add_argument("--machine", action="append", choices=["idle", "loaded"])
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--gates", type=int, default=100)
    options = parser.parse_args()

    for machine in options.machine or ["idle", "loaded"]:
        print(f"-- {machine}", flush=True)
        with varying_load(len(os.sched_getaffinity(0)) if machine == "loaded" else 0):
            for part in PARTS:
                if not options.part or part.__name__ in options.part:
                    with tempfile.TemporaryDirectory(prefix="perfward-bench-") as folder:
                        part(Path(folder), options)


if __name__ == "__main__":
    main()
