"""What bench/timing.py times: twenty real commands whose work can be set, and a load to run beside them."""

import bz2
import functools
import gzip
import lzma
import multiprocessing
import random
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Command, race

UNIT_BYTES = 1000
PYTHON = "/usr/bin/python3"


@functools.cache
def prose() -> bytes:
    """Text that is alike throughout, so that 3% more of it is 3% more work."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    lines = (" ".join(chance.choices(words, weights, k=1000)).replace(" e", "\ne") for _ in range(4000))
    return "\n".join(lines).encode()


def text(units: int) -> bytes:
    return prose()[: units * UNIT_BYTES]


def c_source(units: int) -> bytes:
    return "".join(f"int f{n}(int a) {{ return a * {n} + 1; }}\n" for n in range(units)).encode()


# Each is a command, in which FILE is made by the function and COUNT is a thousand times the units of work.
WORK: dict[str, tuple[str, Callable[[int], bytes] | None]] = {
    "gzip": ("gzip -c FILE", text),
    "gunzip": ("gzip -dc FILE", lambda units: gzip.compress(text(units), 1)),
    "bzip2": ("bzip2 -1c FILE", text),
    "bunzip2": ("bzip2 -dc FILE", lambda units: bz2.compress(text(units), 1)),
    "xz": ("xz -T1 -1c FILE", text),
    "unxz": ("xz -dc FILE", lambda units: lzma.compress(text(units), preset=0)),
    "zstd": ("zstd -9c FILE", text),
    "lz4": ("lz4 -9c FILE", text),
    "sort": ("sort --parallel=1 FILE", text),
    "awk": ("mawk '{ for (i = 1; i <= NF; i++) n[$i]++ }' FILE", text),
    "perl-regex": ("perl -ne '$n++ while /[aeiou]\\w+s/g' FILE", text),
    "perl": ("perl -e '$s += $_ % 7 for 1 .. COUNT'", None),
    "python": (f"{PYTHON} -SIc 'sum(i * i % 7 for i in range(COUNT))'", None),
    "python-dict": (f"{PYTHON} -SIc 'for i in range(COUNT): dict(a=str(i), b=[i])'", None),
    "lua": ("lua5.4 -e 'local t = {} for i = 1, COUNT do t[i % 99] = {i} end'", None),
    "bash": ("bash -c 'for ((i = 0; i < COUNT / 100; i++)); do x=$((i * 3)); done'", None),
    "jq": ("jq -n 'reduce range(COUNT / 10) as $i (0; . + $i)'", None),
    "cc": ("cc -O2 -c -xc FILE -o /dev/null", c_source),
    "sqlite3": ("sqlite3 :memory: 'select sum(value * value % 7) from generate_series(1, COUNT)'", None),
    "sqlite3-index": (
        "sqlite3 :memory: 'create table t(a primary key); "
        "insert into t select value * 7919 % 1000003 from generate_series(1, COUNT / 10)'",
        None,
    ),
}


def line_of(name: str, units: int, folder: Path) -> str:
    """The command for so much work, to be run in the folder."""
    line, make = WORK[name]
    file = f"{name}.{units:06}"
    if make:
        (folder / file).write_bytes(make(units))
    return line.replace("FILE", file).replace("COUNT", str(units * 1000))


def units_for(name: str, seconds: float, folder: Path) -> int:
    """How much work takes about so long."""
    units = 300
    for _ in range(3):
        (cost,) = race(Command(shlex.split(line_of(name, units, folder)), folder), rounds=3)
        units = max(10, min(round(units * seconds / cost.cpu_s), len(prose()) * 9 // 10 // UNIT_BYTES))
    return units


def vary(seed: int) -> None:
    """Sleeps, computes or copies memory, each for a random time of up to 0.6 s."""
    chance = random.Random(seed)
    block = bytearray(32 << 20)
    steps = [lambda: time.sleep(0.01), lambda: sum(range(20_000)), block.copy]
    while True:
        step, until = chance.choice(steps), time.monotonic() + chance.uniform(0.05, 0.6)
        while time.monotonic() < until:
            step()


@contextmanager
def varying_load(processes: int) -> Iterator[None]:
    workers = [multiprocessing.Process(target=vary, args=(seed,), daemon=True) for seed in range(processes)]
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.kill()
