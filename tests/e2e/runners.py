"""Runs the steps of the shipped CI files as the services' runners would. Folders in the sandbox stand for
the cache and the artifacts."""

import re
import shutil
from collections import defaultdict
from pathlib import Path

import yaml
from support import PATIENCE_S, ROOT

EXAMPLES = ROOT / "examples/ci"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
GITLAB_JOBS = yaml.safe_load((EXAMPLES / "gitlab-ci.yml").read_text())
GITLAB = GITLAB_JOBS["performance"]

# The files ask for --full. A test of them must not depend on time, nor on the variables that --steady hides.
UNTIMED = "[settings]\npaired = false\ncosts = false\nsteady = false\n"


def add_untimed_suite(server, *tests, run="true"):
    server.add_suite(*tests)
    ini = (server.author.path / "perfward.ini").read_text().replace("[settings]\n", UNTIMED)
    server.author.write("perfward.ini", ini.replace("run = true", f"run = {run}"))
    server.author.git("commit", "-qa", "--amend", "--no-edit")


def expand(text, context):
    return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: str(context[match[1]]), str(text))


def holds(condition, context, has_failed):
    """Evaluates a step's 'if', which may join !cancelled() and comparisons with text by &&."""
    terms = condition.removeprefix("${{ ").removesuffix(" }}").split(" && ")
    if has_failed and "!cancelled()" not in terms:
        return False
    comparisons = (re.fullmatch(r"(\S+) ([!=])= '(.*)'", term) for term in terms if term != "!cancelled()")
    return all((context[term[1]] == term[3]) == (term[2] == "=") for term in comparisons)


def use_action(step, context, sandbox):
    """Does what GitHub's own actions would."""
    name = step["uses"].split("@")[0]
    given = {key: expand(value, context) for key, value in step["with"].items()}
    path, cache, artifacts = Path(given["path"]), sandbox / "cache", sandbox / "artifacts"
    if name == "actions/cache/save":
        shutil.copytree(path, cache / given["key"])
    elif name == "actions/upload-artifact":
        assert not re.search(r'[":<>|*?\\/]', given["name"])
        (artifacts / given["name"]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, artifacts / given["name"])
    elif name == "actions/download-artifact":
        for artifact in artifacts.glob(given["pattern"]):
            shutil.copytree(artifact, path / artifact.name)
    elif (cache / given["key"]).exists():
        shutil.copytree(cache / given["key"], path)
        context[f"steps.{step['id']}.outputs.cache-hit"] = "true"


def take_lines(path):
    if not path or not path.exists():
        return []
    lines = path.read_text().splitlines()
    path.unlink()
    return lines


def run_action(clone, inputs=None, description=None, token="", timeout=PATIENCE_S, **variables):
    """Gives the result of the last script that ran, with the output of all as `log`."""
    runner = {
        "CI": "true",
        "RUNNER_TEMP": str(clone.scratch),
        "RUNNER_OS": "Linux",
        "RUNNER_ARCH": "X64",
        "GITHUB_EVENT_NAME": "push" if description is None else "pull_request",
        "GITHUB_STEP_SUMMARY": str(clone.scratch / "summary.md"),
        "GITHUB_OUTPUT": clone.scratch / "output",
    } | variables
    context = defaultdict(str, {"github.event.pull_request.body": description or "", "github.token": token})
    context |= {"github.event_name": runner["GITHUB_EVENT_NAME"], "runner.temp": runner["RUNNER_TEMP"]}
    for key, spec in ACTION["inputs"].items():
        context[f"inputs.{key}"] = (inputs or {}).get(key, spec["default"])

    log, has_failed = "", False
    for step in ACTION["runs"]["steps"]:
        if not (holds(step["if"], context, has_failed) if "if" in step else not has_failed):
            continue
        if "uses" in step:
            use_action(step, context, clone.sandbox)
            continue
        assert "${{" not in step["run"]
        env = runner | {key: expand(value, context) for key, value in step.get("env", {}).items()}
        done = clone.call("bash", "-eo", "pipefail", "-c", step["run"], env=env, status=None, timeout=timeout)
        done.log = log = log + done.stdout + done.stderr
        has_failed |= done.returncode != 0
        for line in take_lines(runner["GITHUB_OUTPUT"]):
            name, value = line.split("=", 1)
            context[f"steps.{step['id']}.outputs.{name}"] = value
        for folder in take_lines(runner.get("GITHUB_PATH")):
            runner["PATH"] = f"{folder}:{runner['PATH']}"
    return done


def run_gitlab(clone, shell=("sh", "-e"), job=GITLAB, **variables):
    env = job["variables"] | variables
    done = clone.call(*shell, "-c", "\n".join(job["script"]), env=env, status=None)
    for report in job.get("artifacts", {}).get("reports", {}).values():
        assert (clone.path / report).exists() or done.returncode == 125
    done.log = done.stdout + done.stderr
    return done
