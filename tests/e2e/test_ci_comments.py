"""The shipped CI files from a slower request to its comment, with every job in a clone of its own."""

import shutil

import pytest
import yaml
from forges import TOKEN, GitHub, GitLab
from runners import EXAMPLES, GITLAB, GITLAB_JOBS, add_untimed_suite, expand, run_action, run_gitlab
from sharing import Server
from support import needs

pytestmark = needs("curl")
REQUEST = "refs/pull/7/merge"
GITLAB_REQUEST = {"CI_PROJECT_ID": "1", "CI_NODE_TOTAL": "2", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}


@pytest.fixture
def server(tmp_path):
    """Its request makes two tests slower. Each test adds its variables to the file `seen`."""
    server = Server(tmp_path)
    add_untimed_suite(server, "a", "b", run=f"env >>{tmp_path}/seen")
    server.publish()
    server.author.commit("Slow down", {"cost": "1200\n"})
    server.publish(REQUEST)
    return server


def inputs_of(name, job, shard=None):
    steps = yaml.safe_load((EXAMPLES / name).read_text())["jobs"][job]["steps"]
    return {key: expand(value, {"matrix.shard": shard}) for key, value in steps[-1]["with"].items()}


def run_job(server, forge, inputs, ref=REQUEST, **variables):
    """A runner has the token only as a context, which a step must ask for."""
    clone = server.checkout(ref)
    shutil.rmtree(clone.scratch / "perfward-reports", ignore_errors=True)
    forge.head = server.author.head()
    job = forge.job if ref == REQUEST else forge.job_after_fork
    env = job(clone, forge.head) | {"GITHUB_BASE_REF": "main"} | variables
    del env["GITHUB_TOKEN"]
    return run_action(clone, inputs, "", TOKEN, **env)


def test_github_comments_on_its_shards_and_gives_the_tests_no_token(server):
    def comment():
        return run_job(server, forge, inputs_of("github-shards.yml", "comment")).returncode

    def gate(shard):
        return run_job(server, forge, inputs_of("github-shards.yml", "gate", shard)).returncode

    with GitHub() as forge:
        assert [gate(1), gate(3), gate(4)] == [1, 0, 0]
        assert comment() == 125 and "no report of shard 2 of 4" in forge.bodies()[0]
        assert gate(2) == 1 and comment() == 0
    (body,) = forge.bodies()
    assert "❌" in body and "    a\n    b\n" in body and "no report" not in body
    seen = (server.bare.sandbox / "seen").read_text()
    assert "GITHUB_API_URL" in seen and "hush" not in seen


def test_a_fork_is_commented_on_by_a_job_that_runs_none_of_its_code(server):
    server.make_read_only()
    seen, follower = server.bare.sandbox / "seen", inputs_of("github-forks.yml", "comment")
    with GitHub() as forge:
        assert run_job(server, forge, inputs_of("github.yml", "gate")).returncode == 1
        assert forge.calls == []
        seen.unlink()
        done = run_job(server, forge, follower, "main", GITHUB_EVENT_NAME="workflow_run")
        assert done.returncode == 0, done.log
    assert "+20.00%" in forge.bodies()[0] and not seen.exists()

    workflow = yaml.safe_load((EXAMPLES / "github-forks.yml").read_text())
    checkout, _ = workflow["jobs"]["comment"]["steps"]
    assert checkout["with"] == {"submodules": True, "persist-credentials": False}


def test_a_gate_that_ends_without_a_report_turns_the_comment_red(server):
    with GitHub() as forge:
        assert run_job(server, forge, {"report": "performance", "options": "--build false"}).returncode != 0
        assert run_job(server, forge, inputs_of("github.yml", "comment")).returncode == 125
    assert "❌" in forge.bodies()[0] and "it is empty" in forge.bodies()[0]


@pytest.mark.parametrize("inputs", [{"verb": "both"}, {"verb": "comment"}, {"report": "../a"}])
def test_the_action_refuses_a_bad_input(repo, inputs):
    done = run_action(repo, inputs)
    assert done.returncode == 1 and done.log.startswith("::error::")


def test_the_action_keeps_and_measures_nothing_new_unless_it_is_asked(server):
    server.author.commit(
        files={"perfward.ini": "[settings]\ncounter = native\nevents = page-faults\n[test a]\nrun = true\n"}
    )
    server.publish(REQUEST)
    with GitHub() as forge:
        run_job(server, forge, {"options": "-o json=../report.json"})
    assert not (server.bare.sandbox / "artifacts").exists() and forge.calls == []
    report = (server.bare.sandbox / "report.json").read_text()
    assert "runtime/page-faults" in report and ":paired" not in report and ":exact" not in report


def test_gitlab_comments_on_its_shards_and_gives_the_tests_no_token(server):
    remote = server.bare.sandbox / "hush.git"
    remote.symlink_to(server.bare.path)
    with GitLab() as forge:
        forge.head = server.author.head()
        last = server.checkout(REQUEST)
        env = forge.job(last, forge.head) | GITLAB_REQUEST | {"PERFWARD_REMOTE": f"file://{remote}"}
        for shard in "12":
            clone = server.checkout(REQUEST, depth=20)
            done = run_gitlab(clone, CI_NODE_INDEX=shard, **env)
            assert done.returncode == 1, done.log
            for artifact in clone.path.glob(*GITLAB["artifacts"]["paths"]):
                shutil.copy(artifact, last.path)
        done = run_gitlab(last, job=GITLAB_JOBS["performance-comment"], **env)
        assert done.returncode == 0, done.log
    (body,) = forge.bodies()
    assert "❌" in body and "    a\n    b\n" in body
    seen = (server.bare.sandbox / "seen").read_text()
    assert "CI_API_V4_URL" in seen and "hush" not in seen
