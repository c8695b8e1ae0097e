"""gate under the real meson, CTest, automake and cargo."""

import json
import os
from pathlib import Path

import pytest
from gating import QUICK, add_work, gate, ran, verdicts
from support import needs

MESON = """project('p')
work = find_program('./work')
test('a', work, args: 'a')
test('b [é], two', work, args: 'b')
test('skipped', work, args: ['skipped', '77'])
test('xfail', work, args: ['xfail', '1'], should_fail: true)
"""

CMAKE = """cmake_minimum_required(VERSION 3.19)
project(p NONE)
include(CTest)
set(work ${CMAKE_SOURCE_DIR}/work)
add_test(NAME a COMMAND ${work} a)
add_test(NAME skipped COMMAND ${work} skipped 9)
add_test(NAME xfail COMMAND ${work} xfail 1)
set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 9)
set_tests_properties(xfail PROPERTIES WILL_FAIL TRUE)
add_subdirectory(sub)
"""

AUTOMAKE = {
    "configure.ac": "AC_INIT([p],[1])\nAM_INIT_AUTOMAKE([foreign])\n"
    "AC_CONFIG_FILES([Makefile sub/Makefile])\nAC_OUTPUT\n",
    "Makefile.am": "SUBDIRS = . sub\nTESTS = a skipped xfail\nXFAIL_TESTS = xfail\nLOG_COMPILER = sh\n",
    "sub/Makefile.am": "TEST_EXTENSIONS = .sh\nSH_LOG_COMPILER = sh\nTESTS = b.sh\n",
    "a": 'exec "$srcdir/work" a\n',
    "skipped": 'exec "$srcdir/work" skipped 77\n',
    "xfail": 'exec "$srcdir/work" xfail 1\n',
    "sub/b.sh": 'exec "$srcdir/../work" b\n',
}


def meson_project(repo, extra=""):
    add_work(repo)
    repo.commit(files={"meson.build": MESON + extra})
    repo.call("meson", "setup", "build")
    return ["meson", "test", "-C", "build"], "b [é], two"


def ctest_project(repo, extra=""):
    add_work(repo)
    sub = 'add_test(NAME "b [é], two" COMMAND ${work} b)\n'
    repo.commit(files={"CMakeLists.txt": CMAKE + extra, "sub/CMakeLists.txt": sub})
    repo.call("cmake", "-B", "build")
    return ["ctest", "--test-dir", "build", "-j2"], "b [é], two"


def automake_project(repo):
    add_work(repo)
    repo.commit(files=AUTOMAKE)
    repo.call("sh", "-c", "autoreconf --install && mkdir build && cd build && ../configure")
    return ["make", "-j2", "-C", "build", "check"], "sub/b.sh"


every_driver = pytest.mark.parametrize(
    "project",
    [
        pytest.param(meson_project, marks=needs("meson")),
        pytest.param(ctest_project, marks=needs("ctest")),
        pytest.param(automake_project, marks=needs("automake")),
    ],
)


@every_driver
@pytest.mark.usefixtures("base_is_never_measured")
def test_a_driver_s_tests_are_named_judged_and_confirmed(repo, project):
    driver, b = project(repo)
    assert verdicts(gate(repo, "--", *driver)) == {"a": "new", b: "new"}
    assert ran(repo) == ["a", "b", "skipped", "xfail"]
    assert {row["test"] for row in repo.samples()} == {"a", b, "xfail"}

    repo.commit(files={"b.cost": "103\n"})
    results = gate(repo, "--retry", "2", "--", *driver, status=1)
    assert verdicts(results) == {"a": "unchanged", b: "increase"}
    costs = [
        row["test"] for row in repo.samples() if row["commit"] == repo.head() and "cost" in row["metric"]
    ]
    assert sorted(costs) == ["a", b, b, b]


@every_driver
def test_against_builds_the_other_commit_as_the_user_s_is_built(repo, project):
    driver, b = project(repo)
    repo.write("b.cost", "103\n")
    repo.git("add", "b.cost")
    before = repo.git("status", "--porcelain")
    results = gate(repo, "--against", "HEAD", "--", *driver, status=1)
    assert (results[b]["expected"], results[b]["actual"], results["a"]["verdict"]) == (100, 103, "unchanged")
    assert repo.git("status", "--porcelain") == before
    assert len(repo.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("project", [meson_project, ctest_project])
@needs("meson", "ctest")
@pytest.mark.usefixtures("base_is_never_measured")
def test_shards_run_each_listed_test_once(repo, project):
    driver, _ = project(repo)
    for shard in ("1/2", "2/2"):
        repo.perfward("gate", *QUICK, "--shard", shard, "--", *driver)
    assert ran(repo) == ["a", "b", "skipped", "xfail"]


@needs("meson")
def test_a_failing_test_fails_the_gate_and_is_no_baseline(repo):
    driver, _ = meson_project(repo, "test('broken', work, args: ['broken', '3'])\n")
    done = repo.perfward("gate", *QUICK, "--window", "page-faults=99%", "--", *driver, status=1)
    assert "exit status 3" in done.stdout
    broken = [result for result in repo.check(status=None)["results"] if result["test"] == "broken"]
    assert {result["verdict"] for result in broken} == {"unmeasured"}


@needs("meson")
def test_meson_tests_that_share_a_command_line_keep_their_own_names(repo):
    shared = "args: ['-c', 'echo cost=${N:-$(cat n)} > $PERFWARD_STATS']"
    repo.commit(
        files={
            "x/n": "7",
            "meson.build": "project('p')\nsh = find_program('sh')\n"
            + "".join(
                f"test('{name}', sh, {shared}, {more})\n"
                for name, more in [
                    ("one", "env: {'N': '1'}"),
                    ("eleven", "env: {'N': '11'}"),
                    ("twin", "env: {'N': '11'}"),
                    ("seven", "workdir: meson.current_source_dir() / 'x'"),
                    ("same", "env: {'N': '2'}, suite: 'left'"),
                    ("same", "env: {'N': '3'}, suite: 'right'"),
                ]
            ),
        }
    )
    repo.call("meson", "setup", "build")
    assert list(gate(repo, "--", "meson", "test", "-C", "build", "twin")) == ["twin"]
    results = gate(repo, "--", "meson", "test", "-C", "build", "--test-args", "extra")
    assert {test: result["actual"] for test, result in results.items()} == {
        "one": 1,
        "eleven": 11,
        "twin": 11,
        "seven": 7,
        "p:left / same": 2,
        "p:right / same": 3,
    }


@needs("meson")
def test_a_meson_test_sees_nothing_of_gate_but_a_steady_malloc(repo):
    repo.commit(
        files={"meson.build": "project('p')\ntest('env', find_program('sh'), args: ['-c', 'env > seen'])"}
    )
    repo.call("meson", "setup", "build")

    def seen(*words, **options):
        repo.call(*words, "meson", "test", "-C", "build", **options)
        return set((repo.path / "build/seen").read_text().splitlines())

    wrapper = ["perfward", "gate", "--counter", "native", "--"]
    assert seen(*wrapper) - seen() == {"MALLOC_PERTURB_=0"}
    assert seen(*wrapper, env={"MALLOC_PERTURB_": "7"}) == seen(env={"MALLOC_PERTURB_": "7"})


@needs("meson")
def test_a_test_added_since_setup_is_named_and_the_logs_keep_their_names(repo):
    driver, _ = meson_project(repo)
    repo.commit(files={"meson.build": MESON + "test('late', work, args: 'late')\n"})
    assert "late" in gate(repo, "--", *driver)
    assert "late" in (repo.path / "build/meson-logs/testlog.junit.xml").read_text()


@needs("meson", "ctest", "valgrind")
@pytest.mark.parametrize(
    "project, extra",
    [
        (meson_project, "test('slow', find_program('sh'), args: ['-c', 'exec sleep $NAP'], timeout: 1)\n"),
        (
            ctest_project,
            "add_test(NAME slow COMMAND sh -c [[exec sleep $NAP]])\n"
            "set_tests_properties(slow PROPERTIES TIMEOUT 1)",
        ),
    ],
)
def test_timeouts_are_scaled_under_valgrind_only(repo, project, extra):
    driver, _ = project(repo, extra)
    words = ["--timeout-scale", "1000", "-t", "slow", "--", *driver]
    repo.perfward("gate", "--counter", "exact", *words, env={"NAP": "1.2"})
    done = repo.perfward("gate", "--counter", "native", *words, env={"NAP": "600"}, status=(1, 125))
    assert "timeout" in done.stdout.lower()


@needs("ctest")
def test_ctest_gives_the_same_arguments_and_results(repo):
    extra = """add_test(NAME words COMMAND sh -c [[printf '<%s>' "$@" > words]] sh "" "a\\;b" [[$x "q" \\ ]])
add_test(NAME absent COMMAND /no/such/program)
set_tests_properties(absent PROPERTIES WILL_FAIL TRUE)
file(COPY work DESTINATION .)
add_test(old work old)
"""
    driver, _ = ctest_project(repo, extra)

    def outcome(*wrapper, status):
        done = repo.call(*wrapper, *driver, "--output-junit", "out.xml", status=status)
        junit = repo.path / "build/out.xml"
        lines = sorted(
            line.split(" time=")[0] + line.split("status=")[1] for line in junit.open() if "status=" in line
        )
        junit.unlink()
        return lines, (repo.path / "build/words").read_text(), "absent (Not Run)" in done.stdout

    assert outcome("perfward", "gate", *QUICK, "--", status=1) == outcome(status=8)


@needs("ctest")
def test_a_ctest_preset_is_followed(repo):
    ctest_project(repo)
    repo.write(
        "CMakePresets.json",
        """{"version": 3,
        "configurePresets": [{"name": "c", "binaryDir": "build"}],
        "testPresets": [{"name": "t", "configurePreset": "c", "filter": {"include": {"name": "^a$"}}}]}""",
    )
    assert list(gate(repo, "--", "ctest", "--preset", "t")) == ["a"]


@needs("cargo")
def test_cargo_s_test_binaries_are_named_without_their_hash(repo):
    def passing(cost):
        write = f'std::fs::write(std::env::var("PERFWARD_STATS").unwrap(), "cost={cost}").unwrap();'
        return f"#[test] fn t() {{ {write} }}\n"

    repo.commit(
        files={
            "Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": passing(1),
            "src/main.rs": "fn main() {}\n" + passing(2),
            "tests/it.rs": passing(100),
        }
    )
    repo.commit(files={"tests/it.rs": passing(103)})
    toolchain = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))}
    results = gate(repo, "--against", "HEAD~", "--", "cargo", "test", "--offline", status=1, env=toolchain)
    assert verdicts(results) == {"p": "unchanged", "p::main": "unchanged", "it": "increase"}


def test_any_other_command_s_own_runs_are_collected(repo):
    add_work(repo)
    repo.commit()
    repo.commit(files={"a.cost": "103\n"})
    script = "cd / && perfward run --stats -n a -- $OLDPWD/work a"
    assert verdicts(gate(repo, "--against", "HEAD~", "--", "sh", "-c", script, status=1)) == {"a": "increase"}


def test_each_command_of_one_pytest_test_is_a_series_of_its_own(repo):
    add_work(repo)
    repo.commit(files={"b.cost": "5\n"})
    repo.commit(files={"a.cost": "103\n"})
    script = "export PYTEST_CURRENT_TEST='t (call)'; for n in a b; do perfward run --stats -- ./work $n; done"
    results = gate(repo, "--against", "HEAD~", "--", "sh", "-c", script, status=1)
    assert verdicts(results) == {"t": "increase", "t #2": "unchanged"}


def test_a_report_for_programs_has_standard_output_to_itself(repo):
    command = ["--build", "echo built", "--", "perfward", "run", "--", "echo", "said"]
    done = repo.perfward("gate", *QUICK, "--format", "json", *command)
    assert json.loads(done.stdout)["pass"]
    assert done.stderr == "built\nsaid\n"
    assert repo.perfward("gate", *QUICK, "--format", "json", "-o", "out", *command).stdout == "built\nsaid\n"


def test_a_command_that_measures_nothing_is_never_green(repo):
    repo.record({"t": 100})
    done = repo.perfward("gate", "--", "true", status=125)
    assert "no test was measured" in done.stderr
    assert "'false' failed, and no test" in repo.perfward("gate", "--", "false", status=125).stderr


@needs("meson")
def test_a_store_that_breaks_meanwhile_leaves_the_suite_passing_and_the_gate_red(repo):
    repo.commit(
        files={
            "meson.build": "project('p')\ntest('t', find_program('sh'), "
            "args: ['-c', 'echo not a database, and long enough to show it > ../.git/perfward/store.db'])"
        }
    )
    repo.call("meson", "setup", "build")
    done = repo.perfward("gate", *QUICK, "--", "meson", "test", "-C", "build", status=125)
    assert " OK " in done.stdout
    assert "store.db" in done.stderr


def outcomes(repo):
    """Whether each run failed, by test."""
    runs = {(row["test"], row["run_id"]): row["failed"] for row in repo.samples()}
    return sorted((test, bool(failed)) for (test, _), failed in runs.items())


def meson_judging_output(repo):
    return meson_project(
        repo,
        """test('says no', find_program('printf'), args: '1..1\\nnot ok 1\\n', protocol: 'tap')
test('says skip', find_program('echo'), args: '1..0 # SKIP', protocol: 'tap')
""",
    )


def ctest_judging_output(repo):
    return ctest_project(
        repo,
        """add_test(NAME "says no" COMMAND echo no)
add_test(NAME "says skip" COMMAND echo skip)
set_tests_properties("says no" PROPERTIES FAIL_REGULAR_EXPRESSION no)
set_tests_properties("says skip" PROPERTIES SKIP_REGULAR_EXPRESSION skip)
""",
    )


@pytest.mark.parametrize("project", [meson_judging_output, ctest_judging_output])
@needs("meson", "ctest")
def test_the_driver_s_word_counts_and_not_the_status(repo, project):
    driver, b = project(repo)
    repo.perfward("gate", *QUICK, "--", *driver, status=1)
    assert outcomes(repo) == [("a", False), (b, False), ("says no", True), ("xfail", False)]


@needs("automake")
def test_an_unexpected_pass_under_automake_is_a_failed_run(repo):
    driver, b = automake_project(repo)
    repo.perfward("gate", *QUICK, "--", *driver, "-k", "XFAIL_TESTS=xfail b.sh", status=1)
    assert outcomes(repo) == [("a", False), (b, True), ("xfail", False)]


@needs("ctest")
def test_an_attempt_that_ctest_repeats_is_a_failed_run(repo):
    driver, _ = ctest_project(repo, "add_test(NAME flaky COMMAND sh -c [[test -e mark || ! touch mark]])\n")
    repo.perfward("gate", *QUICK, "--", *driver, "-R", "flaky", "--repeat", "until-pass:3")
    assert outcomes(repo) == [("flaky", False), ("flaky", True)]


@needs("ctest")
@pytest.mark.usefixtures("base_is_never_measured")
def test_ctest_s_numbers_and_last_failures_choose_the_same_tests(repo):
    driver, b = ctest_project(repo, "add_test(NAME fickle COMMAND test -e mark)\n")
    assert list(gate(repo, "-t", "b*", "--", *driver, "-I", "3,5")) == [b]
    assert ran(repo) == ["b"]

    gate(repo, "--", *driver, status=1)
    repo.write("build/mark", "")
    ran(repo)
    gate(repo, "--", *driver, "--rerun-failed")
    assert ran(repo) == []
    assert [failed for test, failed in outcomes(repo) if test == "fickle"] == [False, True]


@pytest.mark.parametrize(
    "project, command",
    [
        (meson_project, ["ninja", "-C", "build", "test"]),
        (ctest_project, ["make", "-j", "2", "-C", "build", "test", "ARGS=-j2 -E xfail"]),
        (ctest_project, ["cmake", "--build", "build", "--config", "Release", "-v", "--target", "test"]),
    ],
)
@needs("meson", "ctest")
def test_a_build_tool_s_test_target_stands_for_its_driver(repo, project, command):
    _, b = project(repo)
    repo.commit(files={"b.cost": "103\n"})
    results = gate(repo, "--against", "HEAD~", "--", *command, status=1)
    assert verdicts(results) == {"a": "unchanged", b: "increase"}
    assert ("xfail" in ran(repo)) == (command[0] != "make")


@needs("meson")
def test_ninja_s_benchmark_target_stands_for_meson_s_benchmarks(repo):
    meson_project(repo, "benchmark('quick', work, args: 'quick')\n")
    assert list(gate(repo, "--", "ninja", "-C", "build", "benchmark")) == ["quick"]
    assert (repo.path / "build/meson-logs/benchmarklog.json").exists()


@pytest.mark.parametrize("generator, tool", [("Unix Makefiles", "make"), ("Ninja", "ninja")])
@needs("ctest", "ninja")
@pytest.mark.usefixtures("base_is_never_measured")
def test_the_test_target_keeps_the_project_s_own_ctest_arguments(repo, generator, tool):
    repo.env["CMAKE_GENERATOR"] = generator
    ctest_project(repo, 'set(CMAKE_CTEST_ARGUMENTS -E xfail -LE "no such")\n')
    repo.call(tool, "-C", "build", "test")
    assert ran(repo) == ["a", "b", "skipped"]
    gate(repo, "--", tool, "-C", "build", "test")
    assert ran(repo) == ["a", "b", "skipped"]


@needs("ctest")
def test_make_hands_its_variables_to_ctest(repo):
    ctest_project(repo, 'add_test(NAME loud COMMAND sh -c "echo said$((1+1)) && false")\n')
    command = ["make", "-s", "-C", "build", "test", "CTEST_OUTPUT_ON_FAILURE=1"]
    assert "said2" in repo.perfward("gate", *QUICK, "--", *command, status=1).stdout


@pytest.mark.parametrize(
    "project, driver", [(ctest_project, ["ctest"]), (automake_project, ["make", "check"])]
)
@needs("ctest", "automake")
@pytest.mark.slow
def test_against_works_from_a_subfolder_of_the_build(repo, project, driver):
    _, b = project(repo)
    repo.commit(files={"b.cost": "103\n"})
    results = gate(repo, "--against", "HEAD~", "--", *driver, cwd=repo.path / "build/sub", status=1)
    assert verdicts(results) == {b: "increase"}


@needs("ctest", "ninja")
def test_against_builds_the_configuration_that_ctest_is_given(repo):
    repo.env["CMAKE_GENERATOR"] = "Ninja Multi-Config"
    extra = """add_custom_target(made ALL COMMAND cp ${work} work-$<CONFIG>)
add_test(NAME made COMMAND ${CMAKE_BINARY_DIR}/work-$<CONFIG> made)
"""
    driver, _ = ctest_project(repo, extra)
    repo.commit()
    repo.call("cmake", "--build", "build", "--config", "Release")
    results = gate(repo, "--against", "HEAD~", "-t", "made", "--", *driver, "-C", "Release")
    assert verdicts(results) == {"made": "unchanged"}


@pytest.mark.parametrize("project", [meson_project, ctest_project])
@needs("meson", "ctest")
@pytest.mark.slow
def test_against_builds_the_driver_s_folder_when_init_s_build_is_for_another(repo, project):
    driver, b = project(repo)
    repo.commit(files={"b.cost": "103\n"})
    repo.perfward("init")
    results = gate(repo, "--against", "HEAD~", "--", *driver, status=1)
    assert verdicts(results) == {"a": "unchanged", b: "increase"}


@needs("ctest")
def test_a_suite_that_only_skips_is_not_taken_for_an_unknown_driver(repo):
    driver, _ = ctest_project(repo)
    done = repo.perfward("gate", *QUICK, "--", *driver, "-R", "skipped", status=125)
    assert "skipped them all" in done.stderr


@every_driver
@pytest.mark.slow
def test_a_driver_is_found_behind_its_launchers(repo, project):
    driver, b = project(repo)
    repo.commit(files={"b.cost": "103\n"})
    launchers = ["timeout", "-k", "5", "10m", "env", "-u", "Y", "X=1", "nice", "-n", "1"]
    results = gate(repo, "--against", "HEAD~", "--", *launchers, *driver, status=1)
    assert verdicts(results) == {"a": "unchanged", b: "increase"}


@needs("meson")
def test_a_test_gets_what_the_launchers_give_it(repo):
    test = "test('env', find_program('sh'), args: ['-c', 'env > seen; nice >> seen'])"
    repo.commit(files={"meson.build": f"project('p')\n{test}"})
    repo.call("meson", "setup", "build")

    def seen(*words):
        variables = ["X=a b", "MALLOC_PERTURB_=7", "PERFWARD_WAY=theirs"]
        repo.call(*words, *variables, "nice", "meson", "test", "-C", "build", env={"Y": "1"})
        return set((repo.path / "build/seen").read_text().splitlines())

    for env in (["env", "-u", "Y"], ["env", "-i", f"PATH={repo.env['PATH']}"]):
        assert seen("perfward", "gate", "--counter", "native", "--", *env) == seen(*env)


@needs("ctest", "valgrind")
def test_the_time_that_timeout_allows_is_scaled_under_valgrind_only(repo):
    driver, _ = ctest_project(repo)
    timeout = repo.write("timeout", '#!/bin/sh\necho "allowed $1"\nshift\nexec "$@"\n')
    timeout.chmod(0o755)
    for counter, allowed in (("exact", "15m"), ("native", "1.5m")):
        done = repo.perfward("gate", "--counter", counter, "-t", "a", "--", str(timeout), "1.5m", *driver)
        assert f"allowed {allowed}\n" in done.stdout


@pytest.mark.parametrize("given_by", ["env", "shell", "link"])
@needs("ctest")
def test_against_moves_a_search_path_to_the_other_commit_s_build(repo, given_by):
    extra = "file(COPY work a.cost DESTINATION bin)\nadd_test(NAME found COMMAND sh -c [[work a]])\n"
    repo.commit(files={"a.cost": "100\n"})
    driver, _ = ctest_project(repo, extra)
    repo.commit(files={"a.cost": "103\n"})
    (repo.path / "build/bin/a.cost").write_text("103\n")
    (repo.sandbox / "link").symlink_to(repo.path)
    checkout = repo.sandbox / "link" if given_by == "link" else repo.path
    path = f"{repo.env['PATH']}:{checkout}/build/bin"
    if given_by == "env":
        driver = ["env", f"PATH={path}", *driver]
    else:
        repo.env["PATH"] = path
    results = gate(repo, "--against", "HEAD~", "-t", "found", "--", *driver, status=1)
    assert verdicts(results) == {"found": "increase"}


@needs("meson")
def test_meson_s_logs_are_named_after_the_setup_and_the_logbase(repo):
    driver, _ = meson_project(repo, "add_test_setup('quick')\n")
    gate(repo, "--", *driver, "--setup", "quick", "--logbase", "ci")
    logs = sorted(path.name for path in repo.path.glob("build/meson-logs/ci*"))
    assert logs == ["ci-quick.json", "ci-quick.junit.xml", "ci-quick.txt"]


@needs("meson")
@pytest.mark.parametrize("default, words", [("true", []), ("false", ["--setup", "wrapped"])])
@pytest.mark.usefixtures("base_is_never_measured")
def test_a_meson_setup_s_own_wrapper_stays(repo, default, words):
    wrapper = "['env', " + "'UNUSED=1', " * 10 + "'WRAPPED=1']"
    driver, b = meson_project(
        repo,
        f"add_test_setup('wrapped', exe_wrapper: {wrapper}, is_default: {default})\n"
        "test('inside', find_program('printenv'), args: 'WRAPPED')\n",
    )
    gate(repo, "--", *driver, *words)
    assert outcomes(repo) == [("a", False), (b, False), ("inside", False), ("xfail", False)]


@needs("meson", "valgrind")
def test_a_meson_setup_s_timeouts_are_scaled_and_not_replaced(repo):
    driver, _ = meson_project(
        repo,
        "add_test_setup('patient', timeout_multiplier: 1000)\n"
        "test('slow', find_program('sleep'), args: '1.2', timeout: 1)\n",
    )
    repo.perfward(
        "gate", "--counter", "exact", "--timeout-scale", "0.5", "--", *driver, "--setup=patient", "slow"
    )


@pytest.mark.parametrize("project", [meson_project, ctest_project])
@needs("meson", "ctest")
def test_the_driver_s_report_is_of_the_whole_suite_after_a_baseline_and_a_retry(repo, project):
    driver, _ = project(repo)
    report = repo.path / "build/meson-logs/testlog.junit.xml"
    if project is ctest_project:
        report = repo.sandbox / "junit.xml"
        driver += ["--output-junit", report]
    repo.commit(files={"b.cost": "103\n"})
    gate(repo, "--against", "HEAD~", "--retry", "1", "--", *driver, status=1)
    assert report.read_text().count("<testcase") == 4


@needs("ctest")
def test_against_writes_nothing_into_a_build_folder_outside_the_checkout(repo):
    lists = """cmake_minimum_required(VERSION 3.19)
project(p NONE)
enable_testing()
set(OUT ${CMAKE_BINARY_DIR}/bin CACHE PATH "")
file(COPY work DESTINATION ${OUT})
configure_file(a.cost ${OUT}/a.cost COPYONLY)
add_test(a ${OUT}/work a)
"""
    add_work(repo)
    repo.commit(files={"CMakeLists.txt": lists, "a.cost": "100\n"})
    repo.commit(files={"a.cost": "103\n"})
    build = repo.sandbox / "outside"
    repo.call("cmake", "-B", build)
    assert (
        gate(repo, "--against", "HEAD~", "--", "ctest", "--test-dir", build, status=1)["a"]["expected"] == 100
    )
    assert (build / "bin/a.cost").read_text() == "103\n"


def test_against_moves_a_path_in_a_value_to_the_other_commit(repo):
    add_work(repo)
    repo.commit()
    repo.commit(files={"a.cost": "103\n"})
    command = ["env", f"WORK={repo.path}/work", "sh", "-c", 'perfward run --stats -n a -- "$WORK" a']
    assert verdicts(gate(repo, "--against", "HEAD~", "--", *command, status=1)) == {"a": "increase"}


def test_a_run_that_names_an_env_of_its_own_is_judged_too(repo):
    add_work(repo)
    repo.commit()
    repo.commit(files={"b.cost": "103\n"})
    script = "perfward run --stats -n a -- ./work a; perfward run --stats --env board -n b -- ./work b"
    results = gate(repo, "--against", "HEAD~", "--", "sh", "-c", script, status=1)
    assert verdicts(results) == {"a": "unchanged", "b": "increase"}


# Reports a bit for each way in which its build was configured.
CONFIGURED = """#include <stdio.h>
#include <stdlib.h>
int main(void) {
    int cost = FROM_CC + FROM_CFLAGS + FROM_OPTION;
#ifdef __OPTIMIZE__
    cost += 8;
#endif
    return fprintf(fopen(getenv("PERFWARD_STATS"), "w"), "cost=%d", cost) < 0;
}
"""


@pytest.mark.parametrize(
    "files, configure, driver",
    [
        pytest.param(
            {
                "meson.build": "project('p', 'c')\n"
                "test('t', executable('t', 't.c', c_args: '-DFROM_OPTION=' + get_option('mine')))\n",
                "meson_options.txt": "option('mine', type: 'string', value: '0')\n",
            },
            "meson setup build --buildtype=release && meson configure build -Dmine=4",
            "meson test -C build",
            marks=needs("meson"),
        ),
        pytest.param(
            {
                "CMakeLists.txt": "cmake_minimum_required(VERSION 3.19)\nproject(p C)\nenable_testing()\n"
                "add_compile_definitions(FROM_OPTION=${MINE})\nadd_executable(t t.c)\nadd_test(t t)\n"
            },
            "cmake -B build -DCMAKE_BUILD_TYPE=Release -DMINE=4 && cmake --build build",
            "ctest --test-dir build",
            marks=needs("ctest"),
        ),
        pytest.param(
            {
                "configure.ac": "AC_INIT([p],[1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
                "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
                "Makefile.am": "check_PROGRAMS = t\nTESTS = t\n",
            },
            "autoreconf --install && ./configure CPPFLAGS='-O2 -DFROM_OPTION=4'",
            "make check",
            marks=needs("automake"),
        ),
    ],
)
@pytest.mark.slow
def test_against_keeps_the_compiler_flags_and_options_of_the_build(repo, files, configure, driver):
    repo.commit(files=files | {"t.c": CONFIGURED})
    repo.commit()
    repo.call("sh", "-c", configure, env={"CC": "cc -DFROM_CC=1", "CFLAGS": "-DFROM_CFLAGS=2"})
    result = gate(repo, "--against", "HEAD~", "--", *driver.split())["t"]
    assert (result["expected"], result["actual"]) == (15, 15)
