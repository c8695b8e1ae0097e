"""gate --at, which fills in history."""

import os
import signal
import subprocess

import pytest
from gating import QUICK, add_work, gate, ran
from sharing import Server
from support import wait_for

# The second test waits for as long as the commit has the file "slow" and the home folder has "hold".
SUITE = """
[settings]
build = test ! -f broken
[test a]
run = ./work a
[test b]
run = test ! -f fails && ./work b && while test -f slow -a -f ~/hold; do : >~/held; sleep 0.05; done
"""


def start_history(repo):
    add_work(repo)
    return repo.commit("Add a suite", {"perfward.ini": SUITE})


def fill(repo, at, *words, **options):
    return repo.perfward("gate", *QUICK, "--at", at, *words, **options).stdout.splitlines()


def measured(repo):
    return {(row["commit"], row["test"]) for row in repo.samples() if row["metric"].endswith("/cost")}


def test_a_range_is_measured_along_first_parents_and_only_once(repo):
    first = start_history(repo)
    one = repo.commit("One \x1b[31m")
    repo.git("checkout", "-qb", "side")
    repo.commit("Aside")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "side")

    lines = fill(repo, f"{first}..")
    assert lines[0].startswith(f"{one[:10]} One ") and "\x1b" not in lines[0]
    assert lines[1:] == [f"{repo.head()[:10]} Merge: measured 2 tests", "2 commits: 2 measured"]
    assert measured(repo) == {(commit, test) for commit in (one, repo.head()) for test in "ab"}

    ran(repo)
    repo.commit("Gated")
    gate(repo)
    assert ran(repo) == ["a", "b"]
    assert fill(repo, f"{first}..main")[-1] == "3 commits: 3 measured before"
    assert ran(repo) == []

    assert fill(repo, "HEAD")[-1] == "1 commit: 1 measured"
    assert fill(repo, "HEAD~..", "--env", "other")[-1] == "1 commit: 1 measured"
    assert fill(repo, "HEAD~..", "--clean-env", "--keep-env", "HOME")[-1] == "1 commit: 1 measured"


def test_a_part_of_the_suite_is_not_the_whole(repo):
    start_history(repo)
    fill(repo, "HEAD~..", "--test", "a")
    assert fill(repo, "HEAD~..")[-1] == "1 commit: 1 measured"


def test_a_test_that_is_added_later_is_filled_in(repo):
    first = start_history(repo)
    older, base = repo.commit(), repo.commit()
    fill(repo, f"{first}..")
    repo.commit(files={"perfward.ini": SUITE + "[test c]\nrun = ./work a\n[test d]\nrun = ./work b\n"})
    gate(repo, "--measure-base", "always")
    assert fill(repo, f"{first}..")[-1] == "3 commits: 2 measured, 1 measured before"
    assert {(older, "d"), (base, "d")} <= measured(repo)


def test_a_range_goes_on_past_commits_that_do_not_build_or_pass(repo):
    first = start_history(repo)
    broken = repo.commit("Break the build", {"broken": ""})
    repo.git("rm", "-q", "broken")
    failing = repo.commit("Break a test", {"fails": ""})
    repo.git("rm", "-q", "fails")
    good = repo.commit("Mend")

    assert fill(repo, f"{first}..", status=125) == [
        f"{broken[:10]} Break the build: not measured: the build failed with status 1",
        f"{failing[:10]} Break a test: measured 2 tests, but a test failed",
        f"{good[:10]} Mend: measured 2 tests",
        "3 commits: 1 measured, 1 with a failing test, 1 not measured",
    ]
    assert fill(repo, f"{broken}..", status=1)[-1] == "2 commits: 1 measured before, 1 with a failing test"


def interrupt(repo, number, *words):
    """Ends a gate while the second test of the slow commit runs, and gives what it had printed."""
    home = repo.sandbox / "home"
    (home / "hold").touch()
    job = repo.start(
        "gate", *QUICK, *words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, start_new_session=True
    )
    wait_for((home / "held").exists)
    os.killpg(job.pid, number)
    printed = job.communicate()[0]
    assert job.returncode == -number
    (home / "hold").unlink()
    ran(repo)
    return printed


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_range_resumes_at_the_commit_that_was_cut_off(repo, number):
    first = start_history(repo)
    repo.commit("One")
    slow = repo.commit("Two", {"slow": ""})
    repo.commit("Three")

    printed = interrupt(repo, number, "--at", f"{first}..")
    assert "One: measured 2 tests" in printed
    assert ("2 left" in printed) == (number == signal.SIGINT)
    assert (slow, "a") in measured(repo)
    assert fill(repo, f"{first}..")[-1] == "3 commits: 2 measured, 1 measured before"
    assert ran(repo) == ["a", "a", "b", "b"]


def test_a_base_that_was_cut_off_is_not_taken_to_lack_its_other_tests(repo):
    start_history(repo)
    repo.commit(files={"slow": "", "perfward.ini": SUITE + "[test c]\nrun = ./work c\n"})
    interrupt(repo, signal.SIGINT, "--at", "HEAD")
    repo.commit(files={"c.cost": "200\n"})
    assert gate(repo, status=1)["c"]["verdict"] == "increase"


def test_each_commit_is_pushed_and_another_clone_need_not_measure_it(tmp_path):
    server = Server(tmp_path)
    first = start_history(server.author)
    one = server.author.commit("One")
    server.author.commit("Two", {"slow": ""})
    server.publish()

    interrupt(server.checkout(depth=0), signal.SIGKILL, "--at", f"{first}..", "--push")
    assert server.note(one)
    clone = server.checkout(depth=0)
    assert fill(clone, f"{first}..", "--pull", "--push")[-1] == "2 commits: 1 measured, 1 measured before"
    assert server.note(server.author.head())


@pytest.mark.parametrize(
    "at, complaint",
    [("HEAD..HEAD~", "has no commit"), ("HEAD~...HEAD", "three dots"), ("--all..HEAD", "'--all'")],
)
def test_a_bad_range_is_refused(repo, at, complaint):
    start_history(repo)
    assert complaint in repo.perfward("gate", f"--at={at}", status=125).stderr
