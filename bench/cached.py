"""What gate costs with a fitting baseline in the store, beside release 0.1.0."""

from collections.abc import Mapping, Sequence

from harness import BUILD, GIT, PERFWARD, Command, output_of, race, report_ratio, scratch_repository
from release import build_release

LOOP = "int main(void) { for (volatile int i = 0; i < 1000000; i++); }\n"
INI = "[test loop{0}]\nsetup = cc -O1 loop.c -o loop\nrun = ./loop {0}\n"
MESON = "project('p', 'c')\nloop = executable('loop', 'loop.c')\n"
CMAKE = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\nadd_executable(loop loop.c)\n"


def compare(
    what: str, old: str, files: Mapping[str, str], configure: Sequence[str], driver: Sequence[str]
) -> None:
    """Times both on a branch whose base they have each measured."""
    with scratch_repository() as repository:
        for name, text in {"loop.c": LOOP, ".gitignore": "loop\nbuild\n", **files}.items():
            (repository / name).write_text(text)
        output_of([*GIT, "add", "."], repository)
        output_of([*GIT, "commit", "-qm", "Add the tests"], repository)
        output_of(["git", "update-ref", "refs/remotes/origin/main", "HEAD"], repository)
        if configure:
            output_of(configure, repository)
            output_of(["ninja", "-C", "build"], repository)

        def gate(program: str) -> Command:
            words = [
                program,
                "gate",
                "--db",
                ".git/old.db" if program == old else ".git/new.db",
                "--counter",
                "exact",
            ]
            return Command([*words, *(["--", *driver] if driver else [])], repository)

        race(gate(PERFWARD), gate(old), rounds=1)
        output_of([*GIT, "checkout", "-qb", "topic"], repository)
        (repository / "README").write_text("Only words.\n")
        output_of([*GIT, "add", "README"], repository)
        output_of([*GIT, "commit", "-qm", "Add words"], repository)
        ours, theirs = race(gate(PERFWARD), gate(old), rounds=30)
    report_ratio(f"gate, {what} / 0.1.0", ours, theirs, at_most=1.05)


def main() -> None:
    old = str(build_release(BUILD / "release-0.1.0"))
    tests = range(10)
    compare("one small test of perfward.ini", old, {"perfward.ini": INI.format(0)}, [], [])
    compare("ten of them", old, {"perfward.ini": "".join(INI.format(n) for n in tests)}, [], [])
    meson = MESON + "".join(f"test('t{n}', loop, args: '{n}')\n" for n in tests)
    compare(
        "ten under meson",
        old,
        {"meson.build": meson},
        ["meson", "setup", "build"],
        ["meson", "test", "-C", "build"],
    )
    cmake = CMAKE + "".join(f"add_test(NAME t{n} COMMAND loop {n})\n" for n in tests)
    configure = ["cmake", "-GNinja", "-B", "build"]
    compare("ten under CTest", old, {"CMakeLists.txt": cmake}, configure, ["ctest", "--test-dir", "build"])


if __name__ == "__main__":
    main()
