#!/usr/bin/env python3
"""The CPU time of the exact counter, and of its portable core alone, beside cachegrind's and the program's
own; that of --costs, beside the plain count's and DHAT's; and that of attribution, with the reading of its
records, beside callgrind's. Arguments pick workloads by name, and the parts count, costs and attribution.
PERFWARD_BEFORE may name an older build folder to compare with."""

import os
import random
import shlex
import shutil
import sys
from pathlib import Path

from harness import BUILD, PERFWARD, ROOT, Command, output_of, race, report, scratch_repository, time_once

ROUNDS = {"true": 15}
PARTS = ("count", "costs", "attribution")
COMMANDS = {
    "true": ["true"],
    "gzip": ["gzip", "-c", "words.txt"],
    "sort": ["sort", "--parallel=1", "lines.txt"],
    "sqlite3": ["sqlite3", ":memory:", ".read queries.sql"],
    "gcc": ["gcc", "-O2", "-c", "unit.c", "-o", "unit.o"],
    "g++": ["g++", "-O2", "-c", "words.cc", "-o", "words.o"],
    "python": [sys.executable, "words.py"],
    "node": ["node", "words.js"],
    "java": ["java", "Words"],
}
VALGRIND = ["valgrind", "-q", "--command-line-only=yes", "--trace-children=yes"]
CACHEGRIND = [*VALGRIND, "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=peer.out"]
CALLGRIND = [*VALGRIND, "--tool=callgrind", "--callgrind-out-file=peer.out"]
DHAT = [*VALGRIND, "--tool=dhat", "--dhat-out-file=peer.out"]

QUERIES = """
create table item(id integer primary key, name text, kind integer);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 60000)
    insert into item select i, printf('%08x', i * 2654435761 % 4294967296), i % 1000 from n;
create index by_name on item(name);
select kind, count(*), max(name) from item group by kind order by 3 limit 3;
"""
FUNCTION = """
int function_{n}(const char *text, int *table, int size)
{{
    int sum = 0;
    for (int i = 0; i < size; i++)
        sum += table[i] % {n} ? table[i] * (int)strlen(text + i) : printf("%d\\n", atoi(text) + {n});
    return sum;
}}
"""


def write_inputs(folder: Path) -> None:
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(5000)]
    (folder / "words.txt").write_text(" ".join(rng.choices(words, k=500_000)))
    (folder / "lines.txt").write_text("\n".join(rng.choices(words, k=500_000)))
    (folder / "queries.sql").write_text(QUERIES)
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string"))
    (folder / "unit.c").write_text(headers + "".join(FUNCTION.format(n=n) for n in range(2, 12)))
    shutil.copytree(ROOT / "bench/exact_work", folder, dirs_exist_ok=True)
    if shutil.which("javac"):
        output_of(["javac", "Words.java"], folder)


def with_core_alone(folder: Path) -> str:
    """A perfward that finds the portable core in the place of the tool."""
    (folder / "src/vgtool").mkdir(parents=True)
    shutil.copy(BUILD / "src/vgtool/perfward-exact-core", folder / "src/vgtool/perfward-exact")
    shutil.copy(BUILD / "print-attribution", folder)
    return str(shutil.copy(PERFWARD, folder))


def counted(perfward: str, argv: list[str], folder: Path, *flags: str) -> Command:
    words = [perfward, "run", "--counter", "exact", *flags, "--", *argv]
    return Command(words, folder, {"PERFWARD_COMMIT": "1" * 40})


def compare(name: str, folder: Path, counters: list[str]) -> None:
    argv = COMMANDS[name]
    native, cachegrind, ours, core, *before = race(
        Command(argv, folder),
        Command([*CACHEGRIND, *argv], folder),
        *(counted(each, argv, folder) for each in counters),
        rounds=ROUNDS.get(name, 3),
    )
    for what, cost, target in (("exact", ours, 3), ("its core", core, 1.5)):
        report(
            f"{what}, {name}: times less CPU than cachegrind",
            cachegrind.cpu_s / cost.cpu_s,
            at_least=target,
            detail=f"{cost.cpu_s * 1e3:.0f} ms beside {cachegrind.cpu_s * 1e3:.0f} ms",
        )
    report(f"exact, {name}: times more CPU than the program alone", ours.cpu_s / native.cpu_s)
    for cost in before:
        report(f"exact, {name}: share of the older build's CPU", ours.cpu_s / cost.cpu_s)


def compare_costs(name: str, folder: Path) -> None:
    argv = COMMANDS[name]
    plain, costs = race(
        counted(PERFWARD, argv, folder),
        counted(PERFWARD, argv, folder, "--costs"),
        rounds=ROUNDS.get(name, 7),
    )
    report(
        f"costs, {name}: times the CPU of the plain count",
        costs.cpu_s / plain.cpu_s,
        at_most=1.3,
        detail=f"{costs.cpu_s * 1e3:.0f} ms beside {plain.cpu_s * 1e3:.0f} ms",
    )
    (dhat,) = race(Command([*DHAT, *argv], folder), rounds=1)
    report(
        f"costs, {name}: times less CPU than DHAT",
        dhat.cpu_s / costs.cpu_s,
        at_least=1,
        detail=f"{costs.cpu_s * 1e3:.0f} ms beside {dhat.cpu_s * 1e3:.0f} ms",
    )


def attributed(perfward: str, argv: list[str], folder: Path) -> Command:
    """Runs the tool that this perfward finds, and reads the records as explain does."""
    printer, records = Path(perfward).with_name("print-attribution"), folder / "records"
    words = [str(printer), f"folder={records}", "brief=yes", "--", *argv]
    return Command(words, folder, prepare=lambda: shutil.rmtree(records, ignore_errors=True))


def compare_attribution(name: str, folder: Path, counters: list[str]) -> None:
    argv = COMMANDS[name]
    plain, ours = race(
        counted(PERFWARD, argv, folder), attributed(PERFWARD, argv, folder), rounds=ROUNDS.get(name, 1)
    )
    report(f"attribution, {name}: times the CPU of the plain count", ours.cpu_s / plain.cpu_s)

    # These take so long that each runs once. explain makes two profiles, and names and compares them.
    explain = [PERFWARD, "explain", "--before", shlex.join(argv), "--after", shlex.join(argv)]
    callgrind_s = time_once(Command([*CALLGRIND, *argv], folder)).cpu_s
    for what, cpu_s, target in (
        ("attribution", ours.cpu_s, 2),
        ("explain, for each side", time_once(Command(explain, folder)).cpu_s / 2, 2),
        ("attribution by the core", time_once(attributed(counters[1], argv, folder)).cpu_s, None),
    ):
        report(
            f"{what}, {name}: times less CPU than callgrind",
            callgrind_s / cpu_s,
            at_least=target,
            detail=f"{cpu_s * 1e3:.0f} ms beside {callgrind_s * 1e3:.0f} ms",
        )


def main() -> None:
    with scratch_repository() as folder:
        write_inputs(folder)
        counters = [PERFWARD, with_core_alone(folder / "core")]
        if before := os.environ.get("PERFWARD_BEFORE"):
            counters.append(str(ROOT / before / "perfward"))
        parts = [word for word in sys.argv[1:] if word in PARTS] or PARTS
        for name in [word for word in sys.argv[1:] if word not in PARTS] or COMMANDS:
            if not shutil.which(COMMANDS[name][0]):
                print(f"exact, {name}: skipped, since it is not installed")
                continue
            if "count" in parts:
                compare(name, folder, counters)
            if "costs" in parts:
                compare_costs(name, folder)
            if "attribution" in parts:
                compare_attribution(name, folder, counters)


if __name__ == "__main__":
    main()
