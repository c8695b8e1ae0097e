"""gate on the tests of perfward.ini, --against, --retry and init."""

import fcntl
import json
import pty
import signal
import sys
import termios

import pytest
from gating import QUICK, add_work, gate, ran, verdicts
from support import PATIENCE_S, Repo, needs, wait_for


def suite(repo, *names, more=""):
    add_work(repo)
    tests = "".join(f"[test {name}]\nrun = ./work {name}\n" for name in names)
    return repo.commit(files={"perfward.ini": tests + more})


@pytest.mark.usefixtures("base_is_never_measured")
def test_tests_are_set_up_compiled_and_run_in_each_way(repo):
    repo.commit(
        files={
            "sub/in": "7\n",
            "sub/p.c": "int main(void) { return CODE; }\n",
            "perfward.ini": """
[way one]
flags = -DCODE=4 -O0
[way two]
flags = -DCODE=4 -O2
variable = EXTRA=1
[test p]
folder = sub
ways = one two
setup = mkdir -p out
compile = cc $FLAGS p.c -o out/p
run = read n; echo "cost=$n$EXTRA" > $PERFWARD_STATS; out/p
input = in
expect-exit = 4
repeats = 2
stat-size = binary=out/p
""",
        }
    )
    gate(repo, "-j", "4")
    rows = repo.samples()
    assert sorted((r["way"], r["value"]) for r in rows if r["metric"] == "runtime/cost") == (
        [("one", 7)] * 2 + [("two", 71)] * 2
    )
    assert {"compile_time/wall-time", "runtime/binary"} <= {row["metric"] for row in rows}


def test_jobs_run_at_once(repo):
    meet = "touch {}; while [ ! -e {} ]; do sleep 0.01; done"
    suite(repo, more=f"[test x]\nrun = {meet.format('x', 'y')}\n[test y]\nrun = {meet.format('y', 'x')}\n")
    assert "2 passed" in repo.perfward("gate", *QUICK, "-j2").stderr


def test_filters_and_shards_choose_the_tests(repo):
    suite(repo, "a1", "a2", "b1", "b2", "b3")
    gate(repo)
    repo.commit()
    ran(repo)
    assert verdicts(gate(repo, "--strict", "-t", "a*")) == {"a1": "unchanged", "a2": "unchanged"}
    assert ran(repo) == ["a1", "a2"]
    gate(repo, "--strict", "--shard", "1/2")
    assert ran(repo) == ["a1", "b1", "b3"]
    gate(repo, "--strict", "--shard", "2/2")
    assert ran(repo) == ["a2", "b2"]
    assert "leaves none" in repo.perfward("gate", "-t", "c*", status=125).stderr
    assert "from 1 to N" in repo.perfward("gate", "--shard", "0/2", status=125).stderr


@pytest.mark.parametrize(
    "lines, message",
    [
        ("run = echo oops; exit 3", "oops\nFAILED bad (normal): run gave status 3, not 0"),
        ("run = exit 124", "run gave status 124"),
        ("run = exit 125", "run gave status 125"),
        ("setup = exit 2\nrun = true", "set-up gave status 2"),
        ("run = sleep 60\ntimeout = 0.1", "run timed out"),
        ("folder = absent\nrun = true", "there is no folder"),
    ],
)
def test_a_failed_test_is_shown_and_the_rest_are_measured(repo, lines, message):
    suite(repo, "a", more=f"[test bad]\n{lines}\n")
    assert message in repo.perfward("gate", *QUICK, status=1).stderr
    results = repo.check("--window", "wall-time=1%", status=1)["results"]
    assert {(r["test"], r["verdict"]) for r in results} == {("a", "new"), ("bad", "unmeasured")}


def test_against_measures_both_sides_unless_it_is_told_not_to(repo):
    base = suite(repo, "a", "b")
    repo.commit(files={"b.cost": "103\n"})
    results = gate(repo, "--against", base[:8], status=1)
    assert verdicts(results) == {"a": "unchanged", "b": "increase"}
    assert results["b"]["baseline_commit"] == base
    assert ran(repo) == ["a", "a", "b", "b"]

    repo.commit("Allow it\n\nMetric Increase:\n    b\n")
    assert gate(repo, "--against", base)["b"]["allowed"]
    assert ran(repo) == ["a", "a", "b", "b"]
    assert gate(repo, "--against", base, "--measure-base", "auto")["b"]["allowed"]
    assert ran(repo) == ["a", "b"]


@pytest.mark.parametrize("extra", [9, 12, 18, 60])
def test_against_builds_at_a_path_as_long_as_the_checkout_s(tmp_path, extra):
    repo = Repo.create(tmp_path / ("r" * (len("scratch") + extra)), tmp_path)
    repo.commit(files={"perfward.ini": '[test a]\nrun = echo "cost=${#PWD}" > "$PERFWARD_STATS"\n'})
    repo.commit()
    result = gate(repo, "--against", "HEAD~")["a"]
    assert result["expected"] == result["actual"] == len(str(repo.path.resolve()))


def test_against_takes_the_user_s_submodules_and_runs_no_hook(repo):
    library = Repo.create(repo.sandbox / "library", repo.sandbox)
    add_work(library)
    library.commit(files={"a.cost": "100\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib")
    repo.commit(files={"perfward.ini": "[test a]\nrun = lib/work a\n"})
    repo.write(".git/hooks/post-checkout", "#!/bin/sh\nexit 1\n").chmod(0o755)
    repo.write("lib/a.cost", "103\n")
    assert gate(repo, "--against", "HEAD", status=1)["a"]["expected"] == 100
    assert (repo.path / "lib/a.cost").read_text() == "103\n"


@pytest.mark.parametrize(
    "file, message",
    [
        ("[settings]\nbuild = cat untracked\n[test a]\nrun = true\n", "the build failed"),
        ("[test a]\nrun = cat untracked\n", "nothing to compare with"),
    ],
)
def test_against_is_never_green_without_the_other_side(repo, file, message):
    repo.commit(files={"perfward.ini": file})
    repo.write("untracked", "")
    done = repo.perfward("gate", *QUICK, "--against", "HEAD~", status=125)
    assert message in done.stderr
    assert not list(repo.scratch.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_against_leaves_no_worktree(repo, number):
    suite(repo, more='[test a]\nrun = [ -e untracked ] || { : > "$HOME/there"; exec sleep 600; }\n')
    repo.write("untracked", "")
    repo.commit()
    gating = repo.start("gate", *QUICK, "--against", "HEAD~")
    wait_for((repo.sandbox / "home/there").exists)
    gating.send_signal(number)
    assert gating.wait() == -number
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert not list(repo.scratch.iterdir())


def test_ctrl_c_reaches_a_driver_that_left_the_process_group_as_timeout_does(repo):
    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    repo.commit()
    ours, theirs = pty.openpty()
    script = (
        "import os, signal; os.setpgid(0, 0); signal.signal(signal.SIGINT, signal.SIG_DFL);"
        "os.mkdir('there'); signal.pause()"
    )
    driver = [sys.executable, "-c", script]
    with open(ours, "wb", buffering=0) as keyboard, open(theirs, "rb", buffering=0) as terminal:
        gating = repo.start(
            "gate", *QUICK, "--", *driver, stdin=terminal, start_new_session=True, preexec_fn=take_terminal
        )
        wait_for((repo.path / "there").exists)
        keyboard.write(b"\x03")
        assert gating.wait(PATIENCE_S) == -signal.SIGINT


def test_a_starter_file_without_a_test_is_not_answered_with_init_again(repo):
    repo.commit()
    assert "perfward init" in repo.perfward("gate", status=125).stderr
    repo.perfward("init")
    message = repo.perfward("gate", status=125).stderr
    assert "perfward.ini has no driver and no test" in message
    assert "perfward init" not in message


def test_at_measures_another_commit_and_judges_nothing(repo):
    base = suite(repo, "a")
    repo.commit(files={"a.cost": "103\n"})
    repo.perfward("gate", *QUICK, "--at", "HEAD~")
    assert [(r["commit"], r["value"]) for r in repo.samples() if "cost" in r["metric"]] == [(base, 100)]


@pytest.mark.parametrize(
    "costs, status",
    [([110, 100], 0), ([110, 100, 100], 0), ([110, 100, 110], 1), ([110, 100, 110, 110], 1), ([110, 110], 1)],
)
@pytest.mark.usefixtures("base_is_never_measured")
def test_a_retry_fails_only_a_change_that_holds(repo, costs, status):
    take_next = "echo cost=$(head -n 1 ~/costs) > $PERFWARD_STATS; sed -i 1d ~/costs"
    suite(repo, "steady", more=f"[test noisy]\nrun = {take_next}\n")
    (repo.sandbox / "home/costs").write_text("".join(f"{cost}\n" for cost in [100, *costs]))
    gate(repo)
    repo.commit()
    ran(repo)

    noisy = gate(repo, "--retry", len(costs) - 1, status=status)["noisy"]
    assert noisy["flaky"] == (100 in costs)
    assert ran(repo) == ["steady"]
    kept = [r["value"] for r in repo.samples() if (r["test"], r["metric"]) == ("noisy", "runtime/cost")]
    assert sorted(kept) == sorted([100, *costs])


def test_ways_are_chosen_by_glob(repo):
    suite(repo, "a", more="ways = normal opt1 opt2\n[way opt1]\n[way opt2]\n")
    repo.commit(files={"a.cost": "103\n"})
    done = repo.perfward("gate", *QUICK, "--against", "HEAD~", "-w", "opt*", "--format", "json", status=1)
    assert {result["way"] for result in json.loads(done.stdout)["results"]} == {"opt1", "opt2"}


def test_a_test_that_cannot_be_measured_does_not_pass_for_one_that_ends_with_125(repo):
    suite(repo, "a", more="[test b]\nrun = exit 125\nexpect-exit = 125\ninput = absent\n")
    assert "1 test could not be measured" in repo.perfward("gate", *QUICK, status=125).stderr
    repo.write("absent", "")
    repo.perfward("gate", *QUICK)


def test_pwd_is_the_test_s_folder(repo):
    suite(repo, more='[test a]\nfolder = .git\nrun = printenv "PWD"\n')
    done = repo.perfward("gate", *QUICK, "--verbose", env={"PWD": str(repo.path)})
    assert f"{repo.path}/.git\n" in done.stderr


def test_retry_0_overrides_the_file(repo):
    suite(repo, "a", more="[settings]\nretry = 2\n")
    repo.commit(files={"a.cost": "103\n"})
    gate(repo, "--against", "HEAD~", "--retry", "0", status=1)
    assert ran(repo) == ["a", "a"]
    assert "from 0 to 100" in repo.perfward("gate", "--retry", "-1", status=125).stderr


def test_test_env_overrides_the_file_as_it_does_for_check(repo):
    suite(repo, "a", more="[settings]\nenv = file\n")
    gate(repo, env={"TEST_ENV": "variable"})
    assert {row["env"] for row in repo.samples()} == {"variable"}


def test_another_env_s_pair_does_not_make_against_green(repo):
    repo.record({"a": 100}, env="other")
    repo.commit(files={"perfward.ini": "[test a]\nrun = cat untracked\n"})
    repo.record({"a": 100}, env="other")
    repo.write("untracked", "")
    assert "nothing to compare with" in repo.perfward("gate", *QUICK, "--against", "HEAD~", status=125).stderr


def test_against_tells_of_a_test_that_fails_on_the_other_side(repo):
    suite(repo, "a", more="[test b]\nrun = cat mended\n")
    repo.commit(files={"mended": ""})
    assert "'b' fails at the base" in repo.perfward("gate", *QUICK, "--against", "HEAD~").stdout


@needs("meson")
def test_a_starter_file_builds_both_sides_alike_whatever_the_user_s_folder_holds(repo):
    add_work(repo)
    test = "test('t', find_program('./work'), args: get_option('buildtype'))"
    repo.commit(files={"meson.build": f"project('p')\n{test}\n", "release.cost": "50\n"})
    repo.call("meson", "setup", "build", "--buildtype=release")
    repo.perfward("init")
    repo.commit()
    assert verdicts(gate(repo, "--against", "HEAD~")) == {"t": "unchanged"}


@needs("meson")
def test_init_writes_a_file_that_gates_the_project(repo):
    add_work(repo)
    repo.commit(files={"meson.build": "project('p')\ntest('a', find_program('./work'), args: 'a')\n"})
    assert "for meson" in repo.perfward("init").stdout
    repo.commit(files={"a.cost": "103\n"})
    assert verdicts(gate(repo, "--against", "HEAD~", status=1)) == {"a": "increase"}
    assert "File exists" in repo.perfward("init", status=125).stderr


@pytest.mark.parametrize("marker", ["CMakeLists.txt", "Cargo.toml", "Makefile.am", "Makefile", "README"])
def test_every_starter_file_is_valid(repo, marker):
    repo.write(marker, "")
    repo.perfward("init")
    repo.record({"t": 100})
    assert repo.check()["pass"]


def test_without_a_suite_gate_says_how_to_name_one(repo):
    assert "perfward init" in repo.perfward("gate", status=125).stderr
