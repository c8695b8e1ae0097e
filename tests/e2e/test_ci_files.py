"""The steps of the shipped CI files, run as their services would, against a bare remote and a local stand-in
for each service's REST API."""

import base64
import http.server
import json
import os
import re
import shutil
import threading
from pathlib import Path

import pytest
import yaml
from runners import ACTION, EXAMPLES, GITLAB, UNTIMED, add_untimed_suite, expand, run_action, run_gitlab
from sharing import Server
from support import ROOT, Repo, needs, needs_exact

WORKFLOWS = ["github.yml", "github-shards.yml"]
TESTS = ["a", "b", "c", "d"]
DESCRIPTION = 'It\'s "slower" $(touch run) `touch run`\r\n\r\nMetric Increase:\r\n    a b c d\r\n'
TOKEN = "hush-hush"


def fork_of(server, clone, upstream):
    """Makes the clone a fork's, and gives the variables of a merge request's job there."""
    fork = clone.sandbox / f"fork-{server.clones}.git"
    clone.git("clone", "-q", "--bare", server.url, fork)
    clone.git("remote", "set-url", "origin", fork)
    return {
        "CI_PROJECT_ID": "2",
        "CI_MERGE_REQUEST_IID": "1",
        "CI_MERGE_REQUEST_PROJECT_ID": "1",
        "CI_MERGE_REQUEST_PROJECT_URL": upstream.removesuffix(".git"),
    }


def github(name, **variables):
    job = yaml.safe_load((EXAMPLES / name).read_text())["jobs"]["gate"]

    def run(server, ref, description):
        for shard in job.get("strategy", {}).get("matrix", {}).get("shard", [None]):
            clone = server.checkout(ref)
            given = job["steps"][-1].get("with", {})
            inputs = {key: expand(value, {"matrix.shard": shard}) for key, value in given.items()}
            yield clone, run_action(clone, inputs, description, **variables).returncode

    return run


def gitlab(server, ref, description):
    for shard in range(1, GITLAB["parallel"] + 1):
        env = {"CI_NODE_INDEX": str(shard), "CI_NODE_TOTAL": str(GITLAB["parallel"])}
        clone = server.checkout(ref, depth=20)
        if description is None:
            env["PERFWARD_REMOTE"] = server.url
        else:
            env |= fork_of(server, clone, server.url) | {"CI_MERGE_REQUEST_DESCRIPTION": description}
        yield clone, run_gitlab(clone, **env).returncode


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path)
    add_untimed_suite(server, "a")
    server.publish()
    return server


@pytest.fixture
def serve():
    """Starts a server on this machine for a class of handlers, and gives its address."""
    started = []

    def start(handler):
        web = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        started.append(web)
        return f"http://127.0.0.1:{web.server_port}"

    yield start
    for web in started:
        web.shutdown()
        web.server_close()


def path_without(place, *hidden):
    """A PATH with every program of the usual one, but for those that match the globs."""
    folder = place.sandbox / f"path-{len(list(place.sandbox.glob('path-*')))}"
    folder.mkdir()
    for source in map(Path, place.env["PATH"].split(":")):
        for program in source.glob("*"):
            if not any(map(program.match, hidden)) and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program)
    return str(folder)


def log_arguments(place, *programs):
    """Puts programs on PATH that log their arguments and run the real ones. Gives the log."""
    log, folder = place.write("../arguments.log", ""), place.sandbox / "spies"
    for name in programs:
        script = f'#!/bin/sh\necho {name} "$@" >>"{log}"\nexec "{shutil.which(name)}" "$@"\n'
        place.write(folder / name, script).chmod(0o755)
    place.env["PATH"] = f"{folder}:{place.env['PATH']}"
    return log


@pytest.mark.parametrize("service", [*map(github, WORKFLOWS), gitlab], ids=[*WORKFLOWS, "gitlab"])
@pytest.mark.slow
def test_main_records_and_a_fork_is_judged_with_its_description(tmp_path, service):
    def worst_status(ref, description=None):
        server.publish(ref)
        jobs = list(service(server, ref, description))
        assert not any((clone.path / "run").exists() for clone, _ in jobs)
        return max(status for _, status in jobs)

    server = Server(tmp_path)
    add_untimed_suite(server, *TESTS)
    assert worst_status("refs/heads/main") == 0
    assert sorted(line.split("\t")[11] for line in server.note("main").splitlines()) == TESTS

    server.author.commit("Slow down", {"cost": "1200\n"})
    server.publish("refs/pull/1/merge")
    server.make_read_only()
    assert worst_status("refs/pull/1/merge", "") == 1
    assert worst_status("refs/pull/1/merge", DESCRIPTION) == 0
    server.author.git("checkout", "-q", "HEAD~")
    assert worst_status("refs/heads/main") == 125


@pytest.mark.parametrize(("variables", "env"), [({}, "Linux-X64"), ({"PERFWARD_ENV": "clang"}, "clang")])
def test_the_action_takes_the_env_of_the_job_before_the_runners(server, variables, env):
    assert [status for _, status in github("github.yml", **variables)(server, "main", None)] == [0]
    assert server.note("main").split("\t")[6] == env


@pytest.mark.parametrize("run", [run_action, run_gitlab])
def test_a_job_fails_if_nothing_that_it_measures_is_gated(server, run):
    ini = f"{UNTIMED}counter = native\nevents = page-faults\n[test a]\nrun = true\n"
    server.author.commit(files={"perfward.ini": ini})
    server.publish()
    done = run(server.checkout())
    assert done.returncode == 125 and "has no option" not in done.log


def test_the_action_gates_a_project_in_a_subfolder(server):
    author, folder = server.author, "-my $(touch run) project"
    (author.path / folder).mkdir()
    author.git("mv", "--", "perfward.ini", "cost", folder)
    for cost, status in ("1000\n", 0), ("1200\n", 1):
        author.commit(files={f"{folder}/cost": cost})
        server.publish()
        clone = server.checkout()
        assert run_action(clone, {"working-directory": folder}).returncode == status
        assert not (clone.path / "run").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a checkout to another owner")
@pytest.mark.parametrize("settings", [".gitconfig", ".config/git/config", "named"])
def test_the_action_trusts_a_workspace_of_another_owner_and_no_more(server, settings):
    author, sandbox = server.author, server.author.sandbox
    local = ("-c", "protocol.file.allow=always")
    library = Repo.create(sandbox / "library", sandbox)
    library.git(*local, "submodule", "add", "-q", Repo.create(sandbox / "inner", sandbox).path)
    library.commit()
    author.git(*local, "submodule", "add", "-q", library.path, "a library")
    author.commit(files={"folder/file": "x"})
    author.commit()
    server.publish()
    clone = server.checkout()
    clone.git(*local, "submodule", "update", "-q", "--init", "--recursive")
    clone.call("chown", "-R", "12345", ".", library.path)

    # The remote can be found only through the user's own settings.
    text = f'[url "file://{sandbox}/"]\ninsteadOf = short:\n'
    theirs = clone.write(sandbox / "home" / settings, text)
    variables = {"PERFWARD_REMOTE": "short:remote.git", "GITHUB_WORKSPACE": clone.path}
    if settings == "named":
        variables["GIT_CONFIG_GLOBAL"] = theirs
    done = run_action(clone, {"options": "--against HEAD~1", "working-directory": "folder"}, **variables)
    assert done.returncode == 0, done.log
    assert "\ta\t" in server.note("main") and theirs.read_text() == text

    ours = clone.scratch / "perfward.gitconfig"
    trusted = author.git("config", "--file", ours, "--get-all", "safe.directory").splitlines()
    assert trusted == [str(clone.path / name) for name in ("", "a library", "a library/inner")]
    assert run_action(clone, {"working-directory": library.path}, **variables).returncode == 125
    assert "safe" not in ours.read_text()


def test_the_action_leaves_a_checkout_alone_that_git_accepts(server):
    clone = server.checkout()
    assert run_action(clone).returncode == 0
    assert not (clone.scratch / "perfward.gitconfig").exists() and not (clone.sandbox / "cache").exists()


def fresh_runner(clone, *hidden):
    """The variables of a runner that lacks perfward and the hidden programs, and apt too."""
    temp = clone.sandbox / f"temp-{clone.path.name}"
    temp.mkdir()
    return {
        "PATH": path_without(clone, "perfward", "apt*", "sudo", *hidden),
        "RUNNER_TEMP": temp,
        "GITHUB_ACTION_PATH": ROOT,
        "GITHUB_OUTPUT": temp / "output",
        "GITHUB_PATH": temp / "path",
    }


@needs_exact
@needs("meson", "valgrind")
@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_action_builds_once_and_then_needs_only_its_cache(tmp_path):
    server = Server(tmp_path)
    ini = "[settings]\ncounter = exact\n[test a]\nrun = sh work\n"
    server.author.commit(files={"perfward.ini": ini, "work": "exit 0\n"})
    server.publish()

    # A failed gate does not keep the build from being saved. The job's own flags do not reach that build.
    clone = server.checkout()
    done = run_action(
        clone, {"options": "--strict"}, timeout=1000, CFLAGS="--no-such-flag", **fresh_runner(clone)
    )
    assert done.returncode == 1, done.log
    (kept,) = (tmp_path / "cache").iterdir()

    for work, status in ("exit 0\n", 0), ("for n in $(seq 999); do :; done\n", 1):
        server.author.commit(files={"work": work})
        server.publish()
        clone = server.checkout()
        done = run_action(clone, **fresh_runner(clone, "*cc", "clang*", "meson", "ninja", "valgrind*"))
        assert done.returncode == status and "tools/packages" not in done.log, done.log
    assert "instructions:exact" in done.log

    # Where the exact counter cannot be built, a cached perfward needs Valgrind for cachegrind.
    (kept / "libexec/perfward/perfward-exact").unlink()
    clone = server.checkout()
    done = run_action(clone, **fresh_runner(clone, "valgrind*"))
    assert done.returncode == 1 and "install Valgrind" in done.log


def test_the_action_does_not_build_where_valgrind_cannot_be_installed(server):
    clone = server.checkout()
    runner = fresh_runner(clone, "valgrind*", "dpkg-query")
    for name, line in {
        "dpkg-query": "case $* in *valgrind) exit 1;; esac; echo installed",
        "apt-get": "case $* in *valgrind*) exit 100;; esac",
        "sudo": 'exec "$@"',
    }.items():
        clone.write(Path(runner["PATH"], name), f"#!/bin/sh\n{line}\n").chmod(0o755)
    done = run_action(clone, **runner)
    assert done.returncode == 1 and "cannot install; as root, run: apt-get install valgrind" in done.log
    assert not (clone.sandbox / "cache").exists()


def test_the_cache_key_follows_the_source_and_not_its_place(place):
    def key(root):
        return place.call(root / "tools/action-install", "key").stdout

    for name in "cmd", "schema", "src", "tools":
        shutil.copytree(ROOT / name, place.path / name)
    for name in "meson.build", "meson_options.txt":
        shutil.copy(ROOT / name, place.path)
    assert key(place.path) == key(ROOT) and os.uname().machine in key(ROOT)
    place.write("src/util/text.c", "")
    assert key(place.path) != key(ROOT)


class Service:
    """A main branch whose head is a slower squash, and an API that knows what `answers` holds by path."""

    def __init__(self, server, serve):
        service = self
        self.server, self.answers, self.asked = server, {}, []

        class Api(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                service.asked.append(self.path)
                known = all(self.headers[name] == value for name, value in service.headers.items())
                answer = service.answers.get(self.path) if known else None
                self.send_response(404 if answer is None else 200)
                self.end_headers()
                self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

        self.url = serve(Api)
        self.commit = server.author.head()
        assert self.run(token="").returncode == 0
        self.commit = server.author.commit("Squash", {"cost": "1200\n"})
        server.publish()

    def run(self, token=TOKEN, hidden=None, **variables):
        clone = self.server.checkout()
        arguments = log_arguments(clone, "curl", "jq")
        if hidden:
            variables["PATH"] = path_without(clone, hidden)
        done = self.job(clone, token, variables)
        assert TOKEN not in done.log + arguments.read_text() and not (clone.path / "run").exists()
        return done


class GitHub(Service):
    headers = {"Authorization": f"Bearer {TOKEN}", "X-GitHub-Api-Version": "2022-11-28"}
    url_variable = "GITHUB_API_URL"

    def job(self, clone, token, variables):
        given = {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "a/b", "GITHUB_SHA": self.commit}
        return run_action(clone, token=token, **(given | variables))

    def answer(self, requests, commit=None):
        self.answers[f"/repos/a/b/commits/{commit or self.commit}/pulls"] = requests

    def request(self, commit, merged=True, text=DESCRIPTION):
        return {
            "merge_commit_sha": commit,
            "merged_at": "2026-01-01T00:00:00Z" if merged else None,
            "body": text,
        }


class GitLab(Service):
    headers = {"JOB-TOKEN": TOKEN}
    url_variable = "CI_API_V4_URL"

    def job(self, clone, token, variables):
        given = {"CI_API_V4_URL": self.url, "CI_PROJECT_ID": "1", "CI_COMMIT_SHA": self.commit}
        return run_gitlab(clone, ("bash", "-eo", "pipefail"), CI_JOB_TOKEN=token, **(given | variables))

    def answer(self, requests):
        self.answers[f"/projects/1/repository/commits/{self.commit}/merge_requests"] = requests

    def request(self, commit, merged=True, text=DESCRIPTION, field="squash_commit_sha"):
        commits = {"sha": "1" * 40, "merge_commit_sha": None, "squash_commit_sha": None, field: commit}
        return commits | {"state": "merged" if merged else "opened", "description": text}


needs_api = needs("curl", "jq")
each_service = pytest.mark.parametrize("kind", [GitHub, GitLab])


@needs_api
@each_service
def test_a_squash_is_allowed_by_the_description_of_its_own_request_only(server, serve, kind):
    service = kind(server, serve)
    others = [service.request("2" * 40), service.request(service.commit, merged=False)]
    service.answer([*others, service.request(service.commit, text=None)])
    done = service.run()
    assert done.returncode == 1 and "could not be read" not in done.log
    service.answer([*others, service.request(service.commit)])
    assert service.run().returncode == 0


@needs_api
@each_service
def test_a_description_that_cannot_be_read_is_one_line_and_the_gate_goes_on(server, serve, kind):
    service = kind(server, serve)
    for answer, hidden in (None, None), (b"<html>", None), ([], "curl"), ([], "jq"):
        service.answer(answer)
        done = service.run(hidden=hidden)
        assert done.log.count("could not be read, so its") == 1 and not re.search("curl:|jq:", done.log)
        assert done.returncode == 1 and "runtime/size" in done.log


@needs_api
@each_service
def test_the_api_is_not_asked_without_its_address_or_a_token_or_for_an_open_request(server, serve, kind):
    service = kind(server, serve)
    open_request = {"GITHUB_EVENT_NAME": "pull_request"} if kind is GitHub else {"CI_MERGE_REQUEST_IID": "1"}
    for variables in {"token": ""}, {service.url_variable: ""}, open_request:
        done = service.run(CI_MERGE_REQUEST_PROJECT_ID="1", **variables)
        assert done.returncode == 1 and "could not be read, so its" not in done.log
    assert service.asked == []


@needs_api
@pytest.mark.parametrize("field", ["merge_commit_sha", "sha"])
def test_gitlab_finds_a_merge_commit_and_a_fast_forward(server, serve, field):
    service = GitLab(server, serve)
    service.answer([service.request(service.commit, field=field)])
    assert service.run().returncode == 0


@needs_api
def test_github_reads_each_request_of_a_push_and_hides_the_token_from_the_tests(server, serve):
    service = GitHub(server, serve)
    squash, author = service.commit, server.author
    service.commit = author.commit(
        files={
            "perfward.ini": (author.path / "perfward.ini").read_text() + "[test env]\nrun = sh show\n",
            "show": "env >../seen\n",
        }
    )
    server.publish()
    service.answer([service.request(squash)], squash)
    service.answer([service.request(service.commit, text="```\nnever closed")])
    event = author.write("../event.json", json.dumps({"commits": [{"id": squash}, {"id": service.commit}]}))
    assert service.run(GITHUB_EVENT_PATH=event).returncode == 0
    assert len(service.asked) == 2 and TOKEN not in (author.sandbox / "seen").read_text()


@needs_api
def test_github_reads_the_request_that_a_merge_queue_tries(server, serve):
    service = GitHub(server, serve)
    service.answers["/repos/a/b/pulls/7"] = service.request(None, merged=False)
    ref = f"refs/heads/gh-readonly-queue/release/pr-1-a/pr-7-{'3' * 40}"
    assert service.run(GITHUB_EVENT_NAME="merge_group", GITHUB_REF=ref).returncode == 0


def test_a_fork_reads_a_private_upstream_with_its_job_token(server, serve):
    password = base64.b64encode(f"gitlab-ci-token:{TOKEN}".encode()).decode()

    class Private(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != f"Basic {password}":
                self.send_response(401)
                self.send_header("WWW-Authenticate", "Basic")
                self.end_headers()
                return
            path, _, query = self.path.partition("?")
            cgi = {
                "GIT_PROJECT_ROOT": server.bare.sandbox,
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers["Content-Type"] or "",
            }
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            answer = server.bare.call("git", "http-backend", env=cgi, input=body, text=False, status=None)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)

        do_POST = do_GET

    assert run_gitlab(server.checkout()).returncode == 0
    server.author.commit("Slow down", {"cost": "1200\n"})
    server.publish("refs/merge-requests/1/head")
    clone = server.checkout("refs/merge-requests/1/head", depth=20)
    variables = fork_of(server, clone, f"{serve(Private)}/remote.git")

    # The job's own settings stay in force, but its helper is not given the token to keep.
    trace, kept = clone.sandbox / "trace", clone.sandbox / "credentials"
    variables |= {"GIT_TRACE": trace, "GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "credential.helper"}
    variables["GIT_CONFIG_VALUE_0"] = f"store --file {kept}"
    assert "Authentication failed" in run_gitlab(clone, CI_JOB_TOKEN="wrong", **variables).log
    done = run_gitlab(clone, CI_JOB_TOKEN=TOKEN, **variables)
    assert done.returncode == 1, done.log
    assert TOKEN not in done.log + trace.read_text() and not kept.exists()


def test_a_gitlab_runner_that_keeps_its_folder_forgets_a_failed_request(server):
    assert run_gitlab(server.checkout()).returncode == 0
    ref, clone = "refs/merge-requests/1/head", None
    for files in {"cost": "1200\n"}, {"README": "Words\n"}:
        server.author.commit(files=files)
        server.publish(ref)
        if clone and GITLAB["variables"].get("GIT_STRATEGY") != "clone":
            clone.git("fetch", "-q", "origin", ref)
            clone.git("checkout", "-q", "FETCH_HEAD")
        else:
            clone = server.checkout(ref, depth=20)
        request = {"CI_MERGE_REQUEST_IID": "1", "CI_PROJECT_ID": "1", "CI_MERGE_REQUEST_PROJECT_ID": "1"}
        assert run_gitlab(clone, **request).returncode == 1


@needs("actionlint")
def test_actionlint_accepts_the_workflows_and_the_steps_of_the_action(repo):
    repo.write("tools/perfward/action.yml", (ROOT / "action.yml").read_text())
    # It does not look into a composite action, so the steps are put in a workflow too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    folder = repo.write(".github/workflows/steps.yml", yaml.safe_dump(steps)).parent
    for path in EXAMPLES.glob("github*.yml"):
        shutil.copy(path, folder)
    assert repo.call("actionlint").stdout == ""
