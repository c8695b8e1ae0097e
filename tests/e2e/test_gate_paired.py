"""gate --paired and bisect, with real builds and drivers. A test's .ms file holds its cost."""

import os
from pathlib import Path

import pytest
from pairing import CPU, WALL, WIDE, install_spin, report_of
from support import Repo, needs, needs_exact

QUICK = ["--counter", "native", "-e", "page-faults", *WIDE]
WORK = '#!/bin/sh\nexec spin "$(cat "${0%/*}/$1.ms")"\n'
TWO_TESTS = "[test a]\nrun = ./work a\n[test b]\nrun = ./work b\n"


@pytest.fixture(autouse=True)
def project(repo):
    install_spin(repo)
    repo.write("work", WORK).chmod(0o755)
    repo.git("add", "work")
    repo.commit(files={"a.ms": "20", "b.ms": "20", ".gitignore": "build\nout\ntarget\n"})


def gate(repo, *words, **options):
    report = report_of(repo, "gate", "--paired", *QUICK, *words, **options)
    assert not list(repo.scratch.iterdir())
    assert len(repo.git("worktree", "list").splitlines()) == 1
    return report


def slow_down(repo, files, test="b"):
    """Commits the files, and then a slowdown. Returns the first commit."""
    base = repo.commit(files=files)
    repo.commit("Slow down", {f"{test}.ms": "70"})
    return base


def test_a_slower_test_fails_until_it_is_accepted(repo):
    base = slow_down(repo, {"perfward.ini": TWO_TESTS})
    report = gate(repo, status=1)
    assert report.verdicts() == report.verdicts(WALL) == {"a": "unchanged", "b": "increase"}
    assert report.of(CPU, "b")["baseline_commit"] == report["base"] == base
    assert report_of(repo, "check", *WIDE, status=1).of(CPU, "b") == report.of(CPU, "b")

    repo.perfward("accept", "--amend", *WIDE)
    assert report_of(repo, "check", *WIDE).of(CPU, "b")["allowed"]
    assert gate(repo).of(WALL, "b")["allowed"]


def test_without_paired_the_report_says_that_time_was_not_compared(repo):
    slow_down(repo, {"perfward.ini": TWO_TESTS})
    gate(repo, status=1)
    repo.commit()
    text = repo.perfward("gate", *QUICK[:4], "--strict").stdout
    assert text.count("time was not compared") == 1 and "cpu-time" not in text


def test_the_setting_switches_it_on_and_modified_files_are_timed_against_head(repo):
    repo.commit(files={"perfward.ini": "[settings]\npaired = yes\nin-turns = yes\n" + TWO_TESTS})
    repo.write("a.ms", "70")
    result = report_of(repo, "gate", *QUICK, status=1).of(CPU, "a")
    assert (result["verdict"], result["baseline_commit"], result["pairing"]) == (
        "increase",
        repo.head(),
        "in-turns",
    )


def meson(repo):
    tests = "project('p')\nw = find_program('./work')\ntest('a', w, args: 'a', is_parallel: false)\n"
    slow_down(repo, {"meson.build": tests + "test('b', w, args: 'b')\n"})
    repo.call("meson", "setup", "build")
    return ["meson", "test", "-C", "build"], "in-turns"


CMAKE = """cmake_minimum_required(VERSION 3.19)
project(p NONE)
enable_testing()
add_test(NAME a COMMAND ${CMAKE_SOURCE_DIR}/work a)
set_tests_properties(a PROPERTIES RESOURCE_LOCK port)
"""


def ctest(repo):
    slow_down(repo, {"CMakeLists.txt": CMAKE + "add_test(NAME b COMMAND ${CMAKE_SOURCE_DIR}/work b)\n"})
    repo.call("cmake", "-B", "build")
    return ["ctest", "--test-dir", "build"], "in-turns"


def automake(repo):
    files = {name: f'exec "$srcdir/work" {name}\n' for name in "ab"}
    files["configure.ac"] = (
        "AC_INIT([p],[1])\nAM_INIT_AUTOMAKE([foreign])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    )
    slow_down(repo, files | {"Makefile.am": "TESTS = a b\nLOG_COMPILER = sh\n"})
    repo.call("sh", "-c", "autoreconf --install && mkdir build && cd build && ../configure")
    return ["make", "-C", "build", "check"], None


def cargo(repo):
    test = '#[test] fn t() { std::process::Command::new("./work").arg("NAME").status().unwrap(); }\n'
    files = {f"tests/{name}.rs": test.replace("NAME", name) for name in "ab"}
    slow_down(repo, files | {"Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\n', "src/lib.rs": ""})
    repo.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    return ["cargo", "test", "--offline", "--test", "a", "--test", "b"], None


def own_runs(repo):
    """Both tests read one file, which the script rewrites between them."""
    slow_down(
        repo,
        {"suite": "for t in a b; do cp $t.ms out; perfward run -n $t -- sh -c 'spin $(cat out)'; done\n"},
    )
    return ["sh", "suite"], "in-suite"


@pytest.mark.parametrize(
    "suite",
    [
        pytest.param(meson, marks=needs("meson")),
        pytest.param(ctest, marks=needs("ctest")),
        pytest.param(automake, marks=needs("automake")),
        pytest.param(cargo, marks=needs("cargo")),
        own_runs,
    ],
)
def test_every_driver_s_tests_are_timed(repo, suite):
    driver, pairing_of_a = suite(repo)
    report = gate(repo, "--", *driver, status=1)
    assert report.verdicts() == {"a": "unchanged", "b": "increase"}
    assert pairing_of_a in (None, report.of(CPU, "a")["pairing"])
    assert {row["commit"] for row in repo.samples()} == {repo.head()}


@needs("ctest")
def test_a_test_that_needs_its_fixture_is_timed_through_the_driver(repo):
    fixture = """add_test(NAME make COMMAND cp ${CMAKE_SOURCE_DIR}/b.ms made)
add_test(NAME b COMMAND sh -c "ms=$(cat made) && spin $ms")
add_test(NAME remove COMMAND rm made)
set_tests_properties(make PROPERTIES FIXTURES_SETUP f)
set_tests_properties(b PROPERTIES FIXTURES_REQUIRED f)
set_tests_properties(remove PROPERTIES FIXTURES_CLEANUP f)
"""
    slow_down(repo, {"CMakeLists.txt": CMAKE + fixture})
    repo.call("cmake", "-B", "build")
    result = gate(repo, "-t", "b", "--", "ctest", "--test-dir", "build", status=1).of(CPU, "b")
    assert (result["verdict"], result["pairing"]) == ("increase", "in-suite")


@pytest.mark.parametrize("line", ["mkdir out && ./work b", "[ -e out ] || { ./work b; mkdir out; }"])
def test_a_test_that_needs_its_set_up_gets_it_each_time(repo, line):
    repo.write("b.ms", "25")
    slow_down(repo, {"perfward.ini": f"[test b]\nsetup = rm -rf out\ncompile = {line}\n"})
    result = gate(repo, status=1).of("compile_time/cpu-time:paired")
    assert (result["verdict"], result["pairing"]) == ("increase", "in-suite")


def test_ways_that_write_one_file_are_each_timed_with_their_own(repo):
    ways = "[way a]\n[way b]\n[test t]\nways = b a\nsetup = cp $WAY.ms out\nrun = spin $(cat out)\n"
    slow_down(repo, {"perfward.ini": ways})
    results = gate(repo, status=1)["results"]
    assert {r["way"]: r["verdict"] for r in results if r["metric"] == CPU} == {
        "a": "unchanged",
        "b": "increase",
    }


def test_both_sides_get_their_input_and_paths_of_one_length(repo):
    line = 'echo "${#PWD} $(cat)" >>$HOME/seen'
    slow_down(repo, {"perfward.ini": f"[test t]\ninput = a.ms\nrun = {line}\n"})
    gate(repo, "--window", "always")
    assert len(set((repo.sandbox / "home/seen").read_text().splitlines()[1:])) == 1


def test_each_shard_times_its_own_tests(repo):
    slow_down(repo, {"perfward.ini": TWO_TESTS})
    assert gate(repo, "--shard", "1/2").verdicts() == {"a": "unchanged"}
    assert gate(repo, "--shard", "2/2", status=1).verdicts() == {"b": "increase"}
    assert report_of(repo, "check", *WIDE, status=1).verdicts() == {"a": "unchanged", "b": "increase"}
    assert all("#among=4" in row["conditions"] for row in repo.samples() if row["metric"] == CPU)


def test_the_budget_goes_to_the_test_that_is_unclear(repo):
    windows = (
        "[window]\nmetric = *:paired\nwindow = +40%\n[window]\ntest = a\nmetric = *:paired\nwindow = 0%\n"
    )
    repo.commit(files={"perfward.ini": "[test a]\nrun = spin 2\n[test b]\nrun = spin 9\n" + windows})
    words = ["--paired", *QUICK[:4], "--against", "HEAD", "--budget", "4"]
    report = report_of(repo, "gate", *words, status=(0, 1))
    assert report.of(CPU, "b")["verdict"] == "unchanged" != report.of(CPU, "a")["verdict"]
    assert report.of(CPU, "a")["pairs"] > report.of(CPU, "b")["pairs"]


def test_a_renamed_test_is_timed_against_its_former_self_and_a_new_one_is_not(repo):
    repo.commit(files={"perfward.ini": "[test old]\nrun = ./work b\n"})
    repo.commit(
        files={"perfward.ini": "[test b]\nrun = ./work b\n[test new]\nrun = ./work a\n", "b.ms": "70"}
    )
    report = gate(repo, "--measure-base", "always", status=1)
    assert report.verdicts() == {"b": "increase"}
    assert "time-not-compared" not in report.warnings


@pytest.mark.parametrize(
    "broken, why",
    [
        ({"perfward.ini": "[settings]\nbuild = false\n" + TWO_TESTS}, "could not be built"),
        ({"b.ms": "x"}, "failed with status 1 at the base"),
    ],
)
def test_a_base_that_does_not_work_is_inconclusive(repo, broken, why):
    ini = "[test b]\nrun = [ $(cat b.ms) != x ]\n"
    repo.commit(files={"perfward.ini": ini} | broken)
    repo.commit(files={"perfward.ini": ini, "b.ms": "20"})
    report = gate(repo)
    assert report.verdicts() == {"b": "inconclusive"} and why in report.of(CPU)["why"]
    assert "inconclusive" in report.warnings
    assert not gate(repo, "--strict", status=1).of(CPU)["pass"]


def test_it_is_an_error_if_nothing_can_be_timed(repo, place):
    slow_down(repo, {"perfward.ini": "[settings]\nbuild = cat untracked\n" + TWO_TESTS})
    repo.write("untracked", "")
    assert "no test could be timed" in repo.perfward("gate", "--paired", *QUICK, status=125).stderr
    assert "outside git" in place.perfward("gate", "--paired", "--", "true", status=125).stderr


def test_a_copy_that_lacks_a_change_is_never_timed(repo):
    library = Repo.create(repo.sandbox / "library", repo.sandbox)
    library.commit(files={"ms": "20"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib")
    repo.commit(files={"perfward.ini": "[test t]\nrun = spin $(cat lib/ms)\n"})
    repo.write("lib/ms", "70")
    repo.write("out", "")
    done = repo.perfward("gate", "--paired", *QUICK, "--measure-base", "always", status=125)
    assert "no test could be timed: a submodule has changes" in done.stderr


def test_a_test_that_breaks_while_it_is_timed_fails(repo):
    repo.commit(files={"perfward.ini": "[test t]\nrun = sh t\n", "t": "true\n"})
    repo.commit(files={"t": "printf x >>$HOME/runs; [ $(wc -c <$HOME/runs) -lt 4 ]\n"})
    assert gate(repo, status=1).verdicts() == {"t": "unmeasured"}


def test_a_flaky_test_gets_its_verdict_from_the_runs_that_pass(repo):
    flaky = "printf x >>$HOME/runs; [ $(($(wc -c <$HOME/runs) % 5)) != 2 ] && spin 20\n"
    repo.commit(files={"perfward.ini": "[test t]\nrun = sh t\n", "t": flaky})
    repo.commit()
    assert gate(repo).verdicts() == {"t": "unchanged"}


@needs_exact
def test_a_slowdown_past_the_test_s_timeout_fails(repo):
    repo.commit(files={"perfward.ini": "[test t]\ntimeout = 0.5\nrun = sh t\n", "t": "exec sleep 0.01\n"})
    repo.commit(files={"t": "exec sleep 0.6\n"})
    result = report_of(
        repo, "gate", "--paired", "--counter", "exact", "--measure-base", "never", status=1
    ).of(WALL)
    assert result["verdict"] == "unmeasured" and "timed out" in result["why"]


@pytest.mark.parametrize(
    "ini",
    [
        "[settings]\nbuild = sh install\n[test b]\nrun = OUTSIDE/app\n",
        "[test b]\nsetup = cp b.ms OUTSIDE/in\nrun = spin $(cat OUTSIDE/in)\n",
        "[test b]\nsetup = rm -f out\nrun = [ -e out ] || ./work b; touch out; spin 45\n",
    ],
    ids=["the-build-installs", "the-set-up-writes-outside", "the-set-up-empties-a-cache"],
)
def test_each_side_is_timed_with_what_its_own_build_and_set_up_leave(repo, ini):
    install = 'printf "#!/bin/sh\\nspin $(cat b.ms)\\n" >$HOME/app; chmod +x $HOME/app\n'
    slow_down(repo, {"perfward.ini": ini.replace("OUTSIDE", repo.env["HOME"]), "install": install})
    result = gate(repo, status=1).of(CPU)
    assert (result["verdict"], result["pairing"]) == ("increase", "in-suite")


def test_a_compilation_that_is_found_done_is_inconclusive(repo):
    slow_down(repo, {"perfward.ini": "[test b]\ncompile = [ -e out ] || { ./work b; touch out; }\n"})
    result = gate(repo, "--window", "*:paired=+40%,floor=5e6").of("compile_time/cpu-time:paired")
    assert result["verdict"] == "inconclusive" and "done already" in result["why"]


def test_a_test_that_was_counted_and_never_timed_is_inconclusive(repo):
    suite = "set -e\nperfward run -n a -o out -- ./work a\ncat out\nperfward run -n b -- ./work b\n"
    slow_down(repo, {"suite": suite + "[ -e $HOME/mark ] || perfward run -n c -- touch $HOME/mark\n"})
    repo.perfward("gate", *QUICK, "--at", "HEAD~", "--", "sh", "suite")
    (repo.sandbox / "home/mark").unlink()
    verdicts = gate(repo, "--", "sh", "suite", status=1).verdicts()
    assert verdicts == {"a": "unchanged", "b": "increase", "c": "inconclusive"}


def test_bisect_finds_the_commit_that_costs_time(repo):
    repo.commit(files={"perfward.ini": "[window]\nmetric = *:paired\nwindow = +40%\n" + TWO_TESTS})
    repo.git("checkout", "-qb", "topic")
    repo.commit()
    culprit = repo.commit(files={"b.ms": "70"})
    repo.commit()
    repo.commit()
    repo.env["PERFWARD_INTO"] = "main"
    gate(repo, status=1)
    stored = repo.samples()
    found = report_of(repo, "bisect", "b")
    assert (found["commit"], found["metric"].endswith(":paired")) == (culprit, True)
    assert repo.samples() == stored

    found = report_of(repo, "bisect", "b", "--good", "main", "--metric", "wall-time:paired")
    assert (found["commit"], found["metric"]) == (culprit, WALL)
    assert "--good" in repo.perfward("bisect", "a", "-m", "cpu-time:paired", status=125).stderr
