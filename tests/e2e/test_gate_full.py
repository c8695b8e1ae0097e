"""gate --full, whose parts give way where they cannot apply, and the progress that it shows."""

import json
import os
import pty
import shutil
import subprocess

import pytest
from support import needs, needs_exact

pytestmark = needs_exact

COUNT = "runtime/instructions:exact"
SPIN = """
static volatile long sink;
__attribute__((noinline)) static void spin(long rounds) { while (rounds--) sink++; }
"""
PROGRAM = SPIN + "int main(void) { spin(%d); return 0; }\n"
SUITE = "[settings]\nbuild = echo >>$HOME/builds; cc -g -O1 $PWD/p.c -o p\n%s[test p]\nrun = ./p\n"

# Time is measured but cannot fail, so that no test depends on the machine's load.
UNTIMED = ["--window", "*:paired=always", "--budget", "0.1"]


def gate(place, *words, **options):
    return json.loads(place.perfward("gate", "--format", "json", *UNTIMED, *words, **options).stdout)


def results(report, metric=COUNT):
    return {result["test"]: result for result in report["results"] if result["metric"] == metric}


def notices(report, kind):
    return [notice["text"] for notice in report["notices"] if notice["kind"] == kind]


def conditions(place, test):
    return [row["conditions"] for row in place.samples() if (row["test"], row["metric"]) == (test, COUNT)][-1]


def count_builds(repo):
    log = repo.sandbox / "home/builds"
    count = len(log.read_text())
    log.unlink()
    return count


def add_program(repo, settings=""):
    return repo.commit(
        files={"p.c": PROGRAM % 100_000, "perfward.ini": SUITE % settings, ".gitignore": "p\n"}
    )


def test_a_regression_fails_against_a_plain_store_and_the_other_verbs_follow(repo):
    good = add_program(repo)
    gate(repo)
    bad = repo.commit(files={"p.c": PROGRAM % 200_000})
    report = gate(repo, "--full", status=1)
    assert results(report)["p"]["verdict"] == "increase"
    assert results(report, "runtime/syscalls:exact")["p"]["verdict"] == "unchanged"
    assert results(report, "runtime/cpu-time:paired")["p"]["pairs"] >= 2
    assert notices(report, "base-measured") and not notices(report, "other-conditions")
    assert "steady=yes" in conditions(repo, "p")

    assert "spin" in repo.perfward("explain", "p").stdout
    assert bad[:10] in repo.perfward("bisect", "--metric", COUNT, "--good", good, "p").stdout
    repo.perfward("accept", "--amend", *UNTIMED[:2])
    assert results(gate(repo, "--full"))["p"]["allowed"]


@pytest.mark.parametrize(
    "settings, words, variables, has_costs, is_steady",
    [
        ("full = yes\n", [], {}, True, True),
        ("full = yes\n", ["--no-full"], {}, False, False),
        ("full = yes\n", ["--no-costs"], {"PERFWARD_COSTS": "1"}, False, True),
        ("steady = no\n", ["--full"], {}, True, False),
        (
            "steady = no\nfull = no\n",
            ["--steady"],
            {"PERFWARD_FULL": "1", "PERFWARD_COSTS": "0"},
            False,
            True,
        ),
    ],
)
def test_a_part_that_is_set_anywhere_outweighs_full(repo, settings, words, variables, has_costs, is_steady):
    add_program(repo, settings)
    report = gate(repo, "--counter", "exact", "--no-paired", "--measure-base", "never", *words, env=variables)
    assert bool(results(report, "runtime/syscalls:exact")) == has_costs
    assert ("steady=yes" in conditions(repo, "p")) == is_steady


def test_nothing_is_built_to_time_the_same_files(repo):
    add_program(repo)
    repo.perfward("gate", "--full", "--at", "HEAD")
    count_builds(repo)
    repo.commit(files={"README": "words\n"})
    report = gate(repo, "--full")
    assert notices(report, "same-contents") and not notices(report, "time-not-compared")
    assert count_builds(repo) == 1
    assert results(gate(repo, "--full", "--paired"), "runtime/cpu-time:paired")

    repo.commit(files={"p.c": PROGRAM % 100_001})
    assert results(gate(repo, "--full"), "runtime/cpu-time:paired")


@pytest.mark.parametrize(
    "change", [{"pause": "0.002\n"}, {"perfward.ini": "[test t]\nrun = sh t\nvariable = B=2\n"}]
)
def test_other_data_or_variables_are_timed(repo, change):
    suite = "[test t]\nrun = sh t\nvariable = B=1\n"
    repo.commit(files={"t": "sleep $(cat pause)\n", "pause": "0.001\n", "perfward.ini": suite})
    repo.perfward("gate", "--full", "--at", "HEAD")
    repo.commit(files=change)
    assert results(gate(repo, "--full"), "runtime/wall-time:paired")


@needs("make")
def test_a_test_that_its_driver_feeds_through_a_pipe_is_timed(repo):
    makefile = "check:\n\tcat pause | sh piped\n\tsh same\n"
    repo.commit(
        files={"Makefile": makefile, "piped": "read n; sleep $n\n", "same": ":\n", "pause": "0.001\n"}
    )
    repo.perfward("gate", "--full", "--at", "HEAD", "--", "make", "check", input="")
    repo.commit(files={"pause": "0.002\n"})
    report = gate(repo, "--full", "--", "make", "check", input="")
    assert set(results(report, "runtime/wall-time:paired")) == {"sh piped"}


def test_outside_git_and_at_a_first_commit_the_rest_is_done(place):
    place.write("perfward.ini", "[test t]\nrun = true\n")
    report = gate(place, "--full")
    assert results(report, "runtime/syscalls:exact") and "outside git" in notices(report, "full-in-part")[0]
    assert "outside git" in place.perfward("gate", "--full", "--paired", status=125).stderr

    for words in (["init", "-q"], ["add", "perfward.ini"], ["commit", "-qm", "Start"]):
        place.call("git", *words)
    assert "no base" in notices(gate(place, "--full"), "full-in-part")[0]


def test_a_program_that_no_fresh_checkout_has_is_still_counted(repo):
    repo.compile("p", PROGRAM % 1000)
    repo.commit(files={"perfward.ini": "[test p]\nrun = ./p\n"})
    gate(repo, "--full")
    repo.commit()
    repo.compile("p", PROGRAM % 1001)
    assert results(gate(repo, "--full"))["p"]["verdict"] == "unchanged"


@needs("valgrind")
@pytest.mark.parametrize("counter, lacking", [("cachegrind", "--steady, --cases"), ("native", "--steady")])
def test_another_counter_gives_what_it_can(repo, counter, lacking):
    repo.commit(files={"perfward.ini": "[test once]\nrun = mkdir made\n[test t]\nrun = true\n"})
    done = repo.perfward(
        "gate", "--full", "--counter", counter, "--measure-base", "never", "--no-paired", "-v"
    )
    assert f"--full goes without {lacking} under the {counter} counter" in done.stdout
    assert "syscalls:exact" in done.stdout and "leaves these as they are" not in done.stderr


@needs("make")
def test_tests_that_break_or_hang_when_steady_are_measured_plainly_on_both_sides(repo):
    scripts = {
        "breaks": 'test -n "$WANTED"\n',
        "hangs": 'while test -z "$WANTED"; do sleep 0.1; done\n',
        "sound": 'test "$OWN" = 1 && ./p\n',
    }
    makefile = "export OWN = 1\ncheck: p\n" + "".join(f"\tsh {name}\n" for name in scripts)
    repo.commit(files={"Makefile": makefile, "p.c": PROGRAM % 100_000, ".gitignore": "p\n", **scripts})
    repo.commit(files={"p.c": PROGRAM % 200_000})
    words = ["--no-paired", "--no-explain", "--timeout-scale", "0.25", "--", "make", "check"]

    report = gate(repo, "--full", *words, env={"WANTED": "1"}, status=1)
    assert {test: result["verdict"] for test, result in results(report).items()} == {
        "sh breaks": "unchanged",
        "sh hangs": "unchanged",
        "sh sound": "increase",
    }
    assert "2 tests failed, hung" in notices(report, "full-in-part")[0]
    assert "steady=yes" in conditions(repo, "sh sound") and "steady=" not in conditions(repo, "sh breaks")

    named = repo.perfward("gate", "--full", "--steady", *words, env={"WANTED": "1"}, status=1)
    assert "the gate fails because a test did" in named.stderr


def test_a_test_that_is_delicate_only_at_the_base_points_to_no_steady(repo):
    repo.commit(files={"t": 'test -n "$HOME"\n', "perfward.ini": "[test t]\nrun = sh t\n"})
    repo.commit(files={"t": "sleep 0\n"})
    assert "may need --no-steady there" in repo.perfward("gate", *COUNTED).stdout
    assert (
        results(gate(repo, *COUNTED, "--no-steady", "--counter", "exact", status=1))["t"]["verdict"]
        == "increase"
    )


def test_a_dropped_variable_that_a_test_names_is_told(repo):
    script = 'test -z "$RUN_SLOW$HOME" || sleep 0\n'
    repo.commit(files={"t": script, "perfward.ini": "[test t]\nrun = sh t\n"})
    variables = {"RUN_SLOW": "1", "RUN": "1", "UNRELATED": "1"}
    told = notices(gate(repo, "--full", env=variables), "dropped-variable")
    assert told == ["'t' ran without RUN_SLOW, which its files name and --full drops"]
    assert not notices(gate(repo, "--full", "--keep-env", "RUN_SLOW", env=variables), "dropped-variable")


@needs("meson")
def test_a_test_that_skips_for_a_dropped_variable_is_measured_with_it(repo):
    project = "project('x')\n" + "".join(
        f"test('{t}', find_program('sh'), args: files('{t}'))\n" for t in "ab"
    )
    repo.commit(files={"meson.build": project, "a": 'test -n "$WANTED" || exit 77\n', "b": "exit 77\n"})
    repo.call("meson", "setup", "build")
    words = [*COUNTED, "--measure-base", "never", "--", "meson", "test", "-C", "build"]
    report = gate(repo, *words, env={"WANTED": "1"})
    assert set(results(report)) == {"a"} and notices(report, "full-in-part")[0].startswith("1 test ")


def test_a_test_that_fails_anyhow_fails_the_gate(repo):
    repo.commit(files={"perfward.ini": "[test t]\nrun = false\n"})
    done = repo.perfward("gate", "--full", status=1)
    assert done.stderr.count("FAILED t") == 2 and "passed without" not in done.stdout


def has_googletest():
    return subprocess.run("pkg-config gtest_main", shell=True, capture_output=True).returncode == 0


# Its file "plan" gives the rounds of its start-up, and then the name and rounds of each case.
CASES = (
    "#include <gtest/gtest.h>\n#include <fstream>\n"
    + SPIN
    + """
    struct Work : testing::Test {
        long rounds;
        Work(long rounds) : rounds(rounds) {}
        void TestBody() override { spin(rounds); }
    };
    int main(int argc, char **argv) {
        std::ifstream plan("plan");
        long rounds;
        plan >> rounds;
        spin(rounds);
        testing::InitGoogleTest(&argc, argv);
        for (std::string name; plan >> name >> rounds;)
            testing::RegisterTest("Work", name.c_str(), nullptr, nullptr, "", 0,
                                  [=]() -> testing::Test * { return new Work(rounds); });
        return RUN_ALL_TESTS();
    }"""
)
COUNTED = ["--full", "--no-paired", "--no-explain"]


@pytest.fixture(scope="module")
def cases_suite(tmp_path_factory):
    if not shutil.which("c++") or not has_googletest():
        pytest.skip("not installed: GoogleTest")
    program = tmp_path_factory.mktemp("googletest") / "cases"
    subprocess.run(
        ["c++", "-x", "c++", "-", "-o", program, "-lgtest", "-pthread"], input=CASES, text=True, check=True
    )
    return f"[test t]\nrun = {program}\n"


def plan(start_up, count):
    return str(start_up) + "".join(f" n{i} 1000000" for i in range(count))


def test_a_slower_start_up_fails_but_a_new_case_does_not(repo, cases_suite):
    repo.commit(files={"plan": plan(1000000, 4), "perfward.ini": cases_suite})
    words = COUNTED
    gate(repo, "--counter", "exact", "--measure-base", "never")
    repo.commit()
    assert [result["verdict"] for result in results(gate(repo, *words)).values()] == ["unchanged"] * 5
    repo.commit()
    assert list(results(gate(repo, "--counter", "exact", "--strict"))) == ["t"]

    repo.commit(files={"plan": plan(1000000, 5)})
    found = results(gate(repo, *words))
    assert found["t"]["overruled"] and found["t :: Work.n4"]["verdict"] == "new"

    repo.commit(files={"plan": plan(2000000, 6)})
    found = results(gate(repo, *words, status=1))
    assert [test for test, result in found.items() if not result["pass"]] == ["t"]
    shards = [gate(repo, *words, "--shard", f"{i}/2", status=(0, 1)) for i in (1, 2)]
    assert sorted(len(results(report)) for report in shards) == [0, 7]


def test_a_renamed_case_excuses_nothing_even_in_a_part_of_the_suite(repo, cases_suite):
    repo.commit(files={"plan": "100000 a 100000 b 1000000", "perfward.ini": cases_suite})
    repo.commit(files={"plan": "100000 a 100000 c 2000000"})
    assert not results(gate(repo, *COUNTED, status=1))["t"]["pass"]
    repo.commit(files={"plan": "1000000 a 100000 d 2000000"})
    assert not results(gate(repo, *COUNTED, "--test", "t", status=1))["t"]["pass"]
    repo.commit(files={"plan": "1000000 a 100000 e 2000000 added 3000000"})
    assert results(gate(repo, *COUNTED, "--test", "t"))["t"]["due_to_cases"]


def test_the_ceiling_of_a_case_is_not_given_to_its_whole(repo, cases_suite):
    repo.commit(files={"plan": "1000000 a 100000 b 2000000", "perfward.ini": cases_suite})
    repo.commit(files={"plan": "1200000 a 300000 b 2000000"})
    gate(repo, *COUNTED, status=1)
    repo.perfward("accept", "--amend")
    assert results(gate(repo, *COUNTED))["t"]["allowed"]

    repo.write("plan", "1200000 a 300000 b 4000000")
    repo.git("commit", "-qa", "--amend", "--no-edit")
    assert not results(gate(repo, *COUNTED, status=1))["t :: Work.b"]["pass"]


def test_a_terminal_gets_a_line_that_is_erased(repo):
    build = 'until test -f "$HOME/go"; do sleep 0.05; done'
    repo.commit(files={"perfward.ini": f"[settings]\nbuild = {build}\n[test t]\nrun = true\n"})
    ours, theirs = pty.openpty()
    job = repo.start("gate", "--at", "HEAD", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=theirs)
    os.close(theirs)
    shown = b""
    while b": building (" not in shown:
        shown += os.read(ours, 4096)
    (repo.sandbox / "home/go").touch()
    assert "Measuring" not in job.communicate()[0]
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:
            shown += terminal.read(4096)
    assert shown.startswith(f"\rMeasuring {repo.head()[:10]}, commit 1 of 1".encode())
    assert shown.endswith(b"\r\033[K") and b"\n" not in shown


def test_a_log_gets_a_plain_line_that_counts_the_tests(repo):
    wait = 'until test -f "$HOME/go"; do sleep 0.2; done'
    repo.commit(files={"perfward.ini": f"[test first]\nrun = true\n[test second]\nrun = {wait}\n"})
    words = ["gate", "--counter", "native", "--at", "HEAD"]
    job = repo.start(*words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    lines = iter(job.stderr.readline, "")
    line = next(line for line in lines if "second" in line)
    (repo.sandbox / "home/go").touch()
    assert line.startswith("Measuring ") and ": second, 1 of 2 done (" in line and "\r" not in line
    assert job.wait() == 0


@needs("pytest-3")
def test_a_case_that_cannot_run_twice_fails_nothing(repo):
    tests = "import os\ndef test_sound(): pass\n"
    once = "def test_once(): os.mkdir('made')\n"
    repo.commit(files={"test_it.py": tests + once})
    report = gate(repo, "--full", "--no-paired", "--measure-base", "never", "--", "pytest-3", "-q")
    assert {"pytest", "pytest :: test_it.py::test_sound"} <= set(results(report))
    assert "test_once" in notices(report, "case-not-measured")[0]


def test_a_named_steady_is_another_condition_and_a_pulled_run_is_explained_as_it_was_made(repo):
    script = 'test "$PATH" != /usr/local/bin:/usr/bin:/bin || sleep 0\n./p\n'
    add_program(repo, "[test t]\nrun = sh t\n")
    repo.commit(files={"t": script})
    gate(repo, "--steady", "--costs", "--measure-base", "never", "--test", "t")
    repo.commit(files={"p.c": PROGRAM % 200_000})
    report = gate(repo, "--full", "--no-paired", "--no-explain", "--test", "t", status=1)
    assert "clean-env from 'yes' to 'in part'" in notices(report, "base-measured")[0]

    exported = repo.sandbox / "runs.json"
    exported.write_text(repo.perfward("export", "--format", "json").stdout)
    pulled = ["--db", repo.sandbox / "other.db"]
    repo.perfward("import", *pulled, exported)
    explained = json.loads(repo.perfward("explain", *pulled, "--format", "json", "t").stdout)
    assert explained["after"] == pytest.approx(results(report)["t"]["actual"], rel=0.01)


def test_only_the_tests_that_changed_or_may_talk_to_those_are_timed(repo):
    client = "#include <sys/socket.h>\nint main(void) { return socket(AF_UNIX, SOCK_STREAM, 0) < 0; }\n"
    client = repo.compile("client", client).rename(repo.sandbox / "client")
    add_program(repo, f"[test client]\nrun = {client}\n[test same]\nrun = true\n")
    repo.commit(files={"p.c": PROGRAM % 100_001})
    report = gate(repo, "--full", "--strict")
    assert set(results(report, "runtime/cpu-time:paired")) == {"client", "p"}
    assert notices(report, "same-contents")[0].startswith("1 test was not timed")
    assert not notices(report, "time-not-compared")


@pytest.mark.parametrize("is_pipeline, size, passes", [(True, 8, True), (True, 4, False), (False, 8, False)])
def test_the_reads_of_a_pipeline_may_rise_a_little(repo, is_pipeline, size, passes):
    reader = "#include <unistd.h>\nint main(void) { char b[%d]; while (read(0, b, sizeof(b)) > 0); }\n"
    command = "cat in | ./p" if is_pipeline else "./p\ninput = in"
    suite = f"[settings]\nbuild = cc -w p.c -o p\n[test t]\nrun = {command}\n"
    repo.commit(files={"p.c": reader % 10, "in": "x" * 40_000, "perfward.ini": suite})
    repo.commit(files={"p.c": reader % size})
    report = gate(repo, "--full", "--no-paired", "--no-explain", status=(0, 1))
    calls = results(report, "runtime/syscalls:exact")["t"]
    assert (calls["verdict"], calls["pass"]) == ("increase", passes)
