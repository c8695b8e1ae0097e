"""The last line of tools/test is true. The real script runs here on a tiny project with planted failures."""

import os
import shutil
import subprocess

import pytest
from support import ROOT, needs

pytestmark = needs("meson", "ninja", "pytest-3", "pkg-config")

MESON_BUILD = """project('tiny')
test('unit', find_program('unit'))
subdir('src/vgtool')
"""
EXACT_TARGET = "custom_target(output: 'perfward-exact', build_by_default: true, command: {})\n"
UNIT = "#!/bin/sh\necho '[       OK ] first'; echo '[       OK ] second'\n"
E2E = "import os, pytest\ndef test_good(): pass\n"
SLOW = "@pytest.mark.slow\ndef test_slow(): pass\n"


@pytest.fixture
def project(place):
    """It has four passes: two unit tests, one end-to-end test, and the check of the exact counter. Whatever
    the host is, tools/test finds x86-64 Linux with cmocka and Valgrind."""
    for name in ("tools/test", "tools/tally.py", "tools/build", "pyproject.toml"):
        shutil.copymode(ROOT / name, place.write(name, (ROOT / name).read_text()))
    programs = {"tools/packages": "#!/bin/sh\n", "bin/uname": "#!/bin/sh\necho Linux x86_64\n", "unit": UNIT}
    for name, script in programs.items():
        place.write(name, script).chmod(0o755)
    for name in ("cmocka", "valgrind"):
        place.write(f"pc/{name}.pc", f"Name: {name}\nDescription: a stand-in\nVersion: 3.19\n")
    place.write("meson.build", MESON_BUILD)
    place.write("src/vgtool/meson.build", EXACT_TARGET.format(["cp", "/bin/true", "@OUTPUT@"]))
    place.write("tests/e2e/test_a.py", E2E)
    place.env["PATH"] = f"{place.path}/bin:{os.environ['PATH']}"
    place.env["PKG_CONFIG_LIBDIR"] = str(place.path / "pc")
    return place


def last_line(project, *words, status):
    done = project.call("tools/test", *words, status=status, stderr=subprocess.STDOUT)
    return done.stdout.splitlines()[-1]


def test_failures_of_both_suites_are_counted_once_each(project):
    failure = "[  FAILED  ] third\n[  FAILED  ] 1 test(s), listed below:\n[  FAILED  ] third"
    project.write("unit", f"{UNIT}echo '[  SKIPPED ] fourth\n{failure}'; exit 1\n")
    tests = "def test_skipped(): pytest.skip()\ndef test_bad(): assert False\n"
    tests += (
        "@pytest.fixture\ndef messy():\n    yield\n    assert False\ndef test_worse(messy): assert False\n"
    )
    project.write("tests/e2e/test_a.py", E2E + SLOW + tests)
    assert last_line(project, status=1) == "4 passed, 3 failed, 2 skipped"


def test_an_exact_counter_that_could_have_been_built_is_a_failure(project):
    project.write("src/vgtool/meson.build", "")
    project.write("build/src/vgtool/perfward-exact", "left from an earlier build")
    assert last_line(project, status=1) == "3 passed, 1 failed"


def test_an_exact_counter_that_the_build_has_left_out_is_a_failure(project):
    project.write("src/vgtool/meson.build", EXACT_TARGET.format(["true"]))
    assert last_line(project, status=1) == "3 passed, 1 failed"


@pytest.mark.slow
def test_an_exact_counter_that_cannot_be_built_is_skipped(project):
    project.write("src/vgtool/meson.build", "")
    (project.path / "pc/valgrind.pc").unlink()
    assert last_line(project, status=0) == "3 passed, 0 failed, 1 skipped"


@pytest.mark.slow
def test_all_runs_the_slow_tests_too_on_both_builds(project):
    project.write("tests/e2e/test_a.py", E2E + SLOW)
    assert last_line(project, "--all", status=0) == "10 passed, 0 failed, 1 skipped"


MISHAPS = {
    "packages-fail": ("tools/packages", "#!/bin/sh\nexit 1\n", 0),
    "interrupted": ("tools/packages", "#!/bin/sh\nkill -TERM $PPID\n", 0),
    "build-fails": ("meson.build", "project('tiny')\nerror('no')\n", 0),
    "no-cmocka": ("pc/cmocka.pc", "", 4),
    "no-unit-tests": ("meson.build", "project('tiny')\nsubdir('src/vgtool')\n", 2),
    "unit-test-crashes": ("unit", f"{UNIT}kill -KILL $$\n", 4),
    "pytest-does-not-start": ("bin/pytest-3", "#!/bin/sh\nexit 127\n", 3),
    "pytest-is-silent": ("bin/pytest-3", "#!/bin/sh\n", 3),
    "pytest-fails-afterwards": ("bin/pytest-3", f'#!/bin/sh\n{shutil.which("pytest-3")} "$@"\nexit 3\n', 4),
    "no-end-to-end-tests": ("tests/e2e/test_a.py", "", 3),
    "file-cannot-be-imported": ("tests/e2e/test_a.py", "import no_such_module\n", 3),
    "worker-crashes": ("tests/e2e/test_a.py", f"{E2E}def test_crash(): os._exit(1)\n", 4),
}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "content", "passes"), MISHAPS.values(), ids=MISHAPS)
def test_any_other_mishap_is_one_failure(project, name, content, passes):
    project.write("build/meson-logs/e2e.xml", '<testsuite><testcase name="of an earlier run"/></testsuite>')
    project.write(name, content).chmod(0o755)
    assert last_line(project, status=1) == f"{passes} passed, 1 failed"
