#!/usr/bin/env python3
"""Plants regressions in a C project, one at a time, and counts how often explain blames the right function.

    bench/planted.py REPOSITORY COUNT BUILD RUN

BUILD and RUN are shell lines. BUILD must pass -g, and RUN must start with ./PROGRAM. The functions are drawn
from those that run, inlined ones too. Each change also edits two others harmlessly, so that the diff does not
give it away. Each regression is explained twice: as a test with its diff, and as two commands without one."""

import json
import random
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import GIT, PERFWARD, output_of, report

# What is put at the start of a function. Only the first spends its instructions in the function itself.
KINDS = {
    "loop": "for (volatile int i_ = 0; i_ < 12; i_++) continue;",
    "strlen": 'static const char *volatile s_ = "'
    + "x" * 900
    + '"; volatile long n_ = __builtin_strlen(s_);',
    "malloc": "void *volatile p_ = __builtin_malloc(40); __builtin_free(p_);",
    "snprintf": 'char b_[32]; volatile int n_ = 12345; n_ = __builtin_snprintf(b_, 32, "%d", n_);',
    "memset": "static char b_[900]; volatile int n_ = 900; __builtin_memset(b_, 1, n_); n_ = b_[n_ / 2];",
}
HARMLESS = "enum { unused_ };"
LEAST_CHANGE = 0.01  # A smaller one passes the default window, so nobody would ask for its cause.


@dataclass
class Function:
    name: str
    path: Path
    body: int  # the offset just after its opening brace


def explain(folder: Path, *words: str) -> Any:
    return json.loads(output_of([PERFWARD, "explain", "--format", "json", *words], folder))


def list_functions(folder: Path, run: str) -> list[Function]:
    places = set()
    for row in explain(folder, "--before", "true", "--after", run, "--top", "60")["functions"]:
        places |= {(row["function"], row["source"]["file"])} if row["source"] else set()
        places |= {(line["inlined"], line["file"]) for line in row["lines"] if line["inlined"]}

    functions = []
    for name, file in sorted(places):
        path = folder / file
        if path.is_relative_to(folder) and path.is_file():
            text = path.read_text(errors="surrogateescape")
            found = re.search(
                rf"^(\w[^;(\n]*[ *]|)\b{re.escape(name)} ?\([^;{{]*\)\s*\{{", text, re.MULTILINE
            )
            functions += [Function(name, path, found.end())] if found else []
    return functions


def plant(edits: list[tuple[Function, str]]) -> None:
    for function, code in sorted(edits, key=lambda edit: -edit[0].body):
        text = function.path.read_text(errors="surrogateescape")
        planted = f"{text[: function.body]}\n{{ {code} }}{text[function.body :]}"
        function.path.write_text(planted, errors="surrogateescape")


def first_of(rows: list[Any]) -> str:
    return str(rows[0]["function"]) if rows else "nothing"


def main() -> None:
    if len(sys.argv) != 5:
        raise SystemExit(__doc__)
    repository, count, build, run = sys.argv[1:]
    rng = random.Random(1)
    hits = {"its cause, with the diff": 0, "its cause, without": 0, "the dearest function": 0}
    planted = 0

    with tempfile.TemporaryDirectory(prefix="perfward-bench-") as scratch:
        folder, old = Path(scratch, "new"), Path(scratch, "old")
        output_of(["git", "clone", "-q", repository, str(folder)])
        (folder / "perfward.ini").write_text(f"[settings]\nbuild = {build}\n[test t]\nrun = {run}\n")
        output_of([*GIT, "add", "perfward.ini"], folder)
        output_of([*GIT, "commit", "-q", "-m", "Add the settings"], folder)
        output_of(["sh", "-c", build], folder)
        shutil.copytree(folder, old)
        functions = list_functions(folder, run)

        for function in rng.sample(functions, len(functions)):
            kind = list(KINDS)[planted % len(KINDS)]
            others = rng.sample([other for other in functions if other is not function], 2)
            output_of(["git", "checkout", "-q", "."], folder)
            plant([(function, KINDS[kind]), *((other, HARMLESS) for other in others)])
            with_diff = explain(folder, "t")
            if with_diff["change"] < LEAST_CHANGE * with_diff["before"]:
                continue
            without = explain(folder, "--before", f"../old/{run}", "--after", f"../new/{run}")
            firsts = [
                first_of(rows) for rows in (with_diff["causes"], without["causes"], with_diff["functions"])
            ]
            for what, first in zip(hits, firsts, strict=True):
                hits[what] += first == function.name
            print(
                f"{kind} in {function.name}, {with_diff['change'] / with_diff['before']:+.1%}:",
                *firsts,
                flush=True,
            )
            planted += 1
            if planted == int(count):
                break

    for what, found in hits.items():
        report(f"planted: the changed function is {what}", found, "times", detail=f"of {planted}")


if __name__ == "__main__":
    main()
