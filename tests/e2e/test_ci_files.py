"""The steps of the shipped CI files, run as their services would, against a bare remote."""

import re
import shutil

import pytest
import yaml
from sharing import Server
from support import ROOT, needs

EXAMPLES = ROOT / "examples/ci"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOWS = ["github.yml", "github-shards.yml"]
TESTS = ["a", "b", "c", "d"]
DESCRIPTION = 'It\'s "slower" $(touch run) `touch run`\r\n\r\nMetric Increase:\r\n    a b c d\r\n'


def expand(text, context):
    return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: str(context[match[1]]), text)


def github(name, **variables):
    job = yaml.safe_load((EXAMPLES / name).read_text())["jobs"]["gate"]

    def run(server, ref, description):
        for shard in job.get("strategy", {}).get("matrix", {}).get("shard", [None]):
            clone = server.checkout(ref)
            given = job["steps"][-1].get("with", {})
            context = {"github.event.pull_request.body": description or ""}
            for key, spec in ACTION["inputs"].items():
                context[f"inputs.{key}"] = expand(given.get(key, spec["default"]), {"matrix.shard": shard})
            runner = variables | {
                "CI": "true",
                "RUNNER_TEMP": str(clone.scratch),
                "RUNNER_OS": "Linux",
                "RUNNER_ARCH": "X64",
                "GITHUB_EVENT_NAME": "push" if description is None else "pull_request",
                "GITHUB_STEP_SUMMARY": str(clone.scratch / "summary.md"),
            }
            for step in ACTION["runs"]["steps"]:
                assert "${{" not in step["run"]
                env = runner | {key: expand(value, context) for key, value in step.get("env", {}).items()}
                done = clone.call("bash", "-eo", "pipefail", "-c", step["run"], env=env, status=None)
            yield clone, done.returncode

    return run


def gitlab(server, ref, description):
    job = yaml.safe_load((EXAMPLES / "gitlab-ci.yml").read_text())["performance"]
    for shard in range(1, job["parallel"] + 1):
        env = job["variables"] | {"CI_NODE_INDEX": str(shard), "CI_NODE_TOTAL": str(job["parallel"])}
        clone = server.checkout(ref, depth=20)
        if description is None:
            env["PERFWARD_REMOTE"] = server.url
        else:
            fork = clone.sandbox / f"fork-{server.clones}.git"
            clone.git("clone", "-q", "--bare", server.url, fork)
            clone.git("remote", "set-url", "origin", fork)
            env |= {
                "CI_PROJECT_ID": "2",
                "CI_MERGE_REQUEST_IID": "1",
                "CI_MERGE_REQUEST_PROJECT_ID": "1",
                "CI_MERGE_REQUEST_PROJECT_URL": server.url.removesuffix(".git"),
                "CI_MERGE_REQUEST_DESCRIPTION": description,
            }
        done = clone.call("sh", "-ec", "\n".join(job["script"]), env=env, status=None)
        assert (clone.path / job["artifacts"]["reports"]["junit"]).exists(), done.stderr
        yield clone, done.returncode


@pytest.mark.parametrize("service", [*map(github, WORKFLOWS), gitlab], ids=[*WORKFLOWS, "gitlab"])
@pytest.mark.slow
def test_main_records_and_a_fork_is_judged_with_its_description(tmp_path, service):
    def statuses(ref, description=None):
        server.publish(ref)
        jobs = list(service(server, ref, description))
        assert not any((clone.path / "run").exists() for clone, _ in jobs)
        return {status for _, status in jobs}

    server = Server(tmp_path)
    server.add_suite(*TESTS)
    assert statuses("refs/heads/main") == {0}
    assert sorted(line.split("\t")[11] for line in server.note("main").splitlines()) == TESTS

    server.author.commit("Slow down", {"cost": "1200\n"})
    server.publish("refs/pull/1/merge")
    server.make_read_only()
    assert statuses("refs/pull/1/merge", "") == {1}
    assert statuses("refs/pull/1/merge", DESCRIPTION) == {0}
    server.author.git("checkout", "-q", "HEAD~")
    assert statuses("refs/heads/main") == {125}


@pytest.mark.parametrize(("variables", "env"), [({}, "Linux-X64"), ({"PERFWARD_ENV": "clang"}, "clang")])
def test_the_action_takes_the_env_of_the_job_before_the_runners(tmp_path, variables, env):
    server = Server(tmp_path)
    server.add_suite("a")
    server.publish()
    assert [status for _, status in github("github.yml", **variables)(server, "main", None)] == [0]
    assert server.note("main").split("\t")[6] == env


@needs("actionlint")
def test_actionlint_accepts_the_workflows_and_the_steps_of_the_action(repo):
    repo.write("tools/perfward/action.yml", (ROOT / "action.yml").read_text())
    # It does not look into a composite action, so the steps are put in a workflow too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    folder = repo.write(".github/workflows/steps.yml", yaml.safe_dump(steps)).parent
    for name in WORKFLOWS:
        shutil.copy(EXAMPLES / name, folder)
    assert repo.call("actionlint").stdout == ""
