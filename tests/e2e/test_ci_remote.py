"""A remote that misbehaves as hosted ones do: it replaces a request's merge commit, or fails for a moment."""

import pytest
from sharing import Server

ALLOW = "Slow down\n\nMetric Increase:\n    parse\n"
MERGE = "refs/pull/1/merge"


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path)
    server.base = server.add_suite("parse")
    server.publish()
    return server


def pad(repo, count):
    repo.call("sh", "-c", f"for n in $(seq {count}); do git commit -q --allow-empty -m Pad$n; done")
    return repo.commit()


def check_out_a_merge_that_is_then_replaced(server, message):
    author = server.author
    author.git("checkout", "-q", "-b", "topic", server.base)
    author.commit(message, {"cost": "1200\n"})
    pad(author, 12)

    def merge(title):
        author.git("checkout", "-q", "--detach", "main")
        author.git("merge", "-q", "--no-ff", "-m", title, "topic")
        server.publish(MERGE)

    merge("Merge")
    clone = server.checkout(MERGE)
    merge("Merge again")
    return clone


def test_a_replaced_merge_commit_keeps_its_allowances(server):
    server.gate()
    check_out_a_merge_that_is_then_replaced(server, ALLOW).perfward("gate", "--pull", "--strict")


def test_a_replaced_merge_commit_finds_a_baseline_behind_an_unmeasured_base(server):
    server.gate()
    pad(server.author, 2)
    server.publish()
    check_out_a_merge_that_is_then_replaced(server, "Slow down").perfward("gate", "--pull", status=1)


def test_a_replaced_merge_commit_is_deepened_though_another_tip_moves(server):
    server.gate()
    server.author.git("checkout", "-q", "-b", "other")
    other = pad(server.author, 100)
    server.publish("refs/heads/other")
    clone = check_out_a_merge_that_is_then_replaced(server, ALLOW)
    clone.perfward("gate", "--pull", "--strict", "--baseline", other)


@pytest.mark.parametrize("replaced", [False, True], ids=["deepen", "depth"])
def test_deepening_never_cuts_history_that_the_clone_has(server, replaced):
    """The first deepening of HEAD ends in the middle of what the clone has of main."""
    author = server.author
    pad(author, 40)
    server.gate()
    author.commit()
    server.publish()
    author.git("checkout", "-q", "--detach")
    pad(author, 2)
    server.publish(MERGE)
    clone = server.checkout(MERGE)
    clone.git("fetch", "-q", "--depth=30", "origin", "main:refs/remotes/origin/main")
    if replaced:
        server.bare.git("update-ref", "-d", MERGE)

    had = set(clone.git("rev-list", "origin/main").split())
    clone.perfward("pull")
    assert had <= set(clone.git("rev-list", "HEAD").split())
    clone.git("fsck", "--connectivity-only")


def test_an_edge_that_the_remote_has_dropped_does_not_fail_the_pull(server):
    server.gate()
    pad(server.author, 2)
    server.publish()
    clone = check_out_a_merge_that_is_then_replaced(server, "Slow down")
    server.bare.git("gc", "-q", "--prune=now")
    assert "Pulled 2 runs" in clone.perfward("pull").stdout


def fail_on(calls, tally, words):
    """Shell lines that count their calls in the file tally, and fail on those that match the pattern."""
    return f'echo >>"{tally}"\ncase $(wc -l <"{tally}") in {calls}) echo "{words}" >&2; exit 1;; esac\n'


def reject_pushes(server, calls, words):
    tally = server.bare.sandbox / "pushes"
    server.bare.write("hooks/pre-receive", "#!/bin/sh\n" + fail_on(calls, tally, words)).chmod(0o755)
    return tally


def break_fetches(clone, calls, words="error: RPC failed; HTTP 502"):
    tally = clone.sandbox / f"fetches-{clone.path.name}"
    script = f'#!/bin/sh\n{fail_on(calls, tally, words)}exec git upload-pack "$@"\n'
    program = clone.write(".git/upload-pack", script)
    program.chmod(0o755)
    clone.git("config", "remote.origin.uploadpack", program)
    return tally


def test_a_push_outlasts_a_passing_error(server):
    reject_pushes(server, "1|2", "Internal Server Error")
    server.checkout().perfward("gate", "--pull", "--must-push")
    assert len(server.note("main").splitlines()) == 1


@pytest.mark.parametrize(
    ("words", "tries"),
    [
        ("Internal Server Error", 4),
        ("Permission to a/b.git denied to github-actions[bot].", 1),
        ("Write access to repository not granted.", 1),
        ("You are not allowed to upload code.", 1),
        ("The requested URL returned error: 403", 1),
    ],
)
def test_only_a_lack_of_rights_is_final_at_once_and_blamed_on_a_fork(server, words, tries):
    tally = reject_pushes(server, "*", words)
    said = server.checkout().perfward("gate", "--push").stderr
    assert "refused the push" in said and words in said
    assert ("fork's pull request" in said) == (tries == 1)
    assert len(tally.read_text()) == tries


def test_fetches_outlast_passing_errors(server):
    server.gate()
    clone = server.checkout(depth=None)
    break_fetches(clone, "1|3")
    assert "Pulled 2 runs" in clone.perfward("pull").stdout
    clone.record({"lex": 1})
    assert "Pushed 1 run" in clone.perfward("push").stdout


@pytest.mark.parametrize(("words", "tries"), [("Bad Gateway", 4), ("Permission denied (publickey).", 1)])
def test_a_fetch_that_keeps_failing_ends(server, words, tries):
    clone = server.checkout(depth=None)
    tally = break_fetches(clone, "*", words)
    assert words in clone.perfward("pull", status=125).stderr
    assert len(tally.read_text()) == tries
