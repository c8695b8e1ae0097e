"""perfward comment against each forge's API: one comment, whatever happens on the way."""

import json
import shutil

import pytest
from forges import TOKEN, Fault, GitHub, GitLab
from support import needs

pytestmark = needs("curl")
OLD, NEW = "1" * 40, "2" * 40


@pytest.fixture(params=[GitHub, GitLab])
def forge(request):
    with request.param() as forge:
        yield forge


only_github = pytest.mark.parametrize("forge", [GitHub], indirect=True)
only_gitlab = pytest.mark.parametrize("forge", [GitLab], indirect=True)


@pytest.fixture
def comment(place, forge):
    """Runs the job of a push, which becomes the request's head unless the job is late."""

    def run(*words, head=OLD, test="parse", pipeline=1, late=False, env=None, **options):
        result = {"env": "ci", "test": test, "way": "normal", "metric": "runtime/size", "pass": True}
        results = [result | {"verdict": "new", "actual": 1}]
        place.write("report.json", json.dumps({"commit": head, "pass": True, "results": results}))
        forge.head = forge.head if late else head
        env = forge.job(place, head, pipeline) if env is None else env
        done = place.perfward("comment", "report.json", *words, env=env, **options)
        assert "0123456789" not in done.stdout + done.stderr
        return done

    return run


def test_each_push_updates_the_one_comment(forge, comment):
    assert comment().stdout == "Posted a comment on request 7.\n"
    assert comment().stdout == "The comment is up to date on request 7.\n"
    assert comment(head=NEW, test="lexer", pipeline=2).stdout == "Updated the comment on request 7.\n"
    (body,) = forge.bodies()
    assert "`lexer`" in body and "`parse`" not in body and "push of 2222222222" in body
    assert forge.writes() == ["POST", forge.update]


def test_a_dry_run_prints_what_would_be_posted_and_calls_nothing(forge, comment):
    shown = comment("--dry-run").stdout
    assert forge.calls == []
    comment()
    assert forge.bodies() == [shown.rstrip()]


def test_each_key_has_its_own_comment(forge, comment):
    for test in "first", "second":
        for key in "arm", "arm64", "arm--":
            comment("--key", key, test=f"{test}-{key}")
    assert [body.split("`")[1] for body in forge.bodies()] == ["arm", "arm64", "arm--"]
    assert all("second" in body for body in forge.bodies())
    assert "--key takes" in comment("--key", "a -->", status=125).stderr


def test_comments_that_copy_the_marker_are_left_alone_and_block_nothing(forge, comment):
    newer = comment("--dry-run", pipeline=99).stdout
    forge.add(newer, "stranger")
    forge.add(newer, "other[bot]")
    forge.add("> " + newer, forge.login)
    forge.comments.append({"id": 5, "body": newer, forge.author_key[0]: None})
    others = forge.bodies()
    comment()
    comment(test="lexer")
    assert forge.bodies()[:-1] == others and "`lexer`" in forge.bodies()[-1]


@only_github
def test_a_users_token_does_not_take_the_comment_of_the_jobs_token(forge, comment):
    comment()
    forge.login = "someone"
    comment(test="lexer")
    assert comment(test="printer").stderr == ""
    assert ["`parse`" in body for body in forge.bodies()] == [True, False]


@only_github
def test_an_apps_token_keeps_one_comment_and_is_told_how_to_do_better(forge, comment):
    forge.login = "an-app[bot]"
    comment()
    assert "--author" in comment(test="lexer").stderr
    assert [(one["id"], "`lexer`" in one["body"]) for one in forge.comments] == [(forge.last_id - 1, True)]
    forge.calls.clear()
    comment("--author", forge.login)
    assert forge.writes() == ["PATCH"]


def test_a_late_job_does_not_overwrite_a_newer_report(forge, comment):
    comment(head=NEW, pipeline=5)
    newer = forge.bodies()
    assert "Nothing was posted" in comment(head=OLD, pipeline=6, late=True).stdout
    assert "Nothing was posted" in comment(head=NEW, pipeline=4, test="lexer").stdout
    forge.faults = [Fault("GET", 403, path=forge.request_path)]
    assert "Nothing was posted" in comment(head=OLD, pipeline=4, late=True).stdout
    assert forge.bodies() == newer
    assert "Updated" in comment(head=OLD, pipeline=7).stdout  # a forced push back


def test_flags_stand_in_for_every_variable(place, forge, comment):
    repository = "a/b" if forge.name == "github" else "1"
    words = ["--service", forge.name, "--api", forge.url + "/", "--repository", repository, "--request", "7"]
    words += ["--token-file", place.write("token", TOKEN + "\r\n")]
    comment(*words, head=NEW, env={})
    done = comment(*words, head=OLD, late=True, env={})
    assert "may not be of the request's head" in done.stderr and "Nothing was posted" in done.stdout
    assert len(forge.comments) == 1


@only_gitlab
def test_gitlab_takes_a_projects_path_and_a_test_merge(place, forge, comment):
    forge.head = NEW
    comment(late=True, env=forge.job(place, OLD) | {"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": NEW})
    assert "✅" in forge.bodies()[0] and "push of 2222222222" in forge.bodies()[0]
    comment("--repository", "group/name", status=125)
    assert forge.calls[-1][1].startswith("/api/v4/projects/group%2Fname/merge_requests/7/notes")


@only_github
def test_github_finds_the_request_by_its_ref_and_takes_gh_token(place, forge, comment):
    comment(env=forge.job(place, OLD) | {"GITHUB_EVENT_PATH": "", "GITHUB_TOKEN": "", "GH_TOKEN": TOKEN})
    assert len(forge.comments) == 1


@only_github
def test_what_is_lacking_is_named_before_any_call(place, forge, comment):
    job = forge.job(place, OLD)
    for changes, cause in [
        ({"GITHUB_TOKEN": ""}, "set GITHUB_TOKEN"),
        ({"GITHUB_TOKEN": f"{TOKEN}\nX: 1"}, "control character"),
        ({"GITHUB_REPOSITORY": ""}, "set GITHUB_REPOSITORY"),
        ({"GITHUB_API_URL": forge.url.replace("//", "//user:0123456789@")}, "malformed"),
        ({"GITHUB_EVENT_PATH": "", "GITHUB_REF": ""}, "--request"),
    ]:
        assert cause in comment(env=job | changes, status=125).stderr
    push = job | {"GITHUB_EVENT_PATH": "", "GITHUB_REF": "refs/heads/main"}
    assert "not for a request" in comment(env=push).stdout
    assert "install curl" in comment(env=job | {"PATH": str(place.path)}, status=125).stderr
    assert forge.calls == []


def test_the_comment_is_found_on_a_later_page(forge, comment):
    for number in range(250):
        forge.add(f"Remark {number}", "stranger")
    comment()
    comment(test="lexer")
    assert len(forge.comments) == 251 and "`lexer`" in forge.bodies()[-1]


def test_the_token_follows_no_link_or_redirect_to_another_origin(place, forge, comment):
    place.write(place.sandbox / "home/.curlrc", "location-trusted\nverbose\n")
    with type(forge)() as other:
        for _ in range(100):
            forge.add("Remark", "stranger")
        forge.link_origin = other.origin
        comment()
        comment(test="lexer")
        assert len(forge.comments) == 101
        for place_there in other.url, f"{forge.origin}@{other.url[7:]}", other.url[5:]:
            forge.faults = [Fault("GET", 302, {"Location": place_there + forge.request_path})]
            assert "redirected away" in comment(status=125).stderr
        assert other.calls == []


def test_a_redirect_within_the_api_keeps_the_method_and_the_body(forge, comment):
    forge.faults = [
        Fault("GET", 301, {"Location": forge.url + forge.request_path}),
        Fault("POST", 307, {"Location": forge.prefix + forge.comments_path}),
    ]
    comment()
    assert len(forge.comments) == 1 and forge.faults == []
    forge.faults = [Fault("GET", 301, {"Location": forge.url + forge.request_path}) for _ in range(9)]
    assert "too often" in comment(status=125).stderr


@only_github
def test_pages_that_go_round_are_an_error(forge, comment):
    link = {"Link": f'<{forge.url}{forge.comments_path}?page=2>; rel="next"'}
    forge.faults = [Fault("GET", 200, link, [{}], path="comments") for _ in range(9)]
    assert "do not end" in comment(status=125).stderr and forge.writes() == []


def test_a_rate_limit_is_waited_for_by_the_servers_clock(forge, comment):
    prefix, status = ("x-ratelimit", 403) if forge.name == "github" else ("RateLimit", 429)
    date = {"Date": "Sun, 09 Sep 2001 01:46:40 GMT"}
    forge.faults = [
        Fault("GET", status, date | {f"{prefix}-remaining": 0, f"{prefix}-reset": 1_000_000_000}),
        Fault("POST", status, {"Retry-After": 0}),
    ]
    waits = [line.rsplit("; ")[-1] for line in comment().stderr.splitlines()]
    assert waits == ["trying again in 1 s", "trying again in 0 s"] and len(forge.comments) == 1


@only_github
def test_a_wait_past_the_budget_is_not_begun(forge, comment):
    date = {"Date": "Sun, 09 Sep 2001 01:46:40 GMT"}
    for fault, seconds in [
        (Fault("GET", 429, {"Retry-After": 3600}), 3600),
        (Fault("GET", 429, date | {"Retry-After": "Sun, 09 Sep 2001 01:48:40 GMT"}), 120),
        (Fault("GET", 403, body={"message": "You have exceeded a secondary rate limit."}), 60),
    ]:
        forge.faults, forge.calls = [fault], []
        assert f"holds for {seconds} s more" in comment("--wait", "30", status=125).stderr
        assert len(forge.calls) == 1
    forge.faults = [Fault("GET", 429, {"Retry-After": 0}) for _ in range(9)]
    assert "held for 5 tries" in comment(status=125).stderr


@pytest.mark.parametrize(("status", "takes_effect"), [(None, True), (502, True), (502, False)])
@only_gitlab
def test_a_post_of_unknown_outcome_leaves_one_comment(forge, comment, status, takes_effect):
    forge.faults = [Fault("POST", status, body=b"<html>", takes_effect=takes_effect)]
    assert "Posted" in comment().stdout
    assert len(forge.comments) == 1 and forge.writes() == ["POST"] * (2 - takes_effect)


@only_github
def test_a_lost_post_is_found_though_its_author_is_not_known(forge, comment):
    forge.login, forge.faults = "an-app[bot]", [Fault("POST", None, takes_effect=True)]
    comment()
    assert forge.writes() == ["POST"]


@pytest.mark.parametrize(("pipeline", "winner"), [(1, "`parse`"), (3, "`rival`")])
def test_two_jobs_that_post_at_once_leave_the_newer_report(forge, comment, pipeline, winner):
    rival = comment("--dry-run", test="rival", pipeline=pipeline).stdout
    forge.before_post = lambda: forge.add(rival, forge.login)
    comment(pipeline=2)
    assert [winner in body for body in forge.bodies()] == [True]


@only_github
def test_an_outage_is_tried_again_and_a_deleted_comment_is_replaced(forge, comment):
    comment()
    forge.faults = [Fault("PATCH", 503)]
    assert "Updated" in comment(test="lexer").stdout
    forge.faults = [Fault("PATCH", 500)]
    assert "answered 500" in comment("--wait", "0.5", status=125).stderr
    forge.faults, forge.before_post = [Fault("PATCH", 404)], forge.comments.clear
    assert "Posted" in comment().stdout and len(forge.comments) == 1


def test_a_service_that_is_down_is_an_error(place):
    with GitHub() as forge:
        job = forge.job(place, OLD)
    done = place.perfward("comment", "--wait", "0.5", "-", input="{}", env=job, status=125)
    assert f"GET {forge.url}{forge.request_path}: curl: (7)" in done.stderr


def test_a_refusal_is_explained_without_the_token(place, forge, comment):
    for fault, said in [
        (Fault("POST", 403, body={"message": f"\x1b[2J{TOKEN} may not"}), r"403: \x1b[2J[token] may not"),
        (Fault("POST", 400, body={"message": {"note": ["is too long"]}}), "is too long"),
        (Fault("GET", 401), "has expired"),
        (Fault("GET", 200, body=b"<html>Sign in"), "not JSON"),
    ]:
        forge.faults = [fault]
        assert said in comment(status=125).stderr
    assert "the request's number" in comment("--request", "8", status=125).stderr
    assert forge.comments == []


def test_no_child_has_a_token_among_its_arguments_or_variables(repo, forge):
    log, spies = repo.sandbox / "seen", repo.sandbox / "spies"
    for name in "curl", "git":
        script = f'#!/bin/sh\n{{ echo ran {name} "$@"; env; }} >>{log}\nexec {shutil.which(name)} "$@"\n'
        repo.write(spies / name, script).chmod(0o755)
    repo.record({"parse": 1000})
    forge.head = repo.commit()
    repo.record({"parse": 200000})
    tokens = dict.fromkeys(["GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN"], TOKEN)
    env = forge.job(repo, forge.head) | tokens | {"PATH": f"{spies}:{repo.env['PATH']}"}
    repo.perfward("comment", env=env)
    assert "❌" in forge.bodies()[0]
    seen = log.read_text()
    assert "ran curl" in seen and "ran git" in seen and "hush" not in seen


def test_a_missing_report_replaces_a_green_comment(place, forge, comment):
    comment()
    forge.head = NEW
    done = place.perfward("comment", "absent.json", env=forge.job(place, NEW, 2), status=125)
    assert "absent.json" in done.stderr and ["❌" in body for body in forge.bodies()] == [True]


@only_github
def test_the_job_after_a_forks_finds_the_request_by_its_head_alone(place, forge, comment):
    def follow(*words, head=OLD, **changes):
        return comment(*words, late=True, env=forge.job_after_fork(place, head, **changes)).stdout

    forge.head = OLD
    assert "no open request" in follow(head=NEW)
    assert "no open request" in follow(head_repository={"full_name": "fork/third"})
    assert "no open request" in follow(head_repository=None)
    assert "no open request" in follow("--request", "6")
    assert "not for a request" in follow(event="push")
    assert forge.writes() == []
    assert follow() == "Posted a comment on request 7.\n"
    assert "actions/runs/5)" in forge.bodies()[0]

    forge.faults = [Fault("GET", 200, body=[forge.request(7), forge.request(8)])]
    assert "7 or of 8" in comment(env=forge.job_after_fork(place, OLD), status=125).stderr
