"""What gate --full takes on a project of yours, as a multiple of its plain suite, with the builds apart.

    python3 bench/full.py FOLDER --build 'cmake -B b && cmake --build b' -- ctest --test-dir b

It gates a commit against its first parent in a clone, from a clean checkout as CI does: once with an empty
store, and once with the parent's runs stored. FOLDER is not changed."""

import argparse
import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from harness import PERFWARD, Command, Cost, output_of, race, report, time_once


def time_build(log: str, line: str) -> None:
    """gate calls this script in place of the build, so that each build leaves its cost in the log."""
    cost = time_once(Command(["sh", "-c", line]))
    with Path(log).open("a") as out:
        print(json.dumps([cost.wall_s, cost.cpu_s]), file=out)


def check_out(clone: Path, commit: str) -> None:
    output_of(["git", "checkout", "-q", "--force", "--detach", commit], clone)
    output_of(["git", "clean", "-qxdff"], clone)


def time_gate(clone: Path, build: str, words: list[str]) -> tuple[Cost, list[Cost]]:
    """The cost of a gate without its builds, and that of each build."""
    log = clone.parent / "builds"
    log.write_text("")
    timed_build = shlex.join([sys.executable, str(Path(__file__).resolve()), "--time-build", str(log), build])
    argv = [PERFWARD, "gate", "--full", "--db", str(clone.parent / "store/runs.db"), "--build", timed_build]
    whole = time_once(Command([*argv, *words], clone, statuses=(0, 1)))
    builds = [Cost(*json.loads(line)) for line in log.read_text().splitlines()]
    wall_s, cpu_s = sum(b.wall_s for b in builds), sum(b.cpu_s for b in builds)
    return Cost(whole.wall_s - wall_s, whole.cpu_s - cpu_s), builds


def report_gate(what: str, plain: Cost, gate: Cost, builds: list[Cost]) -> None:
    report(
        f"full, {what} / the plain suite",
        gate.wall_s / plain.wall_s,
        detail=f"{gate.wall_s:.2f} s beside {plain.wall_s:.2f} s; of CPU, {gate.cpu_s / plain.cpu_s:.1f}x, "
        f"{gate.cpu_s:.2f} s beside {plain.cpu_s:.2f} s; "
        f"and {len(builds)} x the build, {sum(b.wall_s for b in builds):.1f} s",
    )


def main() -> None:
    if sys.argv[1:2] == ["--time-build"]:
        time_build(*sys.argv[2:])
        return
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a git repository")
    parser.add_argument("--commit", default="HEAD", help="the commit to gate")
    parser.add_argument("--build", required=True, help="the shell line that builds a fresh checkout")
    parser.add_argument("command", nargs="+", help="the test command, after --")
    asked = parser.parse_args()
    commit, base = output_of(["git", "rev-parse", asked.commit, f"{asked.commit}^"], asked.folder).split()
    gated = ["--baseline", base, "--", *asked.command]

    with tempfile.TemporaryDirectory(prefix="perfward-bench-") as scratch:
        clone = Path(scratch) / "project"
        output_of(["git", "clone", "-q", "--no-checkout", str(asked.folder), str(clone)])
        check_out(clone, commit)
        time_once(Command(["sh", "-c", asked.build], clone))
        (plain,) = race(Command(asked.command, clone), rounds=3)

        check_out(clone, commit)
        report_gate("with the base to build", plain, *time_gate(clone, asked.build, gated))

        shutil.rmtree(clone.parent / "store")
        check_out(clone, base)
        time_gate(clone, asked.build, ["--no-paired", "--measure-base", "never", "--", *asked.command])
        check_out(clone, commit)
        report_gate("with a stored baseline", plain, *time_gate(clone, asked.build, gated))


if __name__ == "__main__":
    main()
