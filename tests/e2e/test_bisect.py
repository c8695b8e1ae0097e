"""bisect, mostly on a test whose cost is what a file of the commit says."""

import json
import shlex
import signal

from explaining import explain, first, program
from gating import add_work, ran
from support import needs, wait_for

BUILD = 'echo b >> "$HOME/built"; test ! -e broken || grep -q no broken'
SETTINGS = f"[settings]\ncounter = native\nevents = page-faults\nbuild = {BUILD}\n[test t]\nrun = ./work t\n"


def history(repo, costs, broken=(), settings=SETTINGS):
    add_work(repo)
    return [
        repo.commit(
            f"Step {i}",
            {
                "t.cost": f"{cost}\n",
                "serial": str(i),
                "perfward.ini": settings,
                "broken": "yes" if i in broken else "no",
            },
        )
        for i, cost in enumerate(costs)
    ]


def bisect(repo, *words):
    report = json.loads(repo.perfward("bisect", "t", "--format", "json", *words).stdout)
    assert not list(repo.scratch.iterdir())
    return report


def between(repo, commits, *words):
    return bisect(repo, "--metric", "cost", "--good", commits[0], *words)


def test_finds_the_commit_in_few_builds_and_then_in_none_leaving_the_checkout_alone(repo):
    commits = history(repo, [100] * 11 + [150] * 6)
    repo.git("bisect", "start")
    repo.write("t.cost", "7\n")
    state = repo.git("status"), repo.git("bisect", "log"), repo.git("worktree", "list")
    report = between(repo, commits)
    assert (report["outcome"], report["commit"], report["built"]) == ("found", commits[11], 6)
    assert (repo.git("status"), repo.git("bisect", "log"), repo.git("worktree", "list")) == state
    assert between(repo, commits) == report | {"built": 0}


def test_stored_samples_alone_serve_with_no_options(repo):
    commits = history(repo, [0] * 6)
    for commit, value in zip(commits, [9, 5, 5, 7, 7, 7], strict=True):
        repo.record({"t": value * 1_000_000}, "--commit", commit)
    done = repo.perfward("bisect", "t")
    assert f"{commits[3]} Step 3" in done.stdout and "+40.00%" in done.stdout and not ran(repo)
    assert done.stdout.endswith(f"perfward explain --baseline {commits[2][:10]} --at {commits[3][:10]} t\n")


def test_without_a_command_the_range_that_stored_samples_leave_is_told(repo):
    commits = history(repo, [0] * 6, settings="")
    for place, value in {0: 5, 1: 5, 4: 7, 5: 7}.items():
        repo.record({"t": value * 1_000_000}, "--commit", commits[place])
    said = repo.perfward("bisect", "t", "--good", commits[0], status=125).stderr
    assert f"the change in {commits[1][:10]}..{commits[4][:10]}." in said and "how to run" in said


def test_finds_a_decrease_past_commits_that_do_not_build(repo):
    commits = history(repo, [100] * 7 + [60] * 2, broken=[3, 4, 5])
    report = between(repo, commits)
    assert report["commit"] == commits[7] and commits[4] in report["skipped"]


def test_skipped_commits_beside_the_change_leave_a_range(repo):
    commits = history(repo, [100] * 3 + [150] * 4, broken=[2, 3])
    report = between(repo, commits)
    assert (report["outcome"], report["commit"], report["candidates"]) == ("range", None, commits[2:5])


def test_ends_that_do_not_differ_are_said_to(repo):
    commits = history(repo, [100, 300, 100])
    assert "do not differ" in repo.perfward("bisect", "t", "-m", "cost", "--good", commits[0]).stdout


def test_a_change_in_several_steps_lists_them(repo):
    commits = history(repo, [100, 100, 130, 130, 130, 180, 180, 180, 200, 200])
    report = between(repo, commits)
    assert report["outcome"] == "spread"
    assert [step["to"] for step in report["steps"]] == [commits[5], commits[2], commits[8]]


def test_a_noisy_series_is_repeated(repo):
    noise = (
        'echo >> "$HOME/n"; echo cost=$(( $(cat t.cost) + $(wc -l < "$HOME/n") * 37 % 61 )) > $PERFWARD_STATS'
    )
    commits = history(repo, [1000] * 5 + [1050] * 4, settings=SETTINGS.replace("./work t", noise))
    report = between(repo, commits)
    assert report["commit"] == commits[5]
    checked = repo.check("--commit", commits[5], status=None)["results"]
    [cost] = [result for result in checked if result["metric"] == "runtime/cost"]
    assert (cost["expected"], cost["actual"]) == (report["steps"][0]["before"], report["steps"][0]["after"])
    assert cost["attempts"] >= 5
    assert sum(row["commit"] == commits[5] and row["metric"] == "runtime/cost" for row in repo.samples()) >= 5


def test_goes_on_after_an_interruption(repo):
    hang = 'test "$(cat serial)" != 2 || test -e "$HOME/hung" || { touch "$HOME/hung"; exec sleep 600; }; '
    commits = history(repo, [100] * 2 + [150] * 7, broken=[4], settings=SETTINGS.replace(BUILD, hang + BUILD))
    search = repo.start("bisect", "t", "-m", "cost", "--good", commits[0])
    wait_for((repo.sandbox / "home/hung").exists)
    search.terminate()
    assert search.wait() == -signal.SIGTERM and len(repo.git("worktree", "list").splitlines()) == 1
    report = between(repo, commits)
    assert (report["commit"], report["skipped"], report["built"]) == (commits[2], [commits[4]], 2)


def test_mistakes_are_named(repo):
    def refusal(*words):
        return repo.perfward("bisect", "t", *words, status=125).stderr

    commits = history(repo, [100, 100, 150], broken=[0])
    assert "--good" in refusal("-m", "cost")
    assert "does not come before" in refusal("--good", "HEAD", "--bad", commits[1])
    assert "has no metric 'nope'" in refusal("--good", commits[1], "-m", "nope")
    assert f"at {commits[0][:10]}: the build failed" in refusal("--good", commits[0], "-m", "cost")


def test_a_driver_after_the_dashes_is_run_and_printed(repo):
    commits = history(repo, [100, 100, 150, 150], settings="")
    driver = ["--", "sh", "-c", "perfward run --stats -n t -- ./work t"]
    report = between(repo, commits, "--counter", "native", *driver)
    assert report["commit"] == commits[2] and shlex.split(report["explain"])[-4:] == driver


@needs("valgrind", "cc")
def test_from_a_failing_check_of_a_recorded_command_to_the_commit_and_the_function(repo):
    build = "cc p.c -o p"
    commits = []
    for i, count in enumerate([1000, 1000, 90_000, 90_000, 90_000]):
        commits.append(repo.commit(files={"p.c": program(count), "serial": str(i)}))
        if i in (0, 4):
            repo.call("sh", "-c", build)
            repo.perfward("run", "--counter", "exact", "-n", "t", "--", "./p")
    repo.perfward("check", status=1)
    assert "no way to build" in repo.perfward("bisect", "t", status=125).stderr
    report = bisect(repo, "--build", build)
    assert (report["commit"], report["built"]) == (commits[2], 2)
    assert first(explain(repo, *shlex.split(report["explain"])[2:])) == "planted"


@needs("valgrind", "cc")
def test_a_program_outside_the_checkout_is_not_measured_for_other_commits_unless_it_is_built(repo):
    outside = repo.sandbox / "built-outside"
    build = f"cc p.c -o {shlex.quote(str(outside))}"
    commits = []
    for i, count in enumerate([1000, 1000, 90_000, 90_000]):
        commits.append(repo.commit(files={"p.c": program(count), "serial": str(i)}))
        if i in (0, 3):
            repo.call("sh", "-c", build)
            repo.perfward("run", "--counter", "exact", "-n", "t", "--", outside)
    assert "outside the checkout" in repo.perfward("bisect", "t", status=125).stderr
    assert len(repo.samples()) == 2
    assert bisect(repo, "--build", build)["commit"] == commits[2]

    repo.perfward("run", "--counter", "exact", "-n", "reader", "--", outside, "serial")
    assert repo.perfward("explain", "reader").stderr.count("outside the checkout") == 1
