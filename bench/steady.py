#!/usr/bin/env python3
"""How far the counts of unchanged programs spread under --steady, beside --clean-env alone, while other
processes keep the cores busy. Arguments pick workloads by name."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import PERFWARD, ROOT, Command, output_of, report, scratch_repository, time_once

RUNS = 20
ALONE, THREADED = 0.01, 0.2

# Each has the command that builds it, the command that runs it, and its target in percent.
WORKLOADS = {
    "c": ("cc -O2 seeded.c -o seeded", "./seeded", ALONE),
    "c++": ("c++ -O2 shuffled.cc -o shuffled", "./shuffled", ALONE),
    "rust": ("rustc -O table.rs", "./table", ALONE),
    "lua": ("lua5.4 -v", "lua5.4 table.lua", ALONE),
    "python": ("python3 -V", f"{sys.executable} sample.py", ALONE),
    "node": ("node -v", "node words.js", ALONE),
    "openmp": ("cc -O2 -fopenmp cells.c -o cells", "./cells", THREADED),
    "pool": ("cc -O2 -pthread pool.c -o pool", "./pool", THREADED),
    "go": ("go build index.go", "./index", THREADED),
    "java": ("javac Words.java", "java Words", THREADED),
}


@contextmanager
def load_on(cores: list[int]) -> Iterator[None]:
    spinners = [subprocess.Popen(["taskset", "-c", str(n), "sh", "-c", "while :; do :; done"]) for n in cores]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def measure(command: str, flag: str, cores: list[int], folder: Path) -> tuple[list[int], float]:
    """The counts of all runs, and the CPU time that they took."""
    store = ["--db", f"{os.urandom(8).hex()}.db"]
    pinned = ["taskset", "-c", ",".join(map(str, cores))]
    run = [PERFWARD, "run", *store, "--counter", "exact", flag, "-r", str(RUNS), "--", *command.split()]
    cost = time_once(Command([*pinned, *run], folder, {"PERFWARD_COMMIT": "1" * 40}))
    rows = json.loads(output_of([PERFWARD, "export", *store, "--format", "json"], folder))
    return [row["value"] for row in rows], cost.cpu_s


def spread(counts: list[int]) -> float:
    return 100 * (max(counts) - min(counts)) / statistics.median(counts)


def compare(name: str, cores: list[int], folder: Path) -> None:
    make, command, target = WORKLOADS[name]
    output_of(make.split(), folder)
    spreads, cpu_s = {}, {}
    with load_on(cores):
        for flag in ("--steady", "--clean-env"):
            (one, one_s), (two, two_s) = (measure(command, flag, cores[:n], folder) for n in (1, 2))
            spreads[flag], cpu_s[flag] = spread(one + two), one_s + two_s
    report(
        f"steady, {name}: spread of {RUNS} runs on one core and {RUNS} on two",
        spreads["--steady"],
        "%",
        at_most=target,
        detail=f"{spreads['--steady']:.4f}% beside {spreads['--clean-env']:.4f}% with --clean-env, "
        f"for {cpu_s['--steady'] / cpu_s['--clean-env']:.2f} times its CPU",
    )


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        print("steady: skipped, since it needs two cores")
        return
    with scratch_repository() as folder:
        for work in ("exact_work", "steady_work"):
            shutil.copytree(ROOT / "bench" / work, folder, dirs_exist_ok=True)
        rng = random.Random(1)
        (folder / "words.txt").write_text(" ".join(f"w{rng.randrange(5000)}" for _ in range(50_000)))
        for name in sys.argv[1:] or WORKLOADS:
            if shutil.which(WORKLOADS[name][0].split()[0]):
                compare(name, cores, folder)
            else:
                print(f"steady, {name}: skipped, since it is not installed")


if __name__ == "__main__":
    main()
