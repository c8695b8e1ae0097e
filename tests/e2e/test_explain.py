"""explain: planted regressions in real programs, under real Valgrind and perf."""

import os
import shlex
import shutil
import xml.etree.ElementTree as ET

import pytest
from explaining import SPIN, explain, first, program
from support import needs, perf_counts

pytestmark = needs("valgrind", "cc")

QUICK = ["--counter", "exact"]


def between(place, *words, **options):
    return explain(place, "--before", "./old", "--after", "./new", *words, **options)


def test_rows_add_up_with_the_others_summed_and_the_flame_graph_has_the_stack(place):
    place.compile("old", program(1000, 20_000))
    place.compile("new", program(101_000, 10_000))
    report = between(place, "--top", "1", "--flame", "f.svg")
    assert [row["function"] for row in report["functions"]] == ["planted", "(others)"]
    assert report["functions"][0]["change"] % 100_000 == 0 and report["functions"][1]["change"] < 0
    assert not report["sampled"]
    drawn = "".join(ET.parse(place.path / "f.svg").getroot().itertext())
    assert "planted" in drawn and "main" in drawn
    assert not (place.path / ".perfward").exists()


def test_text_and_markdown_name_the_function(place):
    place.compile("old", program(1000))
    place.compile("new", program(90_000))
    words = ["explain", "--before", "./old", "--after", "./new"]
    lines = place.perfward(*words).stdout.splitlines()
    assert "exact" in lines[1] and "planted" in lines[4] and "(total)" in lines[-1]
    assert "| `planted` | `new` |" in place.perfward(*words, "--format", "markdown").stdout


def test_work_before_a_fork_or_an_exec_counts_once(place):
    source = """
#include <stdlib.h>
#include <unistd.h>
#include <sys/wait.h>
__attribute__((noinline)) void planted(void) { SPIN }
int main(int argc, char **argv) {
    planted();
    if (!fork()) { planted(); _exit(0); }
    wait(0);
    if (argc == 1) execl(argv[0], argv[0], "again", NULL);
    return system("true");
}
""".replace("SPIN", SPIN.format("N"))
    place.compile("old", source, "-DN=1000")
    place.compile("new", source, "-DN=11000")
    four_times = between(place)["functions"][0]
    place.compile("old", program(1000))
    place.compile("new", program(11_000))
    assert (four_times["function"], four_times["change"]) == (
        "planted",
        4 * between(place)["functions"][0]["change"],
    )


def test_static_namesakes_in_a_shared_library_stay_apart(place):
    helper = "__attribute__((noinline)) static void helper(void) {{ {} }}\nvoid {}(void) {{ helper(); }}\n"
    for side, count in (("old", 1000), ("new", 50_000)):
        one = place.write(f"{side}/one/part.c", helper.format(SPIN.format(count), "one"))
        two = place.write(f"{side}/two/part.c", helper.format(SPIN.format(7000), "two"))
        place.call("cc", "-g", "-shared", "-fPIC", one, two, "-o", f"{side}/libpart.so")
        main = "void one(void), two(void); int main(void) { one(); two(); return 0; }"
        place.compile(f"{side}/app", main, f"-L{side}", "-lpart", "-Wl,-rpath,$ORIGIN")
    rows = explain(place, "--before", "old/app", "--after", "new/app")["functions"]
    assert (rows[0]["function"], rows[0]["object"], rows[0]["file"]) == ("helper", "libpart.so", "one/part.c")
    assert [row["function"] for row in rows].count("helper") == 1


def test_stripped_code_is_shown_by_object(place):
    place.compile("old", program(1000), "-s")
    place.compile("new", program(90_000), "-s")
    row = between(place)["functions"][0]
    assert row["function"] == "[new]" and row["before"] > 0


def test_a_library_that_only_the_earlier_side_loads_keeps_its_name(place):
    library = place.write("gone.c", f"void gone(void) {{ {SPIN.format(900_000)} }}")
    place.call("cc", "-shared", "-fPIC", library, "-o", "libgone.so")
    calling = "void gone(void); int main(void) { gone(); return 0; }"
    (place.path / "a").mkdir()
    (place.path / "b").mkdir()
    place.compile("a/app", calling, "-L.", "-lgone", "-Wl,-rpath,$ORIGIN/..")
    place.compile("b/app", "int main(void) { return 0; }")
    row = explain(place, "--before", "a/app", "--after", "b/app")["functions"][0]
    assert (row["function"], row["object"], row["after"]) == ("gone", "libgone.so", 0)


@needs("c++")
def test_cxx_names_are_demangled(place):
    source = (
        "namespace n { template<class T> void f(T) { " + SPIN.format("N") + " } } int main() { n::f(1); }"
    )
    for name, count in (("old", 10), ("new", 90_000)):
        place.call("c++", "-w", f"-DN={count}", place.write("p.cc", source), "-o", name)
    assert first(between(place)) == "void n::f<int>(int)"


@needs("rustc")
@pytest.mark.parametrize("scheme", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust_names_are_demangled_and_matched_without_their_hashes(place, scheme):
    for name, count in (("old", 10), ("new", 90_000)):
        body = f"for i in 0..{count} {{ unsafe {{ std::ptr::read_volatile(&i); }} }}"
        source = place.write("p.rs", f"#[inline(never)] fn planted() {{ {body} }} fn main() {{ planted() }}")
        place.call(
            "rustc", "-O", f"-Cmetadata={name}", *scheme, source, "-o", place.path / name, env=os.environ
        )
    row = between(place)["functions"][0]
    assert row["function"] == "p::planted" and row["before"] > 0


@pytest.mark.skipif(not perf_counts("cpu-clock:u"), reason="perf cannot count here")
def test_under_perf_the_figures_are_sampled(place):
    place.compile("old", program(30_000_000, 10))
    place.compile("new", program(300_000_000, 10))
    (place.path / "bin").mkdir()
    (place.path / "bin/perf").symlink_to(shutil.which("perf"))
    report = between(
        place,
        "--flame",
        "f.svg",
        "--profiler",
        "perf",
        env={"PATH": str(place.path / "bin")},
    )
    assert report["sampled"] and first(report) == "planted"
    assert "planted" in (place.path / "f.svg").read_text()


def test_a_perf_that_fails_is_not_taken_for_a_test_that_does(place):
    place.write("bin/perf", "#!/bin/sh\necho 'No permission to enable it.' >&2; exit 255\n").chmod(0o755)
    words = ["explain", "--before", "true", "--after", "true", "--profiler", "perf"]
    said = place.perfward(*words, env={"PATH": str(place.path / "bin")}, status=125).stderr
    assert "perf record does not work here: No permission" in said and "install valgrind" in said


def test_a_name_beside_two_commands_is_their_title(place):
    place.compile("old", program(1000))
    place.compile("new", program(90_000))
    report = between(place, "parse")
    assert (report["test"], first(report)) == ("parse", "planted")


def test_mistakes_are_named(repo):
    def refusal(*words, **options):
        return repo.perfward("explain", *words, status=125, **options).stderr

    assert "either a test, or both" in refusal("--before", "true")
    assert "no driver" in refusal("--before", "true", "--after", "true", "x", "--", "make")
    assert "there is no test 'x'" in refusal("x")
    assert "'echo why >&2; exit 3': ended with status 3: why" in refusal(
        "--before", "echo why >&2; exit 3", "--after", "true"
    )
    assert "cannot find perf" in refusal(
        "--before", "a", "--after", "b", "--profiler", "perf", env={"PATH": "/none"}
    )


def printed_command(output):
    return shlex.split(output[output.index("perfward explain") :].splitlines()[0])[2:]


def test_the_command_that_gate_prints_explains_a_test_of_the_file_and_stores_nothing(repo):
    settings = "[way fast]\nflags = -O1\n[test p]\nways = fast\nsetup = cc $FLAGS p.c -o p\nrun = ./p\n"
    baseline = repo.commit(files={"p.c": program(1000), "perfward.ini": settings})
    repo.perfward("gate", *QUICK)
    repo.commit(files={"p.c": program(90_000)})
    repo.commit()
    words = printed_command(repo.perfward("gate", *QUICK, status=1).stdout)
    stored = repo.samples()
    report = explain(repo, *words)
    assert first(report) == "planted" and baseline.startswith(report["from"])
    assert repo.samples() == stored and len(repo.git("worktree", "list").splitlines()) == 1


@needs("meson", "ninja")
def test_a_driver_given_to_gate_is_remembered(repo):
    build = "project('p', 'c')\ntest('p', executable('p', 'p.c'))\n"
    repo.commit(files={"p.c": program(1000), "meson.build": build})
    repo.call("meson", "setup", "b")
    repo.perfward("gate", *QUICK, "--", "meson", "test", "-C", "b")
    repo.write("p.c", program(90_000))
    done = repo.perfward("gate", *QUICK, "--", "meson", "test", "-C", "b", status=1)
    assert first(explain(repo, *printed_command(done.stdout))) == "planted"


def test_a_recorded_command_needs_a_build(repo):
    for count in (1000, 90_000):
        repo.commit(files={"p.c": program(count)})
        repo.call("cc", "p.c", "-o", "p")
        repo.perfward("run", *QUICK, "-n", "p", "--", repo.path / "p", "it's two words")
    assert "no way to build" in repo.perfward("explain", "p", status=125).stderr
    assert first(explain(repo, "p", "--build", "cc p.c -o p")) == "planted"
