"""How a project is built is part of its change where git tracks that, and a condition where it does not."""

import json
import shutil

import pytest
from comparing import judge, loop, start_loop
from support import needs, needs_exact

pytestmark = needs_exact

MAKE_INI = "[settings]\nbuild = make\n[test loop]\nrun = ./loop\n"
CMAKE = """cmake_minimum_required(VERSION 3.21)
project(p C)
enable_testing()
{}
add_executable(loop loop.c)
add_test(NAME loop COMMAND loop)
"""
MESON = "project('p', 'c', default_options: [{}])\ntest('loop', executable('loop', 'loop.c'))\n"
CTEST = ["--", "ctest", "--test-dir", "build"]
MESON_TEST = ["--", "meson", "test", "-C", "build"]


def build_afresh(repo, *configure):
    shutil.rmtree(repo.path / "build", ignore_errors=True)
    repo.call(*configure)
    repo.call("ninja", "-C", "build")


@needs("make")
def test_flags_that_were_given_to_make_by_hand_do_not_turn_the_second_gate_green(repo):
    start_loop(repo, MAKE_INI, Makefile="loop: loop.c\n")
    repo.commit(files={"loop.c": loop(1_200_000)})
    repo.call("make", "CFLAGS=-O2")
    assert judge(repo, "gate", status=1).said("unlike-checkout")
    assert not judge(repo, "gate", status=1).said("base-measured")
    assert judge(repo, "gate", "--measure-base", "never").warnings == {"stale-build"}

    (repo.path / "loop").unlink()
    assert "Building" not in repo.perfward("gate", "--counter", "exact", status=1).stderr


@needs("make")
def test_a_makefile_that_git_does_not_track_is_a_condition(repo):
    start_loop(repo, MAKE_INI, Makefile="-include config.mk\nloop: loop.c\n")
    judge(repo, "gate")
    repo.commit(files={"loop.c": loop(1_200_000)})
    repo.write("config.mk", "CFLAGS = -O2\n")
    assert "config.mk" in judge(repo, "gate", "--measure-base", "never").said("other-conditions")
    judge(repo, "gate", status=1)


@needs("make")
def test_lists_of_dependencies_do_not_vouch_for_the_makefile(repo):
    makefile = "CFLAGS = {} -MMD\nloop: loop.o\n-include loop.d\n"
    start_loop(repo, MAKE_INI, Makefile=makefile.format("-O2"))
    judge(repo, "gate")
    repo.commit(files={"Makefile": makefile.format("-O0")})
    judge(repo, "gate", status=1)


@needs("ctest", "ninja")
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"CMAKE_BUILD_TYPE": "Release"}, {"CMAKE_BUILD_TYPE": "Debug"}),
        ({"CMAKE_C_COMPILER": "cc", "CMAKE_C_FLAGS": "-O2"}, {"CMAKE_C_COMPILER": "cc"}),
    ],
    ids=["changed", "removed"],
)
def test_a_change_of_a_preset_is_the_commit_s(repo, before, after):
    def presets(variables):
        both = {"other": {"CMAKE_BUILD_TYPE": "MinSizeRel"}, "ci": variables}
        listed = [
            {"name": name, "generator": "Ninja", "binaryDir": "build", "cacheVariables": values}
            for name, values in both.items()
        ]
        return {"CMakePresets.json": json.dumps({"version": 3, "configurePresets": listed})}

    start_loop(repo, "", **{"CMakeLists.txt": CMAKE.format("")}, **presets(before))
    repo.commit(files=presets(after))
    build_afresh(repo, "cmake", "--preset", "ci")
    assert not judge(repo, "gate", *CTEST, status=1).warnings


@needs("meson")
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ci.ini", "[built-in options]\noptimization = '{}'\n"),
        ("ci.ini", "[built-in options]\nc_args = ['-O{}']\n"),
        ("meson.build", MESON.format("'c_args=-O{}'")),
    ],
    ids=["an option", "flags", "default flags"],
)
def test_a_change_of_meson_s_files_is_the_commit_s(repo, name, text):
    start_loop(repo, "", **{"meson.build": MESON.format(""), "ci.ini": "", name: text.format(2)})
    repo.commit(files={name: text.format(0)})
    build_afresh(repo, "meson", "setup", "build", "--native-file", "ci.ini")
    assert not judge(repo, "gate", *MESON_TEST, status=1).warnings


@needs("meson", "ctest")
@pytest.mark.parametrize(
    ("name", "text", "configure", "command"),
    [
        ("meson.build", MESON.format("'optimization={}'"), ["meson", "setup", "build"], MESON_TEST),
        (
            "CMakeLists.txt",
            CMAKE.format('set(LEVEL {} CACHE STRING "")\nadd_compile_options(-O${{LEVEL}})'),
            ["cmake", "-GNinja", "-B", "build"],
            CTEST,
        ),
    ],
    ids=["meson", "CMake"],
)
def test_a_folder_that_keeps_an_old_default_is_passed_over_or_named(repo, name, text, configure, command):
    start_loop(repo, "", **{name: text.format(2)})
    build_afresh(repo, *configure)
    if repo.call("stat", "--format=%W", "build").stdout == "0\n":
        pytest.skip("this file system does not keep the time at which a folder was made")
    judge(repo, "gate", *command)
    repo.commit(files={name: text.format(2) + "# Only words.\n"})
    assert judge(repo, "gate", *command).is_quiet

    repo.commit(files={name: text.format(0)})
    report = judge(repo, "gate", *command, status=1 if command is MESON_TEST else 0)
    assert (name in report.said("stale-build")) == (command is CTEST)
