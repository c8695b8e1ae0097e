"""explain and bisect run a test as it was measured, without being told how."""

import json
import sqlite3

import pytest
from gating import QUICK
from support import needs

# The test passes only with NEED and without NOT, and then spins as long as a file of the commit says.
SOURCE = """#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void planted(int n) { for (volatile int i = 0; i < n; i++); }
int main(void)
{
    int n = 0;
    if (!getenv("NEED") || getenv("NOT") || scanf("%d", &n) != 1)
        return 1;
    planted(n);
    if (getenv("PERFWARD_STATS"))
        fprintf(fopen(getenv("PERFWARD_STATS"), "w"), "cost=%d", n);
    return 3;
}
"""
CLEAN = ["--clean-env", "--keep-env", "NEED"]
BUILD = ["--build", "cc p.c -o sub/p"]
LINE = "cd sub && perfward run -n p --expect-exit 3 --stdin n -- ./p || [ $? = 3 ]"
INI = "[test p]\nfolder = sub\nrun = ./p\ninput = n\nexpect-exit = 3\n"


def under_gate(repo):
    repo.perfward("gate", *QUICK, *CLEAN, *BUILD, status=(0, 1))
    return []


def under_a_command(repo):
    repo.perfward("gate", *QUICK, *CLEAN, *BUILD, "--", "sh", "-c", LINE, status=(0, 1))
    return []


def by_run(repo):
    repo.call("cc", "p.c", "-o", "sub/p")
    words = ["--counter", "native", "--expect-exit", "3", "--stdin", "n", "--", "./p"]
    repo.perfward("run", *CLEAN, *words, cwd=repo.path / "sub", status=3)
    return BUILD


@pytest.fixture(params=[under_gate, under_a_command, by_run])
def history(request, repo):
    """Three commits, the middle one slower and unmeasured. Gives that one, and the flags that are needed."""
    repo.env |= {"NEED": "1", "NOT": "1"}
    file = INI if request.param is under_gate else ""
    repo.commit(files={"p.c": SOURCE, "sub/n": "1000\n", "perfward.ini": file})
    request.param(repo)
    slower = repo.commit(files={"sub/n": "90000\n"})
    repo.commit(files={"words": ""})
    return slower, request.param(repo)


@needs("valgrind")
def test_explain_runs_the_test_as_it_was_measured(repo, history):
    stored = repo.samples()
    report = json.loads(repo.perfward("explain", "p", *history[1], "--format", "json").stdout)
    assert report["functions"][0]["function"] == "planted"
    assert repo.samples() == stored and not list(repo.scratch.iterdir())


def test_bisect_runs_the_test_as_it_was_measured(repo, history):
    slower, flags = history
    done = repo.perfward("bisect", "p", "-m", "cost", "--good", "HEAD~2", *flags, "--format", "json")
    assert json.loads(done.stdout)["commit"] == slower


def bisect_size(repo, options):
    """Bisects a statistic that `run` took with these options. Gives the report and the culprit."""

    def measure():
        repo.call("sh", "-c", f"perfward run -n t --counter native {options} -- cat data")

    repo.commit(files={"data": "x" * 100})
    measure()
    repo.commit(files={"words": "before"})
    larger = repo.commit(files={"data": "x" * 200})
    repo.commit(files={"words": "after"})
    measure()
    done = repo.perfward("bisect", "t", "-m", "size", "--format", "json", status=None)
    return json.loads(done.stdout), larger


@pytest.mark.parametrize("option", ["--stat-size size=$PWD/data", '--stat-command "size=wc -c < $PWD/data"'])
def test_a_statistic_of_a_file_is_taken_in_the_worktree(repo, option):
    report, larger = bisect_size(repo, option)
    assert report["commit"] == larger


def test_a_number_that_was_given_is_not_stored_for_other_commits(repo):
    bisect_size(repo, "--stat size=$(wc -c < data)")
    assert sorted(row["value"] for row in repo.samples() if row["metric"] == "runtime/size") == [100, 200]


def test_the_output_file_of_a_run_is_left_alone(repo):
    output = repo.sandbox / "output"
    bisect_size(repo, f"--stat-size size=data --stdout {output}")
    output.write_text("kept")
    repo.perfward(
        "bisect", "t", "-m", "size", "--good", repo.commit(), "--bad", repo.commit(files={"data": ""})
    )
    assert output.read_text() == "kept"


@needs("valgrind")
def test_a_recipe_of_release_0_1_0_is_followed(repo):
    repo.env |= {"NEED": "1", "NOT": "1"}
    for count in (1000, 90_000):
        repo.commit(files={"p.c": SOURCE, "sub/n": f"{count}\n"})
        repo.record({"p": count})
    driver = ["sh", "-c", "perfward run -n p --keep-env NEED --expect-exit 3 -- ./p < n || [ $? = 3 ]"]
    recipe = {
        "folder": "/sub",
        "build": "cc ../p.c -o p",
        "driver": driver,
        "clean_env": True,
        "stats": False,
    }
    with sqlite3.connect(repo.path / ".git/perfward/store.db") as store:
        store.execute("INSERT INTO memo VALUES (?, ?)", ("recipe\tp\tnormal", json.dumps(recipe)))
    report = json.loads(repo.perfward("explain", "p", "--format", "json").stdout)
    assert report["functions"][0]["function"] == "planted"
