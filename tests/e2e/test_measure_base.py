"""gate builds and measures the base where the store cannot stand in for it, and both sides start alike."""

import os

import pytest
from comparing import INI, builds, install_compiler, judge, loop, start_loop
from support import needs, needs_exact

pytestmark = needs_exact

SPIN = "int atoi(const char *); int main(int c, char **v) { for (volatile int i = atoi(v[1]); i; i--); }"


@pytest.fixture
def spin(repo):
    """A program outside the repository that counts down from its argument."""
    return repo.compile("../spin", SPIN)


def test_the_base_is_built_once_and_then_serves_every_later_job(repo):
    base = start_loop(repo)
    install_compiler(repo, "1.0", "")
    repo.git("checkout", "-q", "-b", "topic")
    repo.commit(files={"loop.c": loop(1_200_000)})
    report = judge(repo, "gate", "--into", "main", status=1)
    assert (report.only["baseline_commit"], builds(repo)) == (base, 2)
    repo.commit()
    assert judge(repo, "gate", "--into", "main", status=1).is_quiet
    assert builds(repo) == 1
    assert len(repo.git("worktree", "list").splitlines()) == 1 and not list(repo.scratch.iterdir())


def test_the_setting_is_the_default_and_against_overrides_it(repo):
    start_loop(repo, "[settings]\nmeasure-base = never\n" + INI)
    repo.commit(files={"loop.c": loop(1_200_000)})
    assert judge(repo, "gate").only["verdict"] == "new"
    judge(repo, "gate", "--against", "HEAD~", status=1)


def test_a_new_test_does_not_have_the_base_built_for_nothing(repo):
    start_loop(repo)
    judge(repo, "gate")
    repo.commit(files={"perfward.ini": INI + "[test other]\nrun = ./loop 2\n"})
    report = judge(repo, "gate")
    assert report.gated["other"]["verdict"] == "new" and not report.said("base-measured")


def test_a_test_that_a_filter_left_out_of_the_base_is_measured_there(repo):
    start_loop(repo, INI + "[test first]\nrun = true\n")
    judge(repo, "gate", "--test", "first")
    repo.commit(files={"loop.c": loop(1_200_000)})
    judge(repo, "gate", status=1)


def test_a_change_of_counter_does_not_make_the_suite_new(repo):
    start_loop(repo)
    judge(repo, "gate", "--counter", "native", "-e", "page-faults")
    repo.commit(files={"loop.c": loop(1_200_000)})
    judge(repo, "gate", status=1)


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_changed_command_is_judged_against_the_base_s_own_and_both_are_shown(repo, is_stored):
    start_loop(repo)
    if is_stored:
        judge(repo, "gate")
    repo.commit(files={"perfward.ini": INI.replace("./loop", "./loop && ./loop")})
    result = judge(repo, "gate", status=1).only
    assert (result["baseline_command"], result["command"]) == ("./loop", "/bin/sh -c './loop && ./loop'")
    text = repo.perfward("check", status=1).stdout
    assert "the command was: ./loop\n" in text and "./loop && ./loop" in text


def test_a_base_that_cannot_be_built_is_named_and_what_is_stored_decides(repo):
    stored = start_loop(repo, "[settings]\nbuild = cc loop.c -o loop\n[test loop]\nrun = ./loop\n")
    judge(repo, "gate")
    repo.commit(files={"loop.c": "broken"})
    repo.commit(files={"loop.c": loop(1_200_000)})
    report = judge(repo, "gate", "--against", "HEAD~", status=1)
    assert report.only["baseline_commit"] == stored
    assert "the build failed" in report.said("base-failed") and "base-not-measured" in report.warnings


def test_runs_that_disagree_are_settled_once(repo, spin):
    work = repo.write("../work", "1000000")
    start_loop(repo, f"[test t]\nrun = {spin} $(cat n) && {spin} $(cat {work})\n", n="1000000")
    judge(repo, "gate")
    work.write_text("5000000")
    judge(repo, "gate")
    work.write_text("1000000")
    repo.commit(files={"n": "1500000"})
    assert "disputed-baseline" in judge(repo, "gate", "--measure-base", "never").warnings
    assert "disagreed" in judge(repo, "gate", status=1).said("base-measured")
    assert judge(repo, "gate", status=1).is_quiet


def test_an_untracked_input_neither_spoils_the_only_baseline_nor_fails_a_change(repo, spin):
    start_loop(repo, f"[test t]\nrun = for f in *.in; do {spin} $(cat $f); done\n", **{"a.in": "1000000"})
    stray = repo.write("scratch.in", "4000000")
    judge(repo, "gate")
    stray.unlink()
    repo.commit(files={"a.in": "1500000"})
    assert "scratch.in" in judge(repo, "gate", status=1).said("base-measured")

    repo.commit()
    stray.write_text("4000000")
    assert "scratch.in" in judge(repo, "gate", "--measure-base", "never", status=1).said("other-conditions")
    assert "in a fresh copy" in judge(repo, "gate").said("unlike-checkout")


@pytest.mark.parametrize("words", [[], ["--against", "HEAD~"]], ids=["stored", "against"])
def test_a_cache_that_an_earlier_gate_left_hides_nothing(repo, spin, words):
    command = f"[ -e warm ] || {spin} 3000000; : >warm; {spin} $(cat n)"
    start_loop(repo, f"[test t]\nrun = {command}\n", n="1000000", **{".gitignore": "warm\n"})
    judge(repo, "gate")
    repo.commit(files={"n": "1500000"})
    judge(repo, "gate", *words, status=1)


def test_another_counter_names_the_untracked_files_that_it_cannot_see_into(repo):
    start_loop(repo)
    words = ["--counter", "native", "-e", "page-faults", "--window", "page-faults=50%"]
    judge(repo, "gate", *words)
    repo.commit()
    assert "this checkout had loop" in judge(repo, "gate", *words).said("untracked-files")


@needs("make")
@pytest.mark.parametrize("is_committed", [True, False])
def test_a_makefile_that_misses_a_dependency_hides_nothing(repo, is_committed):
    files = {"Makefile": "loop: loop.c\n\tcc loop.c -o loop\n", "loop.c": '#include "n.h"\n' + loop("N")}
    start_loop(
        repo, "[settings]\nbuild = make\n[test loop]\nrun = ./loop\n", **files, **{"n.h": "#define N 1000000"}
    )
    repo.call("make")
    repo.write("n.h", "#define N 2000000")
    if is_committed:
        repo.git("commit", "-qam", "Slow down")
    report = judge(repo, "gate", "--against", "HEAD~" if is_committed else "HEAD", status=1)
    assert report.said("unlike-checkout")


@needs("make")
@pytest.mark.parametrize(
    ("rules", "changed"),
    [
        (
            "loop: loop.o main.o\n",
            {"n.h": "#define N 2000000", "main.c": "int main(void) { return work(); }\n"},
        ),
        ("loop:\n\tcc loop.c main.c -o loop\n", {"loop.c": loop(2_000_000, "work")}),
    ],
    ids=["a header", "a source"],
)
def test_a_stale_build_hides_nothing_from_a_stored_baseline(repo, rules, changed):
    files = {"Makefile": rules, "n.h": "#define N 1000000", "main.c": "int main(void) { work(); }"}
    files["loop.c"] = '#include "n.h"\n' + loop("N", "work")
    start_loop(repo, "[settings]\nbuild = make\n[test loop]\nrun = ./loop\n", **files)
    judge(repo, "gate")
    repo.commit()
    assert "Building" not in repo.perfward("gate", "--counter", "exact").stderr
    repo.commit(files=changed)
    assert judge(repo, "gate", "--measure-base", "never").warnings == {"stale-build"}
    report = judge(repo, "gate", status=1)
    assert not report.said("base-measured") and not report.warnings


def test_a_file_that_is_not_added_yet_leaves_the_checkout_s_own_runs_and_a_warning(repo):
    start_loop(repo)
    repo.write("n.h", "#define N 2000000")
    repo.write("loop.c", '#include "n.h"\n' + loop("N"))
    assert judge(repo, "gate", "--against", "HEAD", status=1).warnings == {"own-checkout"}


@needs("ctest", "meson")
@pytest.mark.parametrize("driver", ["ctest", "meson"])
def test_a_stale_build_is_rebuilt_or_named_when_the_baseline_is_stored(repo, driver):
    cmake = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
    cmake += "add_executable(loop loop.c)\nadd_test(NAME loop COMMAND loop)\n"
    meson = "project('p', 'c')\ntest('loop', executable('loop', 'loop.c'))\n"
    start_loop(repo, "", **{"CMakeLists.txt": cmake, "meson.build": meson})
    repo.call(*(["cmake", "-GNinja", "-B"] if driver == "ctest" else ["meson", "setup"]), "build")
    repo.call("ninja", "-C", "build")
    command = (
        ["ctest", "--test-dir", "build"]
        if driver == "ctest"
        else ["meson", "test", "-C", "build", "--no-rebuild"]
    )
    judge(repo, "gate", "--", *command)
    repo.commit(files={"loop.c": loop(2_000_000)})
    report = judge(repo, "gate", "--", *command, status=1 if driver == "ctest" else 0)
    assert report.warnings == (set() if driver == "ctest" else {"stale-build"})


def test_a_base_that_runs_the_user_s_own_program_is_not_believed(repo):
    start_loop(repo, f"[test loop]\nsetup = cc loop.c -o loop\nrun = {repo.path}/loop\n")
    repo.commit(files={"loop.c": loop(2_000_000)})
    report = judge(repo, "gate")
    assert report.only["verdict"] == "new" and "from your own checkout" in report.said("base-failed")


def test_a_test_that_owes_nothing_to_the_checkout_is_named(repo, spin):
    start_loop(repo, f"[test t]\nrun = {spin} 1000\n")
    repo.commit()
    assert judge(repo, "gate").warnings == {"detached-test"}


def test_a_checkout_with_a_very_short_path_is_measured_at_a_path_as_long_as_the_base_s(repo):
    short = f"/tmp/{os.getpid():x}"
    start_loop(repo, '[test t]\nrun = echo "length=${#PWD}" >"$PERFWARD_STATS"\n')
    repo.commit()
    repo.call("cp", "-a", ".", short)
    try:
        report = judge(repo, "gate", "--window", "length=0%", cwd=short)
    finally:
        repo.call("rm", "-rf", short)
    assert [result["deviation"] for result in report["results"] if "length" in result["metric"]] == [0]


@pytest.mark.parametrize("words", [[], ["--must-gate"]])
def test_an_empty_shard_passes_only_if_another_has_the_tests(repo, words):
    start_loop(repo)
    report = judge(repo, "gate", "--shard", "2/4", *words)
    assert report["pass"] and report.said("empty-shard")
    assert "shard 2/4 has no test" in repo.perfward("gate", "--shard", "2/4", *words).stdout
    repo.perfward("gate", "--shard", "2/4", "--test", "none", status=125)


@needs("cargo")
@pytest.mark.slow
def test_a_shard_that_cargo_s_hash_leaves_empty_passes(repo):
    manifest = '[package]\nname = "p"\nversion = "0.1.0"\n'
    start_loop(repo, "", **{"Cargo.toml": manifest, "src/lib.rs": "#[test] fn t() {}"})
    repo.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    reports = [judge(repo, "gate", "--shard", f"{i}/2", "--", "cargo", "test", "--offline") for i in (1, 2)]
    assert sorted(len(report["results"]) for report in reports) == [0, 1]


def test_must_gate_fails_a_gate_that_could_not_have_failed(repo):
    start_loop(repo)
    words = ["gate", "--counter", "native", "-e", "page-faults"]
    repo.perfward(*words)
    assert "--must-gate" in repo.perfward(*words, "--must-gate", status=125).stderr


def test_a_copy_that_failed_once_does_not_excuse_a_cache_for_good(repo, spin):
    command = f"[ -e warm ] || {spin} 3000000; {spin} $(cat n) && cat $(cat list)"
    start_loop(repo, f"[test t]\nrun = {command}\n", n="1000000", list="n", **{".gitignore": "warm\n"})
    for name, text in {"warm": "", "n": "1500000", "list": "new", "new": ""}.items():
        repo.write(name, text)
    assert {"own-checkout", "other-conditions"} <= judge(repo, "gate").warnings
    repo.git("add", "new")
    judge(repo, "gate", status=1)


def test_a_run_by_hand_does_not_stand_for_the_base_s_build(repo):
    start_loop(repo)
    repo.call("cc", "-O0", "loop.c", "-o", "loop")
    repo.perfward("run", "--counter", "exact", "-n", "loop", "--", "./loop")
    repo.commit(files={"loop.c": loop(1_200_000)})
    assert judge(repo, "gate", status=1).said("base-measured")


def test_the_suite_of_another_file_does_not_show_that_the_base_lacks_a_test(repo):
    start_loop(repo, **{"big.ini": INI.replace("[test loop]", "[test big]").replace("./loop", "./loop big")})
    judge(repo, "gate")
    repo.commit(files={"loop.c": loop(1_200_000)})
    judge(repo, "gate", "--config", "big.ini", status=1)


@needs("meson")
def test_a_test_that_was_skipped_at_the_base_is_measured_there(repo):
    meson = "project('p', 'c')\nloop = executable('loop', 'loop.c')\ntest('other', find_program('true'))\n"
    meson += """test('loop', find_program('sh'), args: ['-c', '[ "$SLOW" ] || exit 77; $0', loop])\n"""
    start_loop(repo, "", **{"meson.build": meson})
    repo.call("meson", "setup", "build")
    words = ["gate", "--", "meson", "test", "-C", "build"]
    judge(repo, *words)
    repo.commit(files={"loop.c": loop(2_000_000)})
    judge(repo, *words, env={"SLOW": "1"}, status=1)


def test_a_test_that_was_lent_to_the_base_is_not_missed_by_another_branch(repo):
    base = start_loop(repo)
    repo.commit(files={"perfward.ini": INI + "[test other]\nrun = ./loop 2\n"})
    judge(repo, "gate", "--against", base)
    repo.git("reset", "-q", "--hard", base)
    repo.commit()
    judge(repo, "gate", "--strict")


def test_a_base_without_the_project_s_folder_says_so(repo):
    start_loop(repo)
    ini = "[settings]\nbuild = cc ../loop.c -o loop\n[test loop]\nrun = ./loop\n"
    repo.commit(files={"sub/perfward.ini": ini})
    assert "no folder 'sub'" in judge(repo, "gate", "--config", "sub/perfward.ini").said("base-failed")


@needs("make")
@pytest.mark.parametrize(("stale", "base", "head"), [(2, 1, 2), (1, 2, 2)], ids=["slower", "unchanged"])
def test_a_run_of_a_stale_build_is_never_believed_in_silence(repo, stale, base, head):
    ini = "[settings]\nbuild = make\n[test loop]\nrun = ./loop\n"
    start_loop(repo, ini, **{"Makefile": "loop:\n\tcc loop.c -o loop\n", "loop.c": loop(stale * 10**6)})
    repo.call("make")
    repo.commit(files={"loop.c": loop(base * 10**6)})
    assert "stale-build" in judge(repo, "gate", "--measure-base", "never").warnings
    assert "stale-build" in judge(repo, "check").warnings

    repo.commit(files={"loop.c": loop(head * 10**6)})
    repo.git("clean", "-qfx")
    wrong, right = int(head > stale), int(head > base)
    assert judge(repo, "gate", "--measure-base", "never", status=wrong).warnings == {"stale-baseline"}
    assert "stale" in judge(repo, "gate", status=right).said("base-measured")
    assert judge(repo, "gate", status=right).is_quiet


@needs_exact
@needs("cc")
def test_a_longer_path_of_the_base_hides_no_regression(repo):
    """The test's cost follows the length of its folder's path, as that of one which prints __FILE__ does."""
    source = """#include <string.h>
#include <unistd.h>
int main(void) {{
    char path[4096];
    for (volatile long i = 10000 * strlen(getcwd(path, sizeof path)) + {}; i > 0; i--) continue;
}}
"""
    settings = "[settings]\ncounter = exact\n[test t]\nsetup = cc t.c -o t\nrun = ./t\n"
    repo.commit(files={"perfward.ini": settings, "t.c": source.format(0)})
    repo.commit(files={"t.c": source.format(200_000)})
    scratch = repo.scratch / ("long" * 10)
    scratch.mkdir()
    done = repo.perfward("gate", "--against", "HEAD~", env={"TMPDIR": str(scratch)}, status=1)
    assert "increased by" in done.stdout
