"""gate judges all that it measured, each command as itself, and nothing else."""

import json

import pytest
from gating import QUICK, add_work, gate, ran, verdicts
from support import needs, needs_exact, needs_perf

LOOP = "int main(void) {{ for (volatile int i = 0; i < {}; i++); }}\n"


def ini(repo, text, **costs):
    add_work(repo)
    repo.commit(files={"perfward.ini": text} | {f"{name}.cost": f"{cost}\n" for name, cost in costs.items()})


def shell(script):
    return ["--", "sh", "-c", script]


def report(repo, *words, **options):
    return json.loads(repo.perfward("gate", "--format", "json", *words, **options).stdout)


@pytest.mark.parametrize(
    "words, judged",
    [
        (["--shard", "2/2"], {"b": "unchanged"}),
        (shell("perfward run -n b -- ./work b"), {"a": "missing", "b": "unchanged"}),
        (shell("perfward run -n a --compile -- ./work b"), {"a": "missing", "b": "missing"}),
    ],
)
def test_a_failure_of_an_earlier_command_is_left_to_check(repo, words, judged):
    ini(repo, "[test a]\nrun = ./work a\n[test b]\nrun = ./work b\n")
    gate(repo)
    repo.commit(files={"a.cost": "120\n"})
    gate(repo, status=1)

    results = report(repo, *QUICK, *words)["results"]
    assert {r["test"]: r["verdict"] for r in results if r["metric"] == "runtime/cost"} == judged
    repo.check("--window", "cost=+1%", status=1)


def test_an_earlier_run_does_not_satisfy_strict(repo):
    add_work(repo)
    both = shell("perfward run -n a -- ./work a; perfward run -n b -- ./work b")
    repo.commit()
    gate(repo, *both)
    repo.commit()
    gate(repo, "--strict", *both)
    assert (
        verdicts(gate(repo, "--strict", *shell("perfward run -n a -- ./work a"), status=1))["b"] == "missing"
    )


@needs_exact
def test_run_check_judges_no_earlier_run_of_another_counter(repo):
    for count in (100_000, 200_000):
        repo.commit()
        repo.compile("p", LOOP.format(count))
        repo.perfward("run", "--counter", "exact", "--", "./p")
    repo.perfward("run", "--check", "--counter", "native", "-e", "page-faults", "--", "./p")
    repo.check(status=1)


@pytest.mark.parametrize(
    "script",
    [
        "env -u PERFWARD_CALLS perfward run --stats -n a -- ./work a",
        "printf 'local\\ta\\tnormal\\truntime/cost\\t%s\\n' $(cat a.cost) | perfward import -",
        "perfward run --env board -n a -- ./work a; perfward run -n b -- ./work b",
        "perfward run -w other -n a -- ./work a; perfward run -n b -- ./work b",
    ],
)
def test_what_the_command_stores_by_any_route_is_judged_every_time(repo, script):
    ini(repo, "env = local\n", a=100)
    gate(repo, "-w", "normal", *shell(script))
    repo.commit(files={"a.cost": "120\n"})
    for _ in range(2):
        assert verdicts(gate(repo, "-w", "normal", *shell(script), status=1))["a"] == "increase"


@pytest.mark.parametrize("flag", ["--way", "--env"])
def test_a_gate_at_work_beside_this_one_is_not_judged(repo, flag):
    # With none of the outer gate's variables, the inner one is like any other that shares the store.
    options = " ".join([*QUICK, flag, "B"])
    other = f"env -i PATH=$PATH HOME=$HOME perfward gate {options} -- perfward run -n b -- ./work b"
    words = [flag, "A", *shell(f"perfward run -n a -- ./work a; {other} || true")]
    ini(repo, "", b=100)
    gate(repo, *words)
    repo.commit(files={"b.cost": "120\n"})
    assert verdicts(gate(repo, *words)) == {"a": "unchanged"}
    repo.check("--window", "cost=+1%", status=1)


def test_a_script_under_gate_can_read_what_it_has_measured(repo):
    ini(repo, "")
    done = repo.perfward("gate", *QUICK, *shell("perfward run -n a -- ./work a && perfward export"))
    assert ",a,normal,runtime/cost,100" in done.stdout


def test_a_run_for_another_store_is_not_the_gate_s(repo):
    ini(repo, "")
    done = repo.perfward("gate", *QUICK, *shell("perfward run --db other.db -- ./work a"), status=125)
    assert "no test was measured" in done.stderr and repo.samples() == []


@pytest.mark.parametrize(
    "script",
    [
        "perfward run -- ./work a; perfward run -- ./work b",
        "perfward run -n t -- ./work a; perfward run -n t -- sh work b",
        "perfward run -- $PWD/work a; cd .git; perfward run -- $OLDPWD/work a",
        "N=1 perfward run -- ./work a; N=2 perfward run -- ./work a",
        "perfward run -- ./work a < a.cost; perfward run -- ./work a < work",
        "perfward run -- ./work a & perfward run -- ./work b; wait",
    ],
)
def test_two_commands_under_one_name_are_both_run_and_then_refused(repo, script):
    ini(repo, "", a=100)
    done = repo.perfward("gate", *QUICK, *shell(script), status=125)
    assert "that name was given both to" in done.stderr and "with -n" in done.stderr
    assert len(ran(repo)) == 2


def test_two_commands_in_a_set_up_cannot_share_a_name(repo):
    ini(repo, "[test t]\nsetup = perfward run -- ./work a; perfward run -- ./work b\nrun = true\n")
    assert "that name was given both to" in repo.perfward("gate", *QUICK, status=125).stderr


@needs("meson")
def test_each_shard_measures_its_own_of_two_tests_that_are_alike(repo):
    add_work(repo)
    tests = "".join(f"test('{name}', find_program('./work'), args: 'a')\n" for name in ("one", "two"))
    repo.commit(files={"meson.build": f"project('p')\n{tests}"})
    repo.call("meson", "setup", "build")
    driver = ["--", "meson", "test", "-C", "build"]
    assert [set(gate(repo, "--shard", f"{n}/2", *driver)) for n in (1, 2)] == [{"one"}, {"two"}]


@pytest.mark.parametrize(
    "script",
    [
        "for i in 1 2; do perfward run -- ./work a; done",
        "perfward run -- ./work a; perfward run -e task-clock -- ./work a",
        "perfward run -- ./work a; perfward run -w other -- ./work b; perfward run --compile -- ./work c",
        "export NEXTEST_TEST_NAME=work; TRY=1 perfward run -- ./work a; TRY=2 perfward run -- ./work a",
    ],
)
def test_one_command_may_be_measured_twice_and_a_name_may_have_several_series(repo, script):
    ini(repo, "")
    assert set(gate(repo, *shell(script))) == {"work"}


def test_a_source_that_is_compiled_twice_is_two_series(repo):
    compile_twice = (
        "for f in -O0 -O1; do perfward run --compile --stat-size cost=p$f.o -- cc $f -c p.c -o p$f.o; done"
    )
    repo.commit(files={"p.c": LOOP.format(1)})
    assert "are numbered" in repo.perfward("gate", *QUICK, *shell(compile_twice)).stderr
    repo.commit(files={"p.c": LOOP.format(1) + "#ifndef __OPTIMIZE__\nchar big[9999] = { 1 };\n#endif\n"})
    assert verdicts(gate(repo, *shell(compile_twice), status=1)) == {"p.c": "increase", "p.c #2": "unchanged"}


@needs("ctest")
def test_namesakes_under_ctest_are_told_apart_by_their_folders(repo):
    add_work(repo)
    top = "cmake_minimum_required(VERSION 3.19)\nproject(p NONE)\nenable_testing()\n"
    files = {f"{n}/CMakeLists.txt": f"add_test(unit ${{CMAKE_SOURCE_DIR}}/work {n})\n" for n in "ab"}
    repo.commit(files=files | {"CMakeLists.txt": top + "add_subdirectory(a)\nadd_subdirectory(b)\n"})
    repo.commit(files={"a.cost": "120\n"})
    repo.call("cmake", "-B", "build")
    driver = ["--", "ctest", "--test-dir", "build", "-j2", "--schedule-random"]
    results = gate(repo, "--against", "HEAD~", "--retry", "1", *driver, status=1)
    assert verdicts(results) == {"a / unit": "increase", "b / unit": "unchanged"}


@pytest.mark.usefixtures("base_is_never_measured")
def test_the_file_s_tests_run_beside_its_driver(repo):
    ini(repo, "driver = perfward run -n a -- ./work a\n[test b]\nrun = ./work b\n")
    gate(repo)
    assert ran(repo) == ["a", "b"]
    repo.commit(files={"b.cost": "120\n"})
    assert verdicts(gate(repo, "--retry", "1", status=1)) == {"a": "unchanged", "b": "increase"}
    assert ran(repo) == ["a", "b", "b"]
    assert verdicts(gate(repo, "-t", "b", status=1)) == {"b": "increase"}


@needs("meson")
def test_against_measures_both_the_driver_s_tests_and_the_file_s(repo):
    repo.write("meson.build", "project('p')\ntest('a', find_program('./work'), args: 'a')\n")
    repo.git("add", "meson.build")
    ini(repo, "driver = meson test -C build\n[test b]\nrun = ./work b\n")
    repo.commit(files={"a.cost": "120\n", "b.cost": "120\n"})
    repo.call("meson", "setup", "build")
    assert verdicts(gate(repo, "--against", "HEAD~", status=1)) == {"a": "increase", "b": "increase"}


@pytest.mark.parametrize(
    "driver, status, message",
    [
        ("true", 125, "no test was measured under the driver"),
        ("perfward run -n b -- true", 125, "perfward.ini:2: test 'b' has been measured already"),
        ("perfward run -n a -- false", 1, "because a test did"),
    ],
)
def test_a_driver_cannot_hide_behind_the_file_s_tests(repo, driver, status, message):
    ini(repo, f"driver = {driver}\n[test b]\nrun = ./work b\n")
    for words in ([], ["--way", "normal"]):
        assert message in repo.perfward("gate", *QUICK, *words, status=status).stderr


@pytest.mark.usefixtures("base_is_never_measured")
def test_a_command_says_that_it_leaves_the_file_s_tests_out(repo):
    ini(repo, "[test b]\nrun = ./work b\n")
    assert "which are not run" in repo.perfward("gate", *QUICK, *shell("perfward run -- ./work a")).stderr
    assert ran(repo) == ["a"]


@pytest.mark.parametrize(
    "window, baseline, first, cached",
    [
        ("+1%", 1000, 1200, 30),
        ("max=1100", 1000, 1200, 30),
        ("-5%", 1000, 800, 9000),
        ("-5%", 1000, 800, 2001),
    ],
)
@pytest.mark.usefixtures("base_is_never_measured")
def test_a_retry_that_finds_its_work_done_is_left_out(repo, window, baseline, first, cached):
    line = f"test -e done && n={cached} || n=$(cat n); touch done; echo work=$n > $PERFWARD_STATS"
    repo.commit(files={"perfward.ini": f"[test a]\nrun = {line}\n", "n": f"{baseline}\n"})
    words = [*QUICK, "--window", f"work={window}"]
    repo.perfward("gate", *words)
    repo.commit(files={"n": f"{first}\n"})
    (repo.path / "done").unlink()
    assert "a retry of 'a' is left out" in repo.perfward("gate", *words, "--retry", "2", status=1).stderr
    assert sorted(r["value"] for r in repo.samples() if r["metric"] == "runtime/work") == sorted(
        [baseline, first]
    )


@pytest.mark.parametrize(
    "call", ["perfward run --check --window always", "env -u PERFWARD_CALLS perfward run"]
)
def test_a_cached_retry_that_stores_itself_is_left_out_too(repo, call):
    line = "test -e done && n=30 || n=$(cat n); touch done; echo cost=$n > $PERFWARD_STATS"
    for cost, status in ((1000, 0), (1200, 1)):
        repo.commit(files={"test.sh": line, "n": f"{cost}\n"})
        (repo.path / "done").unlink(missing_ok=True)
        gate(repo, "--retry", "2", *shell(f"{call} --stats -n a -- sh test.sh"), status=status)


def test_a_failure_in_what_the_build_measures_is_reported_without_a_retry(repo):
    build = "perfward run --counter native --stats -n a -- ./work a"
    ini(repo, f"build = {build}\n[test b]\nrun = ./work b\n")
    gate(repo)
    repo.commit(files={"a.cost": "120\n"})
    assert verdicts(gate(repo, "--retry", "2", status=1)) == {"a": "increase", "b": "unchanged"}


@needs_exact
@pytest.mark.parametrize("command", [[], shell("perfward run -n a -- sh both")])
def test_a_cache_of_a_small_part_of_the_instructions_clears_no_failure(repo, command):
    repo.compile("fixed", LOOP.format(2_000_000))
    repo.commit(
        files={"perfward.ini": "[test a]\nrun = sh both\n", "both": "./fixed; [ -e done ] || ./part; : >done"}
    )
    for count, status in ((300_000, 0), (400_000, 1)):
        repo.commit()
        repo.compile("part", LOOP.format(count))
        (repo.path / "done").unlink(missing_ok=True)
        repo.perfward("gate", "--counter", "exact", "--retry", "2", *command, status=status)
    repo.check(status=1)


def test_keep_env_reaches_the_calls_that_a_command_makes(repo):
    words = [
        "--clean-env",
        "--keep-env",
        "NEED",
        "--",
        "perfward",
        "run",
        "--",
        "sh",
        "-c",
        "echo $NEED-$NOT.",
    ]
    assert "1-." in repo.perfward("gate", *QUICK, *words, env={"NEED": "1", "NOT": "2"}).stdout


@needs("meson")
@needs_perf
def test_perf_s_version_is_stored_under_a_driver(repo):
    repo.commit(files={"meson.build": "project('p')\ntest('t', find_program('true'))\n"})
    repo.call("meson", "setup", "build")
    repo.perfward("gate", "--counter", "perf", "--", "meson", "test", "-C", "build")
    version = repo.call("perf", "--version").stdout.split()[-1]
    assert {row["tools"] for row in repo.samples()} == {f"perf {version}"}
