"""A program with a function of a chosen cost, and ways to read what explain says about it."""

import json

SPIN = "for (volatile long i = 0; i < ({}); i++) continue;"


def program(planted, steady=20_000):
    return f"""
#include <stdio.h>
__attribute__((noinline)) void planted(void) {{ {SPIN.format(planted)} }}
__attribute__((noinline)) void steady(void) {{ {SPIN.format(steady)} }}
int main(void) {{ planted(); steady(); puts("NOISE"); fputs("NOISE", stderr); return 0; }}
"""


def explain(place, *words, **options):
    done = place.perfward("explain", "--format", "json", *words, **options)
    report = json.loads(done.stdout)
    assert sum(row["change"] for row in report["functions"]) == report["change"]
    assert report["change"] == report["after"] - report["before"]
    assert "NOISE" not in done.stderr and not list(place.scratch.iterdir())
    return report


def first(report):
    return report["functions"][0]["function"]
