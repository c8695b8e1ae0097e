"""A series keeps its history when its test is renamed, and keeps apart from another project's."""

import json

import pytest
from comparing import INI, judge, loop, start_loop
from support import needs, needs_exact

pytestmark = needs_exact

RENAMED = INI.replace("[test loop]", "[test counting]")
DECLARED = RENAMED.replace("./loop", "./loop --new") + "[rename]\nfrom = loop\nto = counting\n"


@pytest.mark.parametrize(
    "words", [[], ["--shard", "1/2"], ["--against", "HEAD~"]], ids=["whole", "shard", "against"]
)
@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize("ini", [RENAMED, DECLARED], ids=["same command", "declared"])
def test_a_renamed_test_keeps_its_baseline_and_satisfies_strict(repo, ini, is_stored, words):
    start_loop(repo)
    if is_stored:
        judge(repo, "gate")
    repo.commit(files={"perfward.ini": ini, "loop.c": loop(1_200_000)})
    result = judge(repo, "gate", *words, status=1).only
    assert (result["test"], result["verdict"]) == ("counting", "increase")
    assert judge(repo, "check", "--strict", "--window", "50%")["pass"]


def test_an_allowance_under_the_former_name_still_counts(repo):
    start_loop(repo)
    judge(repo, "gate")
    repo.commit("Slow down\n\nMetric Increase: loop\n", {"loop.c": loop(1_200_000)})
    repo.commit(files={"perfward.ini": RENAMED})
    assert judge(repo, "gate").only["allowed"]
    repo.commit()
    judge(repo, "gate", "--drift", "3%")


def test_tests_that_only_share_a_command_are_not_taken_for_each_other(repo):
    start_loop(repo, "[test a]\nrun = wc\ninput = a\n", a="a", b="b " * 99999)
    judge(repo, "gate")
    repo.commit(files={"perfward.ini": "[test b]\nrun = wc\ninput = b\n"})
    assert {test: r["verdict"] for test, r in judge(repo, "gate").gated.items()} == {
        "a": "missing",
        "b": "new",
    }


def test_log_and_drift_follow_a_test_through_two_renames(repo):
    start_loop(repo)
    judge(repo, "gate")
    for step, ini in enumerate(
        [
            INI,
            RENAMED,
            RENAMED,
            DECLARED.replace("counting", "last").replace("from = loop", "from = counting"),
        ]
    ):
        repo.commit(files={"perfward.ini": ini, "loop.c": loop(1_009_000 + 9000 * step)})
        judge(repo, "gate")
    (series,) = json.loads(repo.perfward("log", "--format", "json").stdout)["series"]
    assert series["test"] == "last" and len(series["values"]) == 5 and None not in series["values"]
    assert judge(repo, "check", "--drift", "2%", status=1).only["drift"]["points"] == 5


@needs("meson")
def test_a_driver_s_test_is_followed_from_one_checkout_to_another(repo):
    meson = "project('p', 'c')\ntest('{}', executable('loop', 'loop.c'))\n"
    start_loop(repo, "", **{"meson.build": meson.format("old")})
    repo.commit(files={"meson.build": meson.format("new"), "loop.c": loop(1_200_000)})
    repo.call("meson", "setup", "build")
    report = judge(repo, "gate", "--", "meson", "test", "-C", "build", status=1)
    assert report.only["former_name"] == "old" and not report.warnings


def test_a_rename_needs_both_names(repo):
    repo.write("perfward.ini", "[rename]\nfrom = a\n")
    assert "perfward.ini:1: this [rename] has no 'to'" in repo.perfward("check", status=125).stderr


@pytest.mark.parametrize("kind", ["ini", pytest.param("meson", marks=needs("meson"))])
def test_projects_with_tests_of_one_name_keep_apart(repo, kind):
    name, text = (
        ("perfward.ini", INI)
        if kind == "ini"
        else ("meson.build", "project('p', 'c')\ntest('loop', executable('loop', 'loop.c'))\n")
    )
    repo.git("update-ref", "-d", "HEAD")
    repo.commit(
        files={
            f"one/{name}": text,
            f"two/{name}": text,
            "one/loop.c": loop(1_000_000),
            "two/loop.c": loop(3_000_000),
        }
    )

    def gate(project, status=0):
        if kind == "meson":
            repo.call("meson", "setup", f"{project}/build", project)
        driver = (
            ["--", "meson", "test", "-C", f"{project}/build"]
            if kind == "meson"
            else ["--config", f"{project}/{name}"]
        )
        return judge(repo, "gate", "--measure-base", "never", *driver, status=status)

    first = {project: gate(project).only["actual"] for project in ("one", "two")}
    repo.commit()
    gate("two")
    repo.commit(files={"one/loop.c": loop(1_200_000)})
    assert gate("one", status=1).only["expected"] == first["one"]
    assert not gate("two").warnings

    for project, status in ("one", 1), ("two", 0):
        folder = repo.path / project
        assert judge(repo, "check", cwd=folder, status=status).only["expected"] == first[project]
        (series,) = json.loads(repo.perfward("log", "--format", "json", cwd=folder).stdout)["series"]
        assert series["values"][0] == first[project]


def test_another_project_s_tests_are_not_missing(repo):
    start_loop(repo, **{"sub/perfward.ini": "[test other]\nrun = true\n"})
    for _ in range(2):
        judge(repo, "gate", "--config", "sub/perfward.ini")
        judge(repo, "gate")
        repo.commit()
    assert list(judge(repo, "gate", "--strict").gated) == ["loop"]
