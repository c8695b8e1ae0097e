"""Which commit a revision is judged against: on a laptop, and in the clones that CI services make."""

import json

import pytest
from comparing import Report
from sharing import Server
from support import Repo

ALLOW = "Metric Increase:\n    parse\n"
REQUEST = {"GITHUB_ACTIONS": "true", "GITHUB_BASE_REF": "main", "GITHUB_REF": "refs/pull/1/merge"}
PUSH = {"GITHUB_ACTIONS": "true", "GITHUB_REF": "refs/heads/main"}


@pytest.fixture
def server(tmp_path):
    """Main has a suite, and the author is on a branch that makes it 20% slower."""
    server = Server(tmp_path)
    server.fork_point = server.add_suite("parse")
    server.publish()
    server.author.git("checkout", "-q", "-b", "topic")
    server.author.commit("Slow down", {"cost": "1200\n"})
    return server


def gate(clone, *words, env=None, **options):
    variables = {name: value.replace("HEAD", clone.head()) for name, value in (env or {}).items()}
    done = clone.perfward("gate", "--format", "json", *words, env=variables, **options)
    return Report(json.loads(done.stdout))


def job(server, ref, *words, env=None, depth=1, **options):
    server.publish(ref)
    return gate(server.checkout(ref, depth), "--pull", "--push", *words, env=env, **options)


def move_main(server, files=None, count=1):
    author = server.author
    branch = author.git("branch", "--show-current")
    author.git("checkout", "-q", "main")
    for _ in range(count):
        tip = author.commit("Move on", files)
    server.publish()
    author.git("checkout", "-q", branch)
    return tip


def merge(author, *names):
    author.git("checkout", "-q", "--detach", "main")
    for name in names:
        author.git("merge", "-q", "--no-ff", "-m", "Merge", name)


def test_a_failed_branch_stays_red_however_far_it_and_main_go_on(server):
    assert job(server, "refs/heads/topic", status=1)["base"] == server.fork_point
    move_main(server, count=12)
    for _ in range(12):
        server.author.commit()
    report = job(server, "refs/heads/topic", status=1)
    assert (report["base"], report["base_why"]) == (server.fork_point, "the merge base with main")
    assert not report.warnings and not report.said("base-measured")


def test_a_branch_that_merged_main_is_judged_against_what_it_merged(server):
    merged = move_main(server)
    server.author.git("merge", "-q", "-m", "Merge main", "main")
    move_main(server)
    env = REQUEST | {"GITHUB_SHA": "0" * 40}
    assert job(server, "refs/pull/1/head", env=env, status=1)["base"] == merged


@pytest.mark.parametrize("words", [["--pull"], []], ids=["pull", "no flag"])
def test_a_test_merge_is_judged_against_its_first_parent_with_the_request_s_allowances(server, words):
    server.author.commit(f"Allow it\n\n{ALLOW}")
    for _ in range(10):
        server.author.commit()
    tip = move_main(server)
    merge(server.author, "topic")
    server.publish("refs/pull/1/merge")
    report = gate(server.checkout("refs/pull/1/merge"), *words, env=REQUEST | {"GITHUB_SHA": "HEAD"})
    assert (report["base"], report.only["allowed"], report.warnings) == (tip, True, set())


def test_a_queue_is_judged_against_the_branch_that_it_goes_into(server):
    author = server.author
    author.git("checkout", "-q", "-b", "words", "main")
    author.commit()
    merge(author, "topic", "words")
    ref = f"refs/heads/gh-readonly-queue/main/pr-2-{author.git('rev-parse', 'HEAD^')}"
    env = {"GITHUB_REF": ref, "GITHUB_REF_PROTECTED": "true"}
    assert job(server, ref, env=env, status=1)["base"] == server.fork_point


@pytest.mark.parametrize("service", ["github", "gitlab"])
def test_a_fork_s_own_main_is_not_taken_for_the_target(server, service):
    author = server.author
    author.commit()
    fork = Repo(server.bare.sandbox / "fork.git", server.bare.sandbox)
    fork.git("init", "-q", "--bare", "-b", "main")
    author.git("push", "-q", fork.path, "topic:main")
    move_main(server, count=3)
    clone = Repo(fork.sandbox / "job", fork.sandbox)
    clone.git("clone", "-q", "--depth=1", f"file://{fork.path}", ".")

    repositories = {"base": server.url, "head": f"file://{fork.path}"}
    event = {"pull_request": {side: {"repo": {"clone_url": url}} for side, url in repositories.items()}}
    variables = {
        "github": REQUEST | {"GITHUB_EVENT_PATH": str(clone.write("../event.json", json.dumps(event)))},
        "gitlab": {
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_PROJECT_ID": "2",
            "CI_MERGE_REQUEST_PROJECT_ID": "1",
            "CI_MERGE_REQUEST_PROJECT_URL": server.url.removesuffix(".git"),
        },
    }
    assert gate(clone, env=variables[service], status=1)["base"] == server.fork_point


def test_a_job_that_is_run_again_after_the_merge_keeps_its_base(server):
    server.publish("refs/heads/topic")
    merge(server.author, "topic")
    server.publish()
    env = {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_MERGE_REQUEST_DIFF_BASE_SHA": server.fork_point}
    clone = server.checkout("refs/heads/topic", 20)
    assert gate(clone, env=env, status=1)["base"] == server.fork_point


@pytest.mark.parametrize(
    ("env", "setting"),
    [
        ({"GITHUB_REF": "refs/heads/release-1", "GITHUB_REF_PROTECTED": "true"}, ""),
        ({"CI_COMMIT_BRANCH": "release-1", "CI_COMMIT_REF_PROTECTED": "true"}, ""),
        ({"GITHUB_REF": "refs/heads/release-1"}, "[settings]\ntrunks = stable, release-*\n"),
        ({"GITHUB_REF": "refs/tags/v1"}, ""),
    ],
)
def test_a_trunk_is_judged_against_its_own_last_measured_commit(server, env, setting):
    author = server.author
    first = author.commit(files={"perfward.ini": setting + (author.path / "perfward.ini").read_text()})
    job(server, "refs/heads/release-1", env=env)
    author.commit()
    author.commit()
    report = job(server, "refs/heads/release-1", env=env)
    assert report["base"] == first and report["base_why"].startswith("the nearest measured ancestor")


def test_a_branch_of_a_release_goes_into_that_release(server):
    author = server.author
    ini = (author.path / "perfward.ini").read_text()
    release = author.commit(files={"perfward.ini": f"[settings]\ntrunks = release-*\n{ini}"})
    server.publish("refs/heads/release-1")
    author.git("fetch", "-q")
    author.commit()
    assert gate(author)["base"] == release
    assert gate(author, "--into", "main", status=1)["base"] == server.fork_point
    assert gate(author, env={"GITHUB_BASE_REF": "release-1"})["base"] == release
    pushed = job(server, "refs/heads/fix", env=PUSH | {"GITHUB_REF": "refs/heads/fix"})
    assert (pushed["base"], pushed["base_why"]) == (release, "the merge base with the nearest trunk")


def test_a_local_branch_needs_no_network_and_follows_a_main_that_is_not_pushed_yet(server):
    author = server.author
    author.git("remote", "set-url", "origin", "file:///nowhere")
    author.git("checkout", "-q", "main")
    unpushed = author.commit(files={"cost": "2000\n"})
    author.git("checkout", "-q", "-b", "words")
    author.commit()
    assert gate(author)["base"] == unpushed


def test_every_report_names_the_base_and_the_reason(server):
    author = server.author
    sentence = f"The base is {server.fork_point[:10]}, the merge base with main."
    assert sentence in author.perfward("gate", status=1).stdout
    for form in "markdown", "junit", "github":
        assert sentence in author.perfward("check", "--format", form, status=1).stdout
    assert sentence in author.perfward("report", "-o", "-", status=None).stdout


def test_check_says_when_the_base_itself_was_not_measured(server):
    author = server.author
    gate(author, status=1)
    tip = move_main(server)
    author.git("rebase", "-q", "main")
    report = gate(author, "--measure-base", "never", status=1)
    assert (report["base"], report.only["baseline_commit"]) == (tip, server.fork_point)
    assert report.warnings == {"base-not-measured"}


def test_a_target_that_cannot_be_found_is_an_error_or_a_warning(server):
    author = server.author
    assert "no branch 'nain'" in author.perfward("gate", "--into", "nain", status=125).stderr
    assert "unknown-base" in gate(author, env={"GITHUB_BASE_REF": "gone"}, status=1).warnings


def test_against_takes_the_merge_base(server):
    move_main(server, {"cost": "1500\n"})
    report = gate(server.author, "--against", "main", status=1)
    assert (report["base"], report.only["expected"]) == (server.fork_point, 1000)
    assert gate(server.author, "--baseline", "main", status=1).only["expected"] == 1500


def test_a_request_s_runs_do_not_become_the_trunk_s_baseline_in_a_reused_clone(server):
    author = server.author
    gate(author, "--push", status=1)
    move_main(server)
    author.git("checkout", "-q", "main")
    author.commit(files={"cost": "1200\n"})
    assert gate(author, "--push", status=1).only["expected"] == 1000


def land(author, how):
    author.git("checkout", "-q", "main")
    if how == "rebase":
        author.git("cherry-pick", "main..topic")
    else:
        author.git("merge", "-q", "--squash", "topic")
        author.commit("Landed", {})


@pytest.mark.parametrize("how", ["squash", "rebase", "queue"])
@pytest.mark.parametrize("place", ["description", "message"])
def test_an_allowance_outlives_its_request_and_is_then_spent(server, place, how):
    author = server.author
    author.commit(f"More\n\n{ALLOW if place == 'message' else ''}")
    description = author.write("../description", f"Why.\r\n\r\n{ALLOW if place == 'description' else ''}")
    assert job(server, "refs/heads/topic", "--allow-file", description, env=REQUEST).only["allowed"]
    move_main(server)
    land(author, how)
    if how == "queue":
        ref = "refs/heads/gh-readonly-queue/main/pr-1-0"
        assert job(server, ref, env={"GITHUB_REF": ref}).only["allowed"]
    report = job(server, "refs/heads/main", env=PUSH)
    assert report.only["allowed"] and not report.warnings

    author.commit(files={"cost": "1400\n"})
    job(server, "refs/heads/main", env=PUSH, status=1)


@pytest.mark.parametrize("change", ["withdrawn", "other change"])
def test_an_allowance_covers_only_the_change_for_which_it_last_stood(server, change):
    author = server.author
    description = author.write("../description", ALLOW)
    job(server, "refs/heads/topic", "--allow-file", description, env=REQUEST)
    if change == "withdrawn":
        description.write_text("")
        job(server, "refs/heads/topic", "--allow-file", description, env=REQUEST, status=1)
    else:
        author.commit(files={"cost": "1300\n"})
    land(author, "squash")
    job(server, "refs/heads/main", env=PUSH, status=1)


def test_prune_keeps_the_base_of_a_branch(server):
    author = server.author
    gate(author, status=1)
    author.commit()
    gate(author, status=1)
    author.git("checkout", "-q", "main")
    for _ in range(3):
        author.commit()
        gate(author)
    server.publish()
    author.perfward("prune", "--keep", "1", "--every", "1000000")
    author.git("checkout", "-q", "topic")
    assert author.check(status=1)["results"][0]["baseline_commit"] == server.fork_point
