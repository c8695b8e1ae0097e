"""The HTML page with 2,000 series of 200 commits: how long it takes to write, and to open in a browser."""

import random
import statistics
from contextlib import closing
from pathlib import Path

from browser import Browser
from chromium import Chromium
from firefox import Firefox
from harness import PERFWARD, Command, add_commits, output_of, report, scratch_repository, time_once

SERIES = 2000
COMMITS = 200


def record(repository: Path) -> None:
    noise = random.Random(1)
    rows = repository / ".git" / "rows.csv"
    with rows.open("w") as out:
        out.write("commit,env,test,way,metric,value\n")
        for age, commit in enumerate(add_commits(repository, COMMITS)):
            for test in range(SERIES):
                level = 5e7 * (1 + test) * (1.05 if age >= test else 1)
                out.write(f"{commit},local,t{test},normal,runtime/instructions:u,")
                out.write(f"{round(noise.gauss(level, level / 500))}\n")
    output_of([PERFWARD, "import", str(rows)], repository)


def time_browser(browser: Browser, page: Path) -> None:
    empty = page.with_name("empty.html")
    empty.write_text("<p>empty")
    browser.open(page)
    link = f"{page.as_uri()}#test={browser.evaluate('allSeries.at(-1).test')}"
    rounds = [(browser.open(empty), browser.open(page), browser.open(link)) for _ in range(5)]
    peer, ours, linked = (statistics.median(times) for times in zip(*rounds, strict=True))
    name = type(browser).__name__
    report(f"{name}, opened and drawn", ours, "s", at_most=1, detail=f"an empty page takes {peer:.2f} s")
    report(f"{name}, opened on its last series", linked, "s")


def main() -> None:
    with scratch_repository() as repository:
        record(repository)
        page = repository / "page.html"
        for words in (["log"], ["replay"], ["replay", "--window=learned"], ["report", "-o", page.name]):
            cost = time_once(Command([PERFWARD, *words], repository))
            report(f"{' '.join(words)}, CPU time", cost.cpu_s, "s")
        report("page, size", page.stat().st_size / 1e6, "MB")
        for kind in (Chromium, Firefox):
            if kind.program:
                with closing(kind(repository / ".git" / kind.__name__)) as browser:
                    time_browser(browser, page)
            else:
                print(f"skipped: {kind.__name__} is not on PATH")


if __name__ == "__main__":
    main()
