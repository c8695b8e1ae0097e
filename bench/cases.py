"""What --cases adds to a suite of 1,000 small cases, beside that suite as one process under the same counter.
Arguments pick harnesses by name."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from harness import PERFWARD, Command, race, report, scratch_repository

CASES = 1000


def write_pytest_suite(folder: Path) -> list[str]:
    tests = (f"def test_{n}():\n    assert sum(range({n})) == {sum(range(n))}\n" for n in range(CASES))
    (folder / "test_small.py").write_text("\n".join(tests))
    return ["pytest-3", "-q", "-p", "no:cacheprovider"]


def write_googletest_suite(folder: Path, calls: int = 1) -> list[str]:
    head = "#include <gtest/gtest.h>\nint sum(int n) { return n > 1 ? n - 1 + sum(n - 1) : 0; }\n"
    loop = f"for (int i = 0; i < {calls}; i++)"
    tests = (
        f"TEST(Small, Case{n}) {{ {loop} EXPECT_EQ(sum({n}), {sum(range(n))}); }}\n" for n in range(CASES)
    )
    (folder / "small.cc").write_text(head + "".join(tests))
    subprocess.run(["c++", "small.cc", "-o", "small", "-lgtest_main", "-lgtest"], cwd=folder, check=True)
    return ["./small"]


# Each has the program that it needs, and a function that makes the suite in a folder and gives its command.
HARNESSES: dict[str, tuple[str, Callable[[Path], list[str]]]] = {
    "pytest": ("pytest-3", write_pytest_suite),
    "googletest": ("c++", write_googletest_suite),
    "googletest-x30": ("c++", lambda folder: write_googletest_suite(folder, calls=30)),
}


def compare(name: str, make_suite: Callable[[Path], list[str]]) -> None:
    run = [PERFWARD, "run", "--counter", "exact"]
    # Python would otherwise compile the suite only once, and only for the whole process.
    variables = {"PERFWARD_COMMIT": "1" * 40, "PYTHONDONTWRITEBYTECODE": "1"}
    with scratch_repository() as folder:
        suite = make_suite(folder)
        whole, split = race(
            Command([*run, "--", *suite], folder, variables),
            Command([*run, "--cases", "--", *suite], folder, variables),
            rounds=3,
        )
    report(
        f"cases, {name}: {CASES} with --cases / as one process",
        split.wall_s / whole.wall_s,
        at_most=1.5,
        detail=f"{split.wall_s:.2f} s beside {whole.wall_s:.2f} s; "
        f"of CPU, {split.cpu_s:.2f} s beside {whole.cpu_s:.2f} s",
    )


def main() -> None:
    for name in sys.argv[1:] or HARNESSES:
        program, make_suite = HARNESSES[name]
        if shutil.which(program):
            compare(name, make_suite)
        else:
            print(f"cases, {name}: skipped, since {program} is not installed")


if __name__ == "__main__":
    main()
