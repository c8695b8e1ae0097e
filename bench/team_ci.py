"""Turns each job of the simulated team into a shell script that clones as the job's service would."""

import json
import shlex
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Request:
    number: int
    target: str
    head: str
    is_fork: bool
    description: str = "A change.\n\n"
    failing: set[str] | None = None  # This is None until a job has run on the request as it is now.
    base: str = ""  # This is the base of its last job.

    @property
    def branch(self) -> str:
        return f"topic-{self.number}"


@dataclass
class Job:
    service: str  # It is GitHub, GitLab or plain.
    event: str  # It is trunk, branch, head, test merge or queue.
    commit: str
    branch: str
    request: Request | None = None
    target_tip: str = ""  # The job's commit was made for this commit of the target, or of the queue.
    merge_base: str = ""
    test_merge: str = ""
    has_event_file: bool = False
    kinds: set[str] = field(default_factory=set)

    @property
    def is_fork(self) -> bool:
        return bool(self.request and self.request.is_fork and self.event != "queue")

    @property
    def is_protected(self) -> bool:
        return self.branch.startswith("stable-")

    @property
    def description(self) -> str | None:
        """GitHub's queue does not see it."""
        is_hidden = (self.service, self.event) == ("GitHub", "queue")
        return self.request.description if self.request and not is_hidden else None


def github_variables(job: Job) -> dict[str, str]:
    ref, name, more = f"refs/heads/{job.branch}", "push", {}
    if job.event == "queue":
        name = "merge_group"
    elif job.request and job.event != "branch":
        ref, name = f"refs/pull/{job.request.number}/merge", "pull_request"
        more = {"GITHUB_BASE_REF": job.request.target, "GITHUB_HEAD_REF": job.branch}
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": name,
        "GITHUB_SHA": job.test_merge if name == "pull_request" else job.commit,
        "GITHUB_REF": ref,
        "GITHUB_REF_NAME": ref.split("/", 2)[2],
        "GITHUB_REF_TYPE": "branch",
        "GITHUB_REF_PROTECTED": str(job.is_protected).lower(),
        "GITHUB_BASE_REF": "",
    } | more


def github_event(job: Job, remote: Path, fork: Path) -> str:
    event: dict[str, object] = {"repository": {"default_branch": "main"}}
    if job.request and job.event == "queue":
        event["merge_group"] = {"base_ref": f"refs/heads/{job.request.target}", "base_sha": job.target_tip}
    elif job.request and job.event != "branch":
        source = fork if job.is_fork else remote
        event["pull_request"] = {
            "base": {
                "ref": job.request.target,
                "sha": job.target_tip,
                "repo": {"clone_url": remote.as_uri()},
            },
            "head": {"ref": job.branch, "sha": job.request.head, "repo": {"clone_url": source.as_uri()}},
        }
    return json.dumps(event)


def gitlab_variables(job: Job, remote: Path) -> dict[str, str]:
    variables = {
        "GITLAB_CI": "true",
        "CI_COMMIT_SHA": job.commit,
        "CI_DEFAULT_BRANCH": "main",
        "CI_PROJECT_ID": "2" if job.is_fork else "1",
        "CI_COMMIT_REF_PROTECTED": str(job.is_protected).lower(),
    }
    if not job.request or job.event == "branch":
        return variables | {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": job.branch}
    kinds = {"head": "detached", "test merge": "merged_result", "queue": "merge_train"}
    if job.is_fork:
        variables["PERFWARD_REMOTE"] = remote.as_uri()
    return variables | {
        "CI_PIPELINE_SOURCE": "merge_request_event",
        "CI_MERGE_REQUEST_IID": str(job.request.number),
        "CI_MERGE_REQUEST_EVENT_TYPE": kinds[job.event],
        "CI_MERGE_REQUEST_PROJECT_ID": "1",
        "CI_MERGE_REQUEST_PROJECT_URL": remote.as_uri().removesuffix(".git"),
        "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": job.request.branch,
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": job.request.target,
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "" if job.event == "head" else job.target_tip,
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": job.merge_base,
    }


def clone_lines(job: Job, origin: Path) -> list[str]:
    address = shlex.quote(origin.as_uri())
    if job.service == "plain":
        return [f"git clone -q --depth 1 -b {job.branch} {address} checkout", "cd checkout"]
    copy = job.branch
    if job.request and job.event in ("head", "test merge"):
        copy = f"requests/{job.request.number}"
    depth = 1 if job.service == "GitHub" else 20
    return [
        "git init -q -b unborn checkout",
        "cd checkout",
        f"git remote add origin {address}",
        f"git fetch -q --no-tags --depth {depth} origin +{job.commit}:refs/remotes/origin/{copy}",
        f"git checkout -q --detach {job.commit}",
    ]


def script(job: Job, perfward: Path, remote: Path, fork: Path) -> str:
    """It runs in an empty folder. On GitLab, the pipeline of a fork's request runs in the fork."""
    lines = ["set -e"]
    command = f"exec {shlex.quote(str(perfward))} gate --pull --push --format json"
    variables = {"READ_ONLY": "yes"} if job.is_fork else {}
    if job.service == "GitHub":
        variables |= {"CI": "true"} | github_variables(job)
    elif job.service == "GitLab":
        variables |= {"CI": "true"} | gitlab_variables(job, remote)

    if job.service == "GitHub" and job.has_event_file:
        lines.append(f"echo {shlex.quote(github_event(job, remote, fork))} >event.json")
        lines.append('export GITHUB_EVENT_PATH="$PWD/event.json"')
    if job.description is not None:
        lines.append(f"printf {shlex.quote(json.dumps(job.description)[1:-1])} >description.md")
        command += " --allow-file ../description.md"
    lines += clone_lines(job, fork if job.is_fork and job.service == "GitLab" else remote)
    if variables:
        lines.append(shlex.join(["export", *(f"{name}={value}" for name, value in variables.items())]))
    return "\n".join([*lines, command])
