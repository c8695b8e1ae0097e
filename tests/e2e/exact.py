"""What the tests of the exact counter share: running a command under it, and reading its counts."""

import itertools
import platform
import re
import shutil

import pytest
from support import EXACT_TOOL, PERFWARD, ROOT

RUN = ("run", "--counter", "exact", "-n", "t", "--")
KNOWN_PROGRAMS = ROOT / "src/vgtool/check"
SERIALS = itertools.count()

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="this is for x86-64")


def counted_programs(cpu):
    return sorted((KNOWN_PROGRAMS / cpu).glob("*.S"))


COUNTED = counted_programs("amd64" if platform.machine() == "x86_64" else "arm64")


def stated_count(source):
    return int(re.search(r"^# Instructions: (\d+)$", source.read_text(), re.M)[1])


def counts(place, metric="runtime/instructions:exact"):
    return [
        int(row["value"]) for row in place.samples() if row["metric"] == metric and row["value"] is not None
    ]


def costs_of(place, *words, perfward=PERFWARD, **options):
    """Runs a command with --costs. Gives its metrics by their short names, with the reason in the place of
    a value that is lacking, and under "calls" how often it made each system call."""
    name = f"t{next(SERIALS)}"
    counter = () if "--counter" in words else ("--counter", "exact")
    place.call(perfward, "run", "--costs", *counter, "-n", name, *words, **options)
    rows = [row for row in place.samples() if row["test"] == name]
    readings = [each for row in rows for each in (row, *(row["not_measured"] or ())) if each["metric"]]
    found = {re.split("[/:]", each["metric"])[1]: each["why"] or each["value"] for each in readings}
    calls = re.search(r"#syscalls=([^|]*)", rows[0]["conditions"])
    pairs = [item.split() for item in calls[1].split(", ")] if calls else []
    return found | {"calls": {call: int(count) for call, count in pairs}}


def heap_of(costs):
    return costs["allocations"], costs["allocated-bytes"], costs["peak-heap"]


def assemble(place, source, *flags):
    place.call("cc", "-nostdlib", "-static", source, "-o", source.stem, *flags)
    return f"./{source.stem}"


def with_core_alone(place):
    """A perfward that finds the portable core in the place of the tool."""
    folder = place.sandbox / "core"
    (folder / "src/vgtool").mkdir(parents=True)
    (folder / "src/vgtool" / EXACT_TOOL.name).symlink_to(f"{EXACT_TOOL}-core")
    return shutil.copy(PERFWARD, folder)


def same_as_native(place, *command, perfward=PERFWARD, **options):
    """Runs the command both ways, and returns the run under the counter."""
    native = place.call(*command, status=None, **options)
    wrapped = place.call(perfward, *RUN, *command, status=native.returncode, **options)
    assert (wrapped.stdout, wrapped.stderr) == (native.stdout, native.stderr)
    return wrapped
