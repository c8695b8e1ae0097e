"""run names itself under test drivers and as a compiler's launcher."""

import pytest
from running import names
from support import Place, Repo, needs

LAUNCHER = ["perfward", "run", "--counter", "native", "--compile", "--"]
SOURCES = {
    "src/main.c": "int util(void); int main(void) { return util(); }\n",
    "src/util.c": "int util(void) { return 0; }\n",
    "lib/util.c": "int other;\n",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(p C)\n"
    "configure_file(lib/util.c made.c COPYONLY)\n"
    "add_executable(app src/main.c src/util.c lib/util.c ${CMAKE_BINARY_DIR}/made.c)\n"
    "target_compile_options(app PRIVATE -fcommon)\n",
    "meson.build": "project('p', 'c')\nmeson.get_compiler('c').has_header('stdio.h')\n"
    "executable('app', 'src/main.c', 'src/util.c', 'lib/util.c')\n",
}
PER_SOURCE = {"src/main.c", "src/util.c", "lib/util.c"}


@pytest.mark.parametrize(
    ("env", "name"),
    [
        ({}, "parser"),
        ({"NEXTEST_TEST_NAME": "tests::big"}, "tests::big"),
        ({"NEXTEST_TEST_NAME": "tests::big", "NEXTEST_BINARY_ID": "crate::it"}, "crate::it tests::big"),
        ({"TEST_TARGET": "//pkg:all"}, "//pkg:all"),
        ({"TEST_TARGET": "//p:a", "TEST_SHARD_INDEX": "0", "TEST_TOTAL_SHARDS": "1"}, "//p:a"),
        ({"TEST_TARGET": "//p:a", "TEST_SHARD_INDEX": "0", "TEST_TOTAL_SHARDS": "2"}, "//p:a (shard 1 of 2)"),
        ({"TEST_TARGET": "//p:a", "TEST_SHARD_INDEX": "2", "TEST_TOTAL_SHARDS": "3"}, "//p:a (shard 3 of 3)"),
        ({"TEST_TARGET": "//p:a", "TEST_TOTAL_SHARDS": "3"}, "//p:a (shard ? of 3)"),
        ({"LIT_CURRENT_TESTCASE": "suite :: a.ll"}, "suite :: a.ll"),
        ({"PYTEST_CURRENT_TEST": "t.py::test_é[a (b)] (call)"}, "t.py::test_é[a (b)]"),
    ],
)
def test_the_driver_names_the_test(place, env, name):
    place.write("deps/parser-0123456789abcdef", "#!/bin/sh\n").chmod(0o755)
    place.perfward("run", "--counter", "native", "deps/parser-0123456789abcdef", env=env)
    assert names(place) == {name}


def test_listing_rust_tests_is_no_test(place):
    place.write("parser-0123456789abcdef", '#!/bin/sh\necho "$@"\n').chmod(0o755)
    assert place.perfward("run", "./parser-0123456789abcdef", "--list").stdout == "--list\n"
    assert not names(place)
    place.perfward("run", "--counter", "native", "echo", "--list")
    assert names(place) == {"echo"}


@pytest.mark.parametrize(
    "line",
    [
        "--version",
        "-v",
        "-dumpmachine",
        "-print-file-name=libc.a",
        "-E src/util.c",
        "-MM src/util.c",
        "-c conftest.c",
        "-x c -c /dev/null -o null.o",
    ],
)
def test_questions_and_probes_run_unmeasured(place, line):
    place.write("src/util.c", SOURCES["src/util.c"])
    place.write("conftest.c", "int x;\n")
    bare, wrapped = place.call("cc", *line.split()), place.call(*LAUNCHER, "cc", *line.split())
    assert (wrapped.stdout, wrapped.stderr) == (bare.stdout, bare.stderr)
    assert not names(place)


def test_a_compile_is_named_after_its_source_and_a_link_after_its_output(repo):
    repo.commit(files=SOURCES)
    repo.call(
        *LAUNCHER, "cc", "-MD", "-MF", "deps.d", "-o", "util.o", "-c", "./util.c", cwd=repo.path / "src"
    )
    repo.call(*LAUNCHER, "cc", "-v", "-S", "-o", "main.s", repo.path / "src/main.c")
    repo.call(*LAUNCHER, "cc", "-c", "../lib/util.c", "-o", "other.o", cwd=repo.path / "src")
    repo.call(*LAUNCHER, "cc", "src/main.c", "src/util.c", "-o", "app")
    assert names(repo) == PER_SOURCE | {"app"}


@needs("cmake", "make")
@pytest.mark.parametrize("build", ["checkout/out", "elsewhere/deep/out"])
@pytest.mark.parametrize("in_git", [True, False])
def test_cmake_gives_one_series_for_each_source_wherever_the_build_lies(tmp_path, build, in_git):
    checkout = (Repo.create if in_git else Place)(tmp_path / "checkout", tmp_path)
    checkout.env |= {"PERFWARD_DB": str(tmp_path / "store.db")}
    for name, text in SOURCES.items():
        checkout.write(name, text)
    checkout.call("cmake", "-B", tmp_path / build, "-DCMAKE_C_COMPILER_LAUNCHER=" + ";".join(LAUNCHER))
    checkout.call("cmake", "--build", tmp_path / build)
    assert names(checkout) == PER_SOURCE | {"made.c"}


@needs("meson", "ninja")
def test_mesons_probes_are_not_tests(repo):
    repo.commit(files=SOURCES)
    repo.call("meson", "setup", "out", env={"CC": " ".join([*LAUNCHER, "cc"])})
    assert not names(repo)
    repo.call("ninja", "-C", "out")
    assert names(repo) == PER_SOURCE | {"app"}
