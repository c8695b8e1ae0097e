"""A failing machine: each message names the cause, and a wrapped test never notices."""

import os
import signal
import sqlite3
import stat
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from subprocess import PIPE

import pytest
from faults import PERF_FILE, QUICK_RUN, add_origin, is_sound, regress, store_of
from running import COUNTERS, verdicts
from support import PERFWARD, needs, needs_exact, perf_counts, wait_for

PRINTING = [
    "--version",
    "check --help",
    *(f"check --format {form}" for form in ("text", "json", "markdown", "junit", "github")),
    "check --window always",
    "accept",
    "gate --counter native --window always",
    "compare HEAD~ HEAD",
    "log",
    "log parse",
    "replay",
    "report -o -",
    "parse counts.csv",
    *(f"export --format {form}" for form in ("csv", "json", "notes")),
    "import counts.csv",
    "push",
    "pull",
    "prune",
    "doctor --quick",
    "init",
    "profile --stat page-faults -- true",
    "watch --help",
]


@pytest.mark.parametrize("line", PRINTING)
def test_output_that_is_lost_fails_the_verb(repo, line):
    if line.startswith("profile") and not perf_counts("page-faults"):
        pytest.skip("perf cannot count here")
    regress(repo)
    add_origin(repo)
    repo.write("counts.csv", PERF_FILE)
    before = repo.samples()

    def attempt(**options):
        config = repo.write("perfward.ini", "[test t]\nrun = true\n")
        if line == "init":
            config.unlink()
        return repo.perfward(*line.split(), status=None, **options)

    usual = attempt()
    assert usual.returncode in (0, 1) and usual.stdout, usual.stderr
    reader, widowed = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full, open(widowed, "w") as unread:
        for cause, options in (
            ("Bad file descriptor", {"preexec_fn": lambda: os.close(1)}),
            ("No space left", {"stdout": full}),
            ("Broken pipe", {"stdout": unread, "restore_signals": False}),
        ):
            done = attempt(**options)
            assert (done.returncode, cause in done.stderr) == (125, True), done.stderr
        assert attempt(stdout=unread).returncode in (-signal.SIGPIPE, 125)
    after = repo.samples()
    assert all(sample in after for sample in before)


@pytest.mark.parametrize("counter", COUNTERS)
@pytest.mark.parametrize("status", [0, 3])
def test_a_run_is_stored_and_keeps_its_status_when_nobody_reads_our_remarks(place, counter, status):
    reader, widowed = os.pipe()
    os.close(reader)
    words = ("run", "--counter", counter, "--summary", "--stat-size", "size=absent")
    with open(widowed, "w") as unread:
        place.perfward(
            *words, "--", "sh", "-c", f"exit {status}", stdout=unread, stderr=unread, status=status
        )
    assert {row["exit_status"] for row in place.samples()} == {status}


def lock(store, held):
    held.enter_context(closing(sqlite3.connect(store, isolation_level=None))).execute("BEGIN EXCLUSIVE")
    return [], "is locked by another process"


def protect(store, _):
    if os.geteuid() == 0:
        pytest.skip("root may write to anything")
    store.chmod(0o444)
    return [], "is read-only"


def forbid_growth(*_):
    return ["prlimit", "--fsize=1024"], "File too large"


@pytest.mark.parametrize("spoil", [lock, protect, forbid_growth])
@pytest.mark.parametrize(
    "ending, status", [("exit 0", 125), ("exit 3", 3), ("kill -USR1 $$", -signal.SIGUSR1)]
)
def test_the_tests_own_output_and_failure_come_through_when_storing_fails(repo, spoil, ending, status):
    repo.record({"old": 1})
    before = repo.samples()
    command = ("--", "sh", "-c", f"echo out; echo err >&2; {ending}")
    with ExitStack() as held:
        prefix, cause = spoil(store_of(repo), held)
        done = repo.call(
            *prefix, PERFWARD, *QUICK_RUN, *command, status=status, env={"PERFWARD_LOCK_TIMEOUT": "0"}
        )
    assert done.stdout == "out\n" and done.stderr.startswith("err\n") and cause in done.stderr
    assert repo.samples() == before


@pytest.mark.parametrize("spoil", [lock, protect, forbid_growth])
@pytest.mark.parametrize("line", ["import counts.csv", "pull"])
def test_a_store_that_takes_nothing_is_named_and_the_next_try_works(repo, spoil, line):
    repo.record({"theirs": 1})
    add_origin(repo)
    repo.perfward("push")
    repo.perfward("pull")
    store_of(repo).unlink()
    repo.record({"ours": 2})
    repo.write("counts.csv", PERF_FILE)
    with ExitStack() as held:
        prefix, cause = spoil(store_of(repo), held)
        done = repo.call(*prefix, PERFWARD, *line.split(), status=125, env={"PERFWARD_LOCK_TIMEOUT": "0"})
    assert cause in done.stderr
    store_of(repo).chmod(0o644)
    assert len(repo.samples()) == 1
    repo.perfward(*line.split())
    assert len(repo.samples()) == 2


FILL = """mount -t tmpfs -o size=1m none small || exit 77
    cp .git/perfward/store.db small/db && echo old >small/out && { cat /dev/zero >small/filler; } 2>/dev/null
    "$@"; status=$?
    rm small/filler && cp -r small left && exit $status"""


def on_a_full_disk(repo, *words, **options):
    """Runs perfward with small/ full, and copies what it then holds to left/."""
    (repo.path / "small").mkdir()
    if repo.call("unshare", "-Urm", "true", status=None).returncode != 0:
        pytest.skip("user namespaces are off, so there is no small disk to fill")
    done = repo.call("unshare", "-Urm", "sh", "-c", FILL, "sh", PERFWARD, *words, status=None, **options)
    if done.returncode == 77:
        pytest.skip("a small disk cannot be mounted")
    assert "the disk is full" in done.stderr or "No space left" in done.stderr
    left = repo.path / "left"
    assert sorted(path.name for path in left.iterdir()) == ["db", "out"]
    assert (left / "db").read_bytes() == store_of(repo).read_bytes() and (left / "out").read_text() == "old\n"
    return done


@needs("unshare")
@pytest.mark.parametrize(
    "line", ["pull --db small/db", "export -o small/out", "check -o small/out", "report -o small/out"]
)
def test_a_full_disk_leaves_the_store_and_the_old_output(repo, line):
    regress(repo)
    add_origin(repo)
    repo.record({"theirs": 1}, "--db", "other.db")
    repo.perfward("push", "--db", "other.db")
    assert on_a_full_disk(repo, *line.split()).returncode == 125


@needs("unshare")
def test_a_test_fails_in_its_own_way_on_a_full_disk(repo):
    repo.record({"old": 1})
    done = on_a_full_disk(repo, *QUICK_RUN, "--db", "small/db", "--", "sh", "-c", "echo out; exit 3")
    assert (done.returncode, done.stdout) == (3, "out\n")


@pytest.mark.parametrize("counter", COUNTERS)
def test_a_test_runs_without_a_temporary_folder(place, counter):
    command = ("--", "sh", "-c", "echo out; exit 3")
    done = place.perfward("run", "--counter", counter, *command, env={"TMPDIR": "absent"}, status=3)
    assert done.stdout == "out\n"


@needs_exact
def test_valgrind_killed_in_mid_run_is_a_death_by_that_signal_and_no_measurement(place):
    command = ("--", "sh", "-c", "echo $$; read line")
    with place.start("run", "--counter", "exact", *command, stdin=PIPE, stdout=PIPE) as wrapper:
        os.kill(int(wrapper.stdout.readline()), signal.SIGKILL)
        assert wrapper.wait() == -signal.SIGKILL
    assert verdicts(place) == {"instructions:exact": "unmeasured"}
    assert "status 137" in place.perfward("check", status=(1, 125)).stdout


@pytest.mark.parametrize("counter", COUNTERS)
def test_a_run_has_no_temporary_files_and_keeps_the_umask(place, counter):
    command = ("--", "sh", "-c", 'umask; ls -A "$TMPDIR"')
    assert place.perfward("run", "--counter", counter, "--stats", *command, umask=0).stdout == "0000\n"


def test_the_folders_of_a_gate_are_private_under_any_umask_and_then_removed(repo):
    repo.commit(files={"perfward.ini": '[test t]\nrun = ls -l "$TMPDIR" >>"$HOME/modes"\n'})
    repo.commit()
    repo.perfward("gate", "--counter", "native", "--window", "always", "--against", "HEAD~", umask=0)
    listing = (repo.sandbox / "home/modes").read_text().splitlines()
    assert {line[:10] for line in listing if not line.startswith("total")} == {"drwx------"}
    assert not list(repo.scratch.iterdir())


def test_the_copy_of_standard_input_has_no_name(place):
    def copies():
        paths = []
        for link in Path(f"/proc/{importer.pid}/fd").iterdir():
            with suppress(FileNotFoundError):  # closed meanwhile
                paths.append(os.readlink(link))
        return [path for path in paths if path.startswith(str(place.scratch)) and path.endswith("(deleted)")]

    importer = place.start("import", "-", stdin=PIPE, umask=0)
    wait_for(lambda: copies() and not list(place.scratch.iterdir()))
    importer.communicate("e\tt\tw\tm\t1\n")
    assert importer.returncode == 0


def test_a_private_output_stays_private(place):
    place.record({"t": 1})
    private = place.write("all.csv", "")
    private.chmod(0o600)
    place.perfward("export", "-o", private, umask=0)
    assert stat.S_IMODE(private.stat().st_mode) == 0o600 and private.read_text()


def test_writers_of_every_kind_at_once_lose_nothing(repo):
    repo.record({"theirs": 1}, "--db", "other.db")
    add_origin(repo)
    repo.perfward("push", "--db", "other.db")
    lines = [["pull"], ["prune"], ["export"], ["pull"]]
    for n in range(8):
        lines.append(["import", repo.write(f"{n}.tsv", f"e\timported{n}\tw\tm\t{n}\n")])
        lines.append([*QUICK_RUN, "-n", f"run{n}", "--", "true"])
    writers = [repo.start(*line, stdout=subprocess.DEVNULL) for line in lines]
    assert [writer.wait() for writer in writers] == [0] * len(lines)
    assert len({sample["test"] for sample in repo.samples()}) == 17 and is_sound(store_of(repo))


@needs("unshare")
@pytest.mark.parametrize(
    "line", ["check --window always", "log", "log caf*", "compare --window always HEAD~ HEAD"]
)
def test_tables_are_the_same_without_a_utf8_locale(repo, line):
    for value in (1500, 2500, 3500):
        repo.commit("Voilà?")
        repo.record({"café?": value, "plain": value, "é" * 200: value})
    (repo.path / "empty").mkdir()
    hidden = ("unshare", "-Urm", "sh", "-c", 'mount --bind empty /usr/lib/locale && exec "$@"', "sh")
    if repo.call(*hidden, "true", status=None).returncode != 0:
        pytest.skip("user namespaces are off, so the locales cannot be hidden")
    expected = repo.perfward(*line.split()).stdout
    assert "café?" in expected
    assert repo.call(*hidden, PERFWARD, *line.split(), env={"LC_ALL": "C"}, timeout=20).stdout == expected
