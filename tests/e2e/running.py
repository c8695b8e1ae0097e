"""What the tests of `run` share."""

import json
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest
from support import needs_exact, needs_perf, working_folders

PYTHON = [sys.executable, "-I", "-S", "-c"]
KERNEL_COUNTERS = [pytest.param("perf", marks=needs_perf), pytest.param("native", marks=needs_perf)]
COUNTERS = [*KERNEL_COUNTERS, pytest.param("exact", marks=needs_exact)]


def stored(place):
    """{metric: samples}, without the phase `runtime/`."""
    values = defaultdict(list)
    for row in place.samples():
        if row["value"] is not None:
            values[row["metric"].removeprefix("runtime/")].append(row["value"])
    return dict(values)


def names(place):
    return {row["test"] for row in place.samples()}


def verdicts(place):
    report = json.loads(place.perfward("check", "--format", "json", status=None).stdout)
    return {result["metric"].removeprefix("runtime/"): result["verdict"] for result in report["results"]}


def state_of(pid):
    """The letter that ps shows, or None for a process that has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return None
    return None if state in "ZX" else state


def processes_in(place):
    """{pid: name} of the living processes that work in the place's folder."""
    found = {}
    for pid, folder in working_folders().items():
        if folder == place.path:
            with suppress(OSError):
                found[pid] = Path(f"/proc/{pid}/comm").read_text().strip()
    return found
