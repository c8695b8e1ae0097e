"""Runs travel through a bare remote as git notes."""

import http.server
import os
import signal
import sqlite3
import subprocess
import threading

import pytest
from sharing import NOTES, Server
from support import wait_for

LINE = "local\tparse\tnormal\truntime/instructions:u\t{}"


@pytest.fixture
def server(tmp_path):
    return Server(tmp_path)


def values(repo):
    return sorted(row["value"] for row in repo.samples())


def pulled(server):
    clone = server.checkout()
    clone.perfward("pull")
    return clone


def import_commits(repo, commits, tests):
    rows = (
        f"{c:040x},local,t{t},normal,runtime/m,{c + t}\n" for c in range(1, commits + 1) for t in range(tests)
    )
    repo.perfward("import", repo.write("../many.csv", "commit,env,test,way,metric,value\n" + "".join(rows)))


def test_every_field_arrives(server):
    name = os.fsdecode(b"tab\t line\n \\e \xff \xc3\xa9 ")
    server.author.perfward("run", "-n", name, "-r", "2", "--counter", "native", "--stat", "x=0.1", "true")
    server.author.perfward("run", "--counter", "native", "false", status=1)
    assert "Pushed 2 runs on 1 commit to origin" in server.author.perfward("push").stdout
    assert pulled(server).samples() == server.author.samples()


def test_a_mirror_clone_pushes_its_notes_and_nothing_else(server):
    server.author.git("config", "remote.origin.mirror", "true")
    server.author.git("branch", "private")
    import_commits(server.author, 1, 1)
    server.author.perfward("push")
    assert server.bare.git("for-each-ref", "--format=%(refname:short)").split() == ["main", "notes/perfward"]


def test_a_push_address_of_another_repository_is_named_as_the_obstacle(server):
    fork = server.bare.sandbox / "fork.git"
    server.author.git("init", "-q", "--bare", fork)
    server.author.git("remote", "set-url", "--push", "origin", fork)
    import_commits(server.author, 1, 1)
    server.author.perfward("push", fork)
    import_commits(server.author, 2, 1)
    assert "pushurl" in server.author.perfward("push", status=125).stderr
    assert "Pushed" in server.author.perfward("push", fork).stdout


@pytest.mark.slow
def test_sixteen_shards_at_once_lose_and_double_nothing(server):
    shards = [server.checkout() for _ in range(16)]
    for shard in shards:
        shard.perfward("run", "-n", "same", "--counter", "native", "--stat", "x=7", "true")
    pushes = [shard.start("push", stdout=subprocess.DEVNULL) for shard in shards]
    assert [push.wait() for push in pushes] == [0] * 16
    assert [row["value"] for row in pulled(server).samples() if row["metric"] == "runtime/x"] == [7] * 16
    assert server.bare.git("rev-list", "--count", NOTES) == "16"


def test_both_ways_move_only_what_is_new(server):
    author, reader = server.author, server.checkout()
    author.record({"parse": [5, 5]})
    author.perfward("push")
    assert "Pulled 1 run on 1 commit" in reader.perfward("pull").stdout
    assert "Nothing new" in reader.perfward("pull").stdout
    for repo in author, reader:
        trace = repo.perfward("push", env={"GIT_TRACE": repo.sandbox / "trace"})
        assert "Nothing new to push" in trace.stdout
    assert "cat-file" not in (author.sandbox / "trace").read_text()
    author.record({"lex": 6})
    author.perfward("push")
    assert "Pulled 1 run " in reader.perfward("pull").stdout
    assert values(reader) == [5, 5, 6]


def test_an_older_run_imported_after_a_push_is_pushed(server):
    other = server.checkout()
    other.record({"early": 1})
    server.author.record({"late": 2})
    server.author.perfward("push")
    server.author.perfward("import", other.path / ".git/perfward/store.db")
    server.author.perfward("push")
    other.perfward("push")
    assert len(server.note("main").splitlines()) == 2


def test_modified_files_and_labels_stay_here(server, place):
    server.author.commit(files={"file": "x"})
    server.author.record({"parse": 1}, env="x")
    server.author.perfward("push")
    before = server.bare.git("rev-parse", NOTES)
    server.author.write("file", "edited")
    server.author.record({"secret": 2})
    place.record({"labelled": 3})
    server.author.perfward("import", place.path / ".perfward/store.db")
    assert "modified files and under labels stay here" in server.author.perfward("push", "--all").stdout
    assert server.bare.git("rev-parse", NOTES) == before


@pytest.mark.parametrize(("commits", "tests"), [(1, 5000), (500, 2)])
def test_any_amount_takes_few_git_processes_and_needs_no_commits(server, commits, tests):
    import_commits(server.author, commits, tests)
    trace = server.author.sandbox / "trace"
    server.author.perfward("push", env={"GIT_TRACE": trace})
    clone = server.checkout()
    clone.perfward("pull", env={"GIT_TRACE": trace})
    assert len(clone.samples()) == commits * tests
    assert trace.read_text().count("built-in: git") < 50
    assert len(server.bare.git("notes", "--ref", NOTES, "list").splitlines()) == commits


def test_a_killed_pull_loses_nothing(server):
    import_commits(server.author, 30, 2000)
    server.author.perfward("push")
    clone = server.checkout(depth=None)  # git, killed while it deepens a clone, would leave its lock
    store = clone.path / ".git/perfward/store.db"
    pull = clone.start("pull", start_new_session=True, stdout=subprocess.DEVNULL)
    wait_for(lambda: pull.poll() is not None or (store.exists() and store.stat().st_size > 200_000))
    if pull.poll() is None:
        os.killpg(pull.pid, signal.SIGKILL)
    pull.wait()
    clone.perfward("pull")
    assert sqlite3.connect(store).execute("SELECT count(*) FROM run").fetchone() == (60_000,)


def test_the_lock_of_a_killed_git_is_named(server):
    server.author.record({"parse": 1})
    server.author.perfward("push")
    server.author.commit()
    server.publish()
    clone = server.checkout()
    lock = clone.write(".git/shallow.lock", "")
    said = clone.perfward("pull", status=125).stderr
    assert "shallow.lock" in said and "a git that was killed" in said
    lock.unlink()
    clone.perfward("pull")
    assert values(clone) == [1]


def test_notes_merged_by_git_itself_keep_equal_values(server):
    author = server.author
    for side in "a", "b":
        author.perfward("run", "--db", f"../{side}.db", "--counter", "native", "--stat", "x=7", "true")
        author.perfward("push", "--db", f"../{side}.db")
        author.git("fetch", "-q", "origin", f"{NOTES}:refs/notes/{side}")
        server.bare.git("update-ref", "-d", NOTES)
    author.git("notes", "--ref", "a", "merge", "-s", "cat_sort_uniq", "b")
    author.git("push", "-q", "origin", f"refs/notes/a:{NOTES}")
    assert [row["value"] for row in pulled(server).samples() if row["metric"] == "runtime/x"] == [7, 7]


def test_bad_lines_are_reported_skipped_and_kept(server):
    server.author.record({"parse": 1234})
    server.author.perfward("push")
    good = server.note("main")
    text = f"rubbish\n{good[:-4]}\npw2\tfuture\n{good}\n"
    server.bare.git("notes", "--ref", NOTES, "add", "-f", "-F", "-", "main", input=text)
    clone = server.checkout()
    done = clone.perfward("pull")
    assert ":1: it does not start with 'pw1'; the line is skipped" in done.stderr
    assert ":2: it is cut short" in done.stderr and ":3: it takes a newer perfward" in done.stderr
    assert "skipped 3 bad lines" in done.stdout and values(clone) == [1234]
    clone.record({"lex": 1})
    clone.perfward("push")
    assert "pw2\tfuture" in server.note("main")


def test_each_obstacle_gets_a_plain_message(server, place):
    author = server.author
    author.record({"parse": 1})
    assert "origin has no notes yet" in author.perfward("pull").stdout
    author.git("remote", "add", "gone", str(author.sandbox / "gone.git"))
    for verb in "push", "pull":
        assert "there is no remote 'nope'" in author.perfward(verb, "nope", status=125).stderr
        assert (
            "there is no remote '--upload-pack"
            in author.perfward(verb, "--", "--upload-pack=x:", status=125).stderr
        )
        assert "cannot fetch from 'gone'" in author.perfward(verb, "gone", status=125).stderr
        assert "not a git repository" in place.perfward(verb, status=125).stderr
    server.make_read_only()
    assert "'origin' refused the push" in author.perfward("push", status=125).stderr
    (server.bare.path / "hooks/pre-receive").unlink()
    assert "Pushed 1 run" in author.perfward("push").stdout


def test_a_server_that_wants_a_password_is_not_waited_for(repo):
    class Locked(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Locked) as locked:
        threading.Thread(target=locked.serve_forever, daemon=True).start()
        asked = repo.perfward("pull", f"http://127.0.0.1:{locked.server_port}/r", status=125)
        refused = repo.perfward("pull", f"http://me:hush@127.0.0.1:{locked.server_port}/r", status=125)
        locked.shutdown()
    assert "terminal prompts disabled" in asked.stderr
    assert "Authentication failed" in refused.stderr and "hush" not in refused.stderr


def test_trim_removes_what_was_pruned_and_it_stays_away(server):
    author = server.author
    for value in range(6):
        author.commit()
        author.record({"parse": value})
    server.publish()
    author.perfward("push")
    keeper = server.checkout(depth=None)
    keeper.perfward("pull")
    keeper.perfward("prune", "--keep", "2", "--every", "1000000000")
    assert "trimmed" in keeper.perfward("push", "--trim").stdout
    author.perfward("push")
    assert values(pulled(server)) == values(keeper) == [4, 5]
    author.perfward("push", "--all")
    assert len(values(pulled(server))) == 6


def test_ghc_notes_that_grow_give_each_sample_once(server):
    clone = server.checkout()
    for expected in [5], [5, 5], [5, 5, 5]:
        server.bare.git("notes", "--ref", "perf", "append", "-m", LINE.format(5), "main")
        clone.perfward("pull")
        assert values(clone) == expected
    clone.git("fetch", "-q", "origin", "refs/notes/perf:refs/notes/perf")
    clone.perfward("pull")
    assert values(clone) == [5, 5, 5]
    assert "Pushed" not in clone.perfward("push", "--ghc", "ci/perf").stdout


@pytest.mark.parametrize("ref", ["perf", "ci/perf"])
def test_runs_written_for_ghc_do_not_echo(server, ref):
    server.bare.git("notes", "--ref", ref, "add", "-m", LINE.format(9), "main")
    shards = [server.checkout(), server.checkout()]
    for shard in shards:
        shard.perfward("run", "-n", "t", "--counter", "native", "--stat", "x=7", "true")
        shard.perfward("push", "--ghc", ref)
    note = server.note("main", f"refs/notes/{ref}")
    assert note.startswith(LINE.format(9)) and note.count("local\tt\tnormal\truntime/x\t7") == 2
    for shard in shards:
        shard.perfward("pull")
        shard.perfward("push", "--ghc", ref)
        assert len(shard.samples()) == len(note.splitlines())
    assert server.note("main", f"refs/notes/{ref}") == note


def test_ghc_local_notes_come_before_ci_notes(repo):
    first = repo.head()
    repo.git("notes", "--ref", "ci/perf", "add", "-m", LINE.format(100))
    repo.git("notes", "--ref", "perf", "add", "-m", "bad line\n" + LINE.format(200))
    repo.commit()
    repo.git("notes", "--ref", "ci/perf", "add", "-m", LINE.format(300).replace("local", "x86_64-linux"))
    repo.commit()
    assert "the line is skipped" in repo.perfward("pull").stderr
    repo.record({"parse": 200})
    assert repo.check()["results"][0]["expected"] == 200
    assert repo.check("--ci-env", "x86_64-linux")["results"][0]["expected"] == 300
    pinned = repo.check("--ci-env", "x86_64-linux", env={"PERF_BASELINE_COMMIT": first[:8]})
    assert pinned["results"][0]["expected"] == 200
