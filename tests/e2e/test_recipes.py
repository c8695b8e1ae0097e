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
