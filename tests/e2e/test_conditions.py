"""What is not in the commit is recorded with each run, and no commit is blamed or excused by it."""

import json
import os

import pytest
from comparing import INI, builds, install_compiler, judge, loop, start_loop
from support import needs, needs_exact, needs_perf

pytestmark = needs_exact


def differences(report):
    return {item["name"]: (item["baseline"], item["actual"]) for item in report.only["conditions"]}


def test_a_new_compiler_neither_fails_a_change_nor_hides_one_and_costs_one_more_build(repo):
    start_loop(repo)
    install_compiler(repo, "1.0", "-O2")
    judge(repo, "gate")
    install_compiler(repo, "2.0", "-O0")
    repo.git("checkout", "-q", "-b", "topic")
    repo.commit()

    stored = judge(repo, "gate", "--into", "main", "--measure-base", "never", status=1)
    assert [side.split(" (")[0] for side in differences(stored)["compiler cc"]] == ["cc 1.0", "cc 2.0"]
    assert "compiler cc from 'cc 1.0" in stored.said("other-conditions") and stored.warnings

    measured = judge(repo, "gate", "--into", "main")
    assert "compiler cc from 'cc 1.0" in measured.said("base-measured") and not measured.warnings
    builds(repo)
    judge(repo, "gate", "--into", "main")
    assert builds(repo) == 1

    # The runs of the first compiler still serve the runners that have it.
    install_compiler(repo, "1.0", "-O2")
    repo.commit(files={"loop.c": loop(1_100_000)})
    judge(repo, "gate", "--into", "main", status=1)
    assert builds(repo) == 1


def install_library(repo, rounds, *flags):
    source = repo.write("../lib/work.c", loop(rounds, "work"))
    repo.call("cc", "-shared", "-fPIC", source, "-o", "../lib/libwork.so", *flags)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build id", "content"])
@pytest.mark.parametrize("counter", ["exact", "native", pytest.param("perf", marks=needs_perf)])
def test_a_library_counts_though_only_a_child_loads_it(repo, counter, flags):
    install_library(repo, 1_000_000, *flags)
    lib = repo.sandbox / "lib"
    repo.compile("child", "int work(void); int main(void) { return work(); }", f"-L{lib}", "-lwork")
    for rounds in 1_000_000, 2_000_000:
        install_library(repo, rounds, *flags)
        repo.commit()
        command = ["sh", "-c", "./child; :"]
        repo.perfward("run", "--counter", counter, "--", *command, env={"LD_LIBRARY_PATH": str(lib)})
    report = judge(repo, "check", status=None)
    named = {item["name"] for result in report["results"] for item in result["conditions"]}
    assert named == {"library libwork"}


@pytest.mark.skipif(not os.path.exists("/usr/bin/python3"), reason="there is no /usr/bin/python3")
def test_a_module_from_outside_counts_by_its_content(repo):
    module = repo.write("../site/helper.py", "N = 100000\n")
    repo.env |= {"PYTHONPATH": str(module.parent), "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    start_loop(
        repo, "[test t]\nrun = /usr/bin/python3 t.py\n", **{"t.py": "import helper; sum(range(helper.N))"}
    )
    judge(repo, "gate")
    module.write_text("N = 900000\n")
    repo.commit()
    assert "module site/helper.py" in judge(repo, "gate").said("base-measured")


@pytest.mark.parametrize(
    ("before", "after", "name", "shown"),
    [
        ({"OPT": "-O2"}, {"OPT": "-O0"}, "variable OPT", ("-O2", "-O0")),
        ({}, {"CFLAGS": "-O0"}, "build variables", ("none", "CFLAGS=-O0")),
        ({}, {"MALLOC_PERTURB_": "9"}, "variables", ("none", "MALLOC_PERTURB_=9")),
        ({"ImageOS": "ubuntu24"}, {"ImageOS": "ubuntu26"}, "image", ("ubuntu24", "ubuntu26")),
        ({}, {"PERFWARD_CLEAN_ENV": "1"}, "clean-env", ("no", "yes")),
    ],
)
def test_a_variable_that_can_move_a_count_is_a_condition(repo, before, after, name, shown):
    start_loop(repo)
    judge(repo, "gate", env=before)
    repo.commit()
    assert differences(judge(repo, "gate", "--measure-base", "never", env=after, status=None)) == {
        name: shown
    }
    assert not judge(repo, "gate", env=after).warnings


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
def test_the_number_of_cores_is_a_condition(repo):
    start_loop(repo)
    judge(repo, "gate", preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    repo.commit()
    assert list(differences(judge(repo, "gate", "--measure-base", "never"))) == ["cores"]


def test_a_secret_that_a_command_reads_is_not_stored(repo):
    start_loop(repo, '[test t]\nrun = test -n "$TOKEN"\n')
    judge(repo, "gate", env={"TOKEN": "hunter2"})
    export = repo.perfward("export").stdout
    assert "variable TOKEN=<" in export and "hunter2" not in export


def test_what_cannot_move_a_metric_raises_nothing(repo):
    start_loop(repo, INI + "stat-size = size = loop\n[window]\nmetric = size\nwindow = 1%\n")
    judge(repo, "gate", "--db", "../other.db")
    rows = repo.samples("--db", "../other.db")
    elsewhere = [row | {"cpu": "Another CPU", "kernel": "1.0"} for row in rows]
    repo.perfward("import", repo.write("../rows.json", json.dumps(elsewhere)))
    repo.commit()
    assert judge(repo, "gate", env={"CI_JOB_ID": "7", "UNRELATED": "x"}).is_quiet


def test_a_commit_that_changes_its_own_compiler_options_is_blamed_for_that(repo):
    start_loop(repo, INI + "variable = MALLOC_PERTURB_=1\n")
    judge(repo, "gate")
    repo.commit(files={"perfward.ini": INI.replace("-O1", "-O0") + "variable = MALLOC_PERTURB_=2\n"})
    report = judge(repo, "gate", status=1)
    assert report.said("base-measured") and not report.warnings
    assert not judge(repo, "gate", status=1).said("base-measured")


@pytest.mark.parametrize("way", ["csv", "json", "notes", "store"])
def test_conditions_travel(repo, way):
    start_loop(repo)
    judge(repo, "gate")
    (row,) = repo.samples()
    assert (
        row["tools"].startswith("valgrind")
        and "|" not in row["tools"]
        and "library libc=" in row["conditions"]
    )
    if way == "notes":
        repo.perfward("push", ".")
        repo.perfward("pull", "--db", "../copy.db")
    elif way == "store":
        repo.perfward("import", "--db", "../copy.db", ".git/perfward/store.db")
    else:
        repo.perfward("export", "-o", f"../rows.{way}")
        repo.perfward("import", "--db", "../copy.db", f"../rows.{way}")
    assert repo.samples("--db", "../copy.db") == [row]


def record(repo, value, compiler):
    row = {"commit": repo.head(), "env": "local", "test": "t", "way": "normal", "value": value}
    row |= {
        "metric": "runtime/instructions:exact",
        "counter": "exact",
        "conditions": f"compiler cc={compiler}",
    }
    row |= {"run_id": f"r{repo.head()[:16]}", "time_ms": 1}
    repo.perfward("import", repo.write("../row.json", json.dumps([row])))


@pytest.fixture
def upgraded(repo):
    """A steady history in which a new compiler added 30%, two commits ago. Gives the commit where it did."""
    commits = []
    for index in range(24):
        commits.append(repo.commit())
        is_new = index >= 22
        record(repo, (1_300_000 if is_new else 1_000_000) + index * 37 % 11 * 100, 13 if is_new else 12)
    return commits[22]


def test_log_and_the_page_give_such_a_step_to_the_environment(repo, upgraded):
    for _ in range(6):
        repo.commit()
        record(repo, 1_300_000, 13)
    change = "compiler cc from '12' to '13'"
    (step,) = json.loads(repo.perfward("log", "--changes", "--format", "json").stdout)["changes"]
    assert (step["commit"], step["environment"]) == (upgraded, change)
    for words in ["log"], ["log", "--changes"]:
        assert f"The environment changed here: {change}" in repo.perfward(*words).stdout
    assert f'["{change}"]' in repo.perfward("report", "-o", "-").stdout
    assert json.loads(repo.perfward("replay", "--format", "json").stdout)["failures"] == []


@pytest.mark.parametrize("words", [["--drift", "3%"], ["--window", "learned"]], ids=["drift", "learned"])
def test_drift_and_learned_windows_see_through_such_a_step(repo, upgraded, words):
    repo.commit()
    record(repo, 1_300_400, 13)
    assert judge(repo, "check", *words).only["upper"] < 1_330_000


def test_bisect_does_not_blame_the_commit_at_which_the_compiler_changed(repo):
    good = start_loop(repo)
    install_compiler(repo, "1.0", "-O2")
    judge(repo, "gate")
    commits = []
    for step in range(4):
        if step == 1:
            install_compiler(repo, "2.0", "-O0")
        commits.append(repo.commit(files={"loop.c": loop(1_100_000)} if step == 2 else None))
        judge(repo, "gate", "--measure-base", "never", status=None)
    found = json.loads(repo.perfward("bisect", "loop", "--good", good, "--format", "json").stdout)
    assert found["commit"] == commits[2] and "compiler cc" in found["environment"]


CMAKE = """cmake_minimum_required(VERSION 3.20)
project(p C)
enable_testing()
option(CHECKS "" {})
add_executable(loop loop.c)
if(CHECKS)
  target_compile_options(loop PRIVATE -O0)
endif()
add_test(NAME loop COMMAND loop)
"""
MESON = """project('p', 'c', default_options: 'buildtype={}')
test('loop', executable('loop', 'loop.c'))
"""
DRIVERS = {
    "ctest": {
        "file": ("CMakeLists.txt", CMAKE.format("OFF"), CMAKE.format("ON")),
        "configure": ["cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=Release"],
        "option": ("-DCMAKE_BUILD_TYPE=Debug", "CMAKE_BUILD_TYPE=Debug"),
        "test": ["ctest", "--test-dir", "build"],
    },
    "meson": {
        "file": ("meson.build", MESON.format("release"), MESON.format("debug")),
        "configure": ["meson", "setup", "build"],
        "option": ("-Doptimization=0", "optimization=0"),
        "test": ["meson", "test", "-C", "build"],
    },
}


@needs("meson", "ctest")
@pytest.mark.parametrize("driver", DRIVERS.values(), ids=DRIVERS)
@pytest.mark.parametrize("changed_by", ["user", "commit"])
def test_build_options_are_the_user_s_but_their_defaults_are_the_commit_s(repo, driver, changed_by):
    def gate(*options, status=0):
        repo.call("rm", "-rf", "build")
        repo.call(*driver["configure"], *options)
        if driver["test"][0] == "ctest":
            repo.call("cmake", "--build", "build")
        return judge(repo, "gate", "--", *driver["test"], status=status)

    name, before, after = driver["file"]
    start_loop(repo, "", **{name: before})
    gate()
    if changed_by == "user":
        repo.commit()
        report = gate(driver["option"][0])
        assert driver["option"][1] in report.said("base-measured")
    else:
        repo.commit(files={name: after})
        report = gate(status=1)
    assert not report.warnings


def test_a_package_that_lies_ignored_in_the_checkout_counts(repo):
    ini = "[test loop]\nsetup = cc loop.c -o loop -L.deps -lwork -Wl,-rpath,.deps\nrun = ./loop\n"
    start_loop(repo, ini, **{"loop.c": "int work(void); int main(void) { return work(); }"})
    for rounds in 1_000_000, 2_000_000:
        install_library(repo, rounds)
        repo.call("install", "-D", "../lib/libwork.so", ".deps/libwork.so")
        repo.commit()
        report = judge(repo, "gate", "--measure-base", "never", status=None)
    assert set(differences(report)) == {"library libwork"}


@pytest.mark.parametrize(("name", "value"), [("PERF_ROUNDS", "2"), ("LC_CTYPE", "C.UTF-8")])
def test_these_variables_count_too(repo, name, value):
    start_loop(repo, "[test t]\nrun = sed -n 1${PERF_ROUNDS}p loop.c\n")
    judge(repo, "gate", env={"LANG": "", "LC_ALL": ""})
    repo.commit()
    env = {"LANG": "", "LC_ALL": "", name: value}
    assert name in judge(repo, "gate", "--measure-base", "never", env=env, status=None).said(
        "other-conditions"
    )


def test_log_marks_a_step_of_the_environment_at_once(repo):
    start_loop(repo)
    for flags in "-O2", "-O2", "-O0":
        repo.commit()
        judge(repo, "gate", "--measure-base", "never", env={"OPT": flags}, status=None)
    assert "variable OPT from '-O2' to '-O0'" in repo.perfward("log", "--changes").stdout
