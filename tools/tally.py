#!/usr/bin/env python3
"""Prints how many tests of a report passed, failed and were skipped, for tools/test to add up.

The report is pytest's JUnit XML, or meson's testlog.json. One that is missing, damaged or without any test
is an error, so that a suite which never ran cannot look like one in which nothing failed.
"""

import json
import re
import sys
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

# The line that cmocka prints as a test ends. Its closing summary repeats the lines of all but the passes.
CMOCKA_LINE = re.compile(r"^\[ +(OK|FAILED|SKIPPED) +\] (\w+)$", re.MULTILINE)
CMOCKA_OUTCOMES = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}
MESON_OUTCOMES = {"OK": "passed", "SKIP": "skipped"}


def pytest_outcomes(report: Path) -> Iterator[str]:
    """A test that fails and then fails to clean up is listed twice, and counts once."""
    tags: dict[tuple[str | None, str | None], set[str]] = {}
    for case in ET.parse(report).iter("testcase"):
        # An interrupted run ends with a case that has no name and no result.
        if case.get("name"):
            tags.setdefault((case.get("classname"), case.get("name")), set()).update(c.tag for c in case)
    for found in tags.values():
        yield "failed" if found & {"failure", "error"} else "skipped" if "skipped" in found else "passed"


def meson_outcomes(report: Path) -> Iterator[str]:
    """To meson a whole program is one test. It counts as one here only if cmocka's lines do not tell its
    outcome: it has none, or it failed between or after its tests, as with a crash or a leak."""
    for line in report.read_bytes().splitlines():
        program = json.loads(line)
        outcomes = [CMOCKA_OUTCOMES[word] for word, _ in set(CMOCKA_LINE.findall(program["stdout"]))]
        whole = MESON_OUTCOMES.get(program["result"], "failed")
        yield from outcomes
        if not outcomes or (whole == "failed" and "failed" not in outcomes):
            yield whole


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: tools/tally.py REPORT")
    report = Path(sys.argv[1])
    try:
        counts = Counter(pytest_outcomes(report) if report.suffix == ".xml" else meson_outcomes(report))
    except (OSError, ValueError, ET.ParseError) as error:
        sys.exit(f"tools/tally.py: cannot read {report}: {error}")
    if not counts:
        sys.exit(f"tools/tally.py: {report} lists no test")
    print(counts["passed"], counts["failed"], counts["skipped"])


if __name__ == "__main__":
    main()
