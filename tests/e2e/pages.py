"""What the tests of the HTML page share: a project in whose history everything happens once."""

import json
from dataclasses import dataclass
from pathlib import Path

from histories import grow, load, row
from support import Repo

EXACT = "runtime/instructions:exact"
FORGE = "https://github.example.invalid/team/project"
WINDOWS = ["--window", "+2%", "--window", "allocations*=+2%,floor=500", "--drift", "5%"]


def write_page(place, *words):
    place.perfward("report", "-o", "page.html", *words)
    return place.path / "page.html"


def causes_tag(baseline, function, file="src/a b.c"):
    cause = {"function": function, "change": 900, "caller": "main", "file": file, "line": 7, "touched": True}
    found = {"unit": "instructions", "change": 1000, "baseline": baseline, "functions": [cause]}
    return "#causes=" + json.dumps({EXACT: found})


@dataclass
class Story:
    """Of 120 commits, those in SKIPPED were not measured."""

    SKIPPED = (40, 41, 70)
    repo: Repo
    commits: list[str]
    page: Path

    def short(self, index):
        return self.commits[index][:10]

    def link(self, fragment):
        return f"{self.page.as_uri()}#{fragment}"


def rows_at(commits, i):
    def exact(test, value, conditions="compiler cc=12", metric=EXACT):
        return row(commits[i], value, test, metric=metric, counter="exact", conditions=conditions)

    is_last = i == len(commits) - 1
    explained = {42: causes_tag(commits[39], "scan"), len(commits) - 1: causes_tag(commits[-2], "copy")}
    yield exact("worst", 1000 if i < 40 else 2000 if not is_last else 3000, explained.get(i, ""))
    if i == 42:
        yield exact("worst", 2000)  # as when it is measured again for being a base
    yield exact("excused", 1000 if i < 70 else 1200)
    yield exact("stairs", 1000 * (1.03 if i >= 20 else 1) * (1.03 if i >= 23 else 1) * (3 if i >= 26 else 1))
    yield exact("creeping", round(10000 * 1.009 ** max(0, i - 111)))
    yield exact("upgraded", 1000 if i < 90 else 1300, f"compiler cc={12 if i < 90 else 13}")
    yield exact("floored", 8 if is_last else 5, metric="runtime/allocations:exact")
    if i >= len(commits) - 2:
        yield from (exact(f"calm-{n}", 500) for n in range(90))
        for n in range(60):
            yield exact(f"suite :: case-{n}", 1100 if is_last and n == 57 else 1000)
            yield exact(f"suite :: case-{n}", 7, metric="runtime/syscalls:exact")


def tell_story(sandbox):
    repo = Repo.create(sandbox / "work", sandbox)
    repo.git("remote", "add", "origin", "git@github.example.invalid:team/project.git")
    commits = [*grow(repo, range(70)), repo.commit("Check bounds\n\nMetric Increase:\n    excused\n")]
    commits += grow(repo, range(71, 120))
    load(repo, [one for i in range(120) if i not in Story.SKIPPED for one in rows_at(commits, i)])
    return Story(repo, commits, write_page(repo, *WINDOWS))
