"""Runs the commands of docs/tutorial.md, and then the workflow that they push.

They run on a small project of cJSON's shape, or on cJSON itself if PERFWARD_TUTORIAL_PROJECT names a clone of
it. The page's blocks of `bash`, which name the repositories and install perfward, are left out."""

import os
import re
import shutil

import pytest
import yaml
from forges import TOKEN, GitHub
from runners import run_action
from support import PATIENCE_S, PERFWARD, ROOT, Repo, needs, needs_exact

REAL_PROJECT = os.environ.get("PERFWARD_TUTORIAL_PROJECT")
STEP_S = PATIENCE_S * (10 if REAL_PROJECT else 1)

SMALL_PROJECT = {
    ".gitignore": "",
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.10)
project(small C)
enable_testing()
add_executable(parse_hex4 main.c cJSON.c)
add_test(NAME parse_hex4 COMMAND parse_hex4)
""",
    "cJSON.c": """\
#include <string.h>

unsigned parse_hex4(const unsigned char *input)
{
    unsigned value = 0;
    for (size_t i = 0; i < 4; i++)
        value = value * 16 + (input[i] & 15) + (input[i] > '9' ? 9 : 0);
    return value;
}
""",
    "main.c": """\
#include <stdio.h>

unsigned parse_hex4(const unsigned char *input);

int main(void)
{
    for (unsigned number = 0; number < 2000; number++) {
        char text[8];
        sprintf(text, "%04x", number);
        if (parse_hex4((unsigned char *)text) != number)
            return 1;
    }
    return 0;
}
""",
}


def make_fork(sandbox):
    project = Repo(sandbox / "project", sandbox)
    if REAL_PROJECT:
        project.git("clone", "-q", REAL_PROJECT, ".")
    else:
        project.git("init", "-q", "-b", "master")
        project.commit("Start", SMALL_PROJECT)
    project.git("clone", "-q", "--bare", ".", sandbox / "fork.git")
    return Repo(sandbox / "fork.git", sandbox)


def make_source(sandbox):
    """Of perfward's repository, the part that the page uses once perfward is installed."""
    source = Repo.create(sandbox / "source", sandbox)
    shutil.copytree(ROOT / "examples/ci", source.path / "examples/ci")
    source.git("add", ".")
    source.commit()
    return source.path


def hold_still(sandbox):
    """Gives a PATH on which perfward counts alike with and without a PMU. It does not time the small project,
    since a loaded machine would then have a say in the verdicts."""
    untimed = "" if REAL_PROJECT else '[ "$1" != gate ] || { shift; set -- gate --no-paired "$@"; }\n'
    script = sandbox / "bin/perfward"
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\n{untimed}PERFWARD_COUNTER=exact exec "{PERFWARD}" "$@"\n')
    script.chmod(0o755)
    return f"{script.parent}:{os.environ['PATH']}"


def run_workflow(fork, forge, branch, path):
    """Runs the jobs of the page's workflow for a request, and gives the comment."""
    forge.head = fork.git("rev-parse", branch)
    workflow = yaml.safe_load(fork.git("show", f"{branch}:.github/workflows/performance.yml"))
    assert workflow[True]["push"]["branches"] == ["master"]  # YAML reads the key 'on' as true
    for name, job in workflow["jobs"].items():
        clone = Repo(fork.sandbox / name, fork.sandbox)
        clone.git("clone", "-q", "--depth=1", "-b", branch, f"file://{fork.path}", ".")
        env = forge.job(clone, forge.head) | {"GITHUB_BASE_REF": "master", "GITHUB_TOKEN": "", "PATH": path}
        done = run_action(clone, job["steps"][-1]["with"], "", TOKEN, timeout=STEP_S, **env)
        assert done.returncode == 0, done.log
    (comment,) = forge.bodies()
    return comment


def shape(line):
    """A line without its figures and commits, and without the parts in which timing has a say."""
    line = re.sub(r"^(PASS|FAIL \d+ of|### . perfward:|Metric Increase|- `.*?: runtime/).*", r"\1", line)
    line = re.sub(r"called by .*", "called by", line)
    return " ".join(re.sub(r"\b[0-9a-f]{10,}\b|\d[\d,.]*", "N", line).split())


def assert_shows(excerpt, output):
    """On the small project, only the lines that give a verdict, a cause or an allowance must be alike."""
    print(output)
    lines = {shape(line) for line in output.splitlines()}
    for line in excerpt.splitlines():
        if line != "…" and (REAL_PROJECT or re.match(r"FAIL|PASS|###|Metric Inc|.*cJSON\.c:", line)):
            assert shape(line) in lines


@needs_exact
@needs("cmake", "make", "curl")
@pytest.mark.timeout(4 * STEP_S)
def test_the_tutorial_leads_to_a_commented_pull_request(place):
    fork = make_fork(place.sandbox)
    place.call("git", "config", "--global", "protocol.file.allow", "always")
    env = {
        "fork": fork.path,
        "perfward_source": make_source(place.sandbox),
        "PATH": hold_still(place.sandbox),
    }

    page = (ROOT / "docs/tutorial.md").read_text()
    blocks = re.findall(r"^```(sh|text|markdown)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    output, statuses = "", []
    for kind, text in blocks[:-1]:
        if kind != "sh":
            assert_shows(text, output)
            continue
        folder = place.path / "cJSON" if statuses else place.path
        done = place.call("sh", "-ec", f"exec 2>&1\n{text}", env=env, cwd=folder, status=None, timeout=STEP_S)
        output = done.stdout
        statuses.append(done.returncode)
    assert statuses == [0, 1, 0, 0, 0], output

    with GitHub() as forge:
        assert_shows(blocks[-1][1], run_workflow(fork, forge, "check-length", env["PATH"]))
